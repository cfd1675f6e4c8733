import { inspectImage } from '../image/engine/images.js';
import { isContainer } from '../image/reference.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { destinationOf } from '../repair/destination.js';
import type { ImageReport } from '../report/report.js';
import { hasOtherInputs } from '../task/services.js';
import type { Service, Task } from '../task/task.js';
import { Deadline } from '../util/time.js';
import { buildImage, findImages, sourceOf } from './open-target.js';
import { isPublished } from './publish.js';
import type { Services } from './services.js';

type Identity = Pick<ImageReport, 'imageId' | 'digest'>;

async function identitiesOf(opening: Promise<OpenImage[]>): Promise<Identity[]> {
  const images = await opening;
  await Promise.all(images.map((image) => image.close()));
  return images.map(({ info }) => info);
}

/** The same digest settles it without reading a manifest, which Docker Hub would count as a pull. */
async function inRegistry(
  name: string,
  { platform }: Service,
  saved: Identity[],
  deadline: Deadline,
  { sources }: Services,
): Promise<Identity[]> {
  const pinned = await sources.registry.pin(name, deadline);
  return saved.every(({ digest }) => digest === pinned.digest) ? saved : identitiesOf(pinned.open(platform, deadline));
}

/** What a new audit of the target would open. */
async function currentImages(task: Task, saved: Identity[], services: Services): Promise<Identity[]> {
  const { pull, timeout } = services.options;
  const deadline = new Deadline(timeout, services.signal);
  const { service } = task.agent;
  const builtId = await buildImage(service, task.id, services);
  if (builtId) return identitiesOf((await findImages(service, deadline, services, { builtId })).open());
  const { scheme, location } = sourceOf(service, services.options);
  if (scheme === 'registry') return inRegistry(location, service, saved, deadline, services);
  if (scheme !== 'engine' || pull === 'always')
    return identitiesOf((await findImages(service, deadline, services)).open());
  const { engine } = (await services.engine()).session;
  const image = await deadline.run((signal) => inspectImage(engine, service.image, signal, service.platform));
  if (image) return [{ imageId: image.info.imageId }];
  // What has been removed is not pulled again just to be compared: its registry tells what the tag means now.
  return pull === 'never' ? [] : inRegistry(service.image, service, saved, deadline, services);
}

/**
 * A saved result stands if it has no gap and its name still means the same image, whose repair is still there. A
 * container, a mount or another service may always have changed.
 */
export async function stillHolds(saved: ImageReport[], task: Task, services: Services): Promise<boolean> {
  const mayHaveChanged = isContainer(task.image) || hasOtherInputs(task);
  if (mayHaveChanged || !task.image || saved.some(({ gaps }) => gaps.length > 0)) return false;
  const originals = saved.map((image) => (image.repair ? { imageId: image.repair.original } : image));
  const current = await currentImages(task, originals, services).catch(() => []);
  // The containerd store's id is a manifest's digest, and the classic one's that of the config.
  const isSame = ({ imageId, digest }: Identity, at: number): boolean =>
    imageId === originals[at]?.imageId || (digest !== undefined && digest === originals[at]?.imageId);
  if (current.length !== saved.length || !current.every(isSame)) return false;
  const written = saved.flatMap(({ repair, id }) =>
    repair?.image && !repair.dryRun ? destinationOf(repair.image, { id }) : [],
  );
  return (await Promise.all(written.map((each) => isPublished(each, services).catch(() => false)))).every(Boolean);
}

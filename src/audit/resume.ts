import { inspectImage } from '../engine/images.js';
import type { OpenImage } from '../layers/open-image.js';
import type { ImageReport } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline } from '../model/time.js';
import type { RunContext } from './run-context.js';
import { buildImage, openImages, sourceOf } from './sources.js';

type Identity = Pick<ImageReport, 'imageId' | 'digest'>;

async function identitiesOf(opening: Promise<OpenImage[]>): Promise<Identity[]> {
  const images = await opening;
  await Promise.all(images.map((image) => image.close()));
  return images.map(({ info }) => info);
}

/** What a new audit of the target would open. */
async function currentImages(spec: TargetSpec, run: RunContext): Promise<Identity[]> {
  const { pull, timeout } = run.options;
  const deadline = new Deadline(timeout, run.signal);
  if (spec.build) return identitiesOf(openImages(spec, run, deadline, await buildImage(spec, spec.build, run)));
  if (sourceOf(spec, run.options).scheme !== 'engine' || pull === 'always')
    return identitiesOf(openImages(spec, run, deadline));
  const { engine } = (await run.engine()).session;
  const image = await deadline.run((signal) => inspectImage(engine, spec.image, signal, spec.platform));
  if (image) return [{ imageId: image.info.imageId }];
  // What has been removed is not pulled again just to be compared: its registry tells what the tag means now.
  return pull === 'never' ? [] : identitiesOf(run.registry.open(spec.image, spec.platform, deadline));
}

/**
 * A saved result stands if it has no gap and its name still means the same image. A container or a mount may always
 * have changed.
 */
export async function stillHolds(saved: ImageReport[], spec: TargetSpec, run: RunContext): Promise<boolean> {
  const mayHaveChanged = sourceOf(spec, run.options).scheme === 'container' || spec.mounts.length > 0;
  if (mayHaveChanged || !spec.image || saved.some(({ gaps }) => gaps.length > 0)) return false;
  const current = await currentImages(spec, run).catch(() => []);
  // The containerd store's id is a manifest's digest, and the classic one's that of the config.
  const isSame = ({ imageId, digest }: Identity, at: number): boolean =>
    imageId === saved[at]?.imageId || (digest !== undefined && digest === saved[at]?.imageId);
  return current.length === saved.length && current.every(isSame);
}

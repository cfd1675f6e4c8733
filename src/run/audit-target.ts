import { idInArchive } from '../image/info.js';
import { assess, type ImageResult } from '../report/image-report.js';
import type { Task } from '../task/task.js';
import { Gaps } from '../util/gaps.js';
import { Deadline } from '../util/time.js';
import { auditImage } from './audit-image.js';
import { ATTESTATIONS } from './coverage.js';
import { judgeWithoutImage } from './judge.js';
import { buildImage, type FoundImages, findImages } from './open-target.js';
import { type MarkKnown, repairImage } from './repair-image.js';
import { resultKey } from './result-key.js';
import type { Services } from './services.js';
import { clearSideCars } from './side-cars.js';

function taskFor(task: Task, name: string | undefined, isAlone: boolean): Task {
  return { ...task, id: idInArchive(task.id, name, isAlone), image: isAlone ? task.image : `${task.image}:${name}` };
}

/** A gap may be gone the next time, even an allowed one, and a registry may answer. */
function isLasting({ report: { gaps, allowed, unopened } }: ImageResult): boolean {
  return ![...gaps, ...allowed].some((each) => 'probe' in each) && !unopened.some(({ path }) => path === ATTESTATIONS);
}

/** Where nothing is started or mounted, the same images and settings give the same reports. */
async function storedOrAudited(
  task: Task,
  found: FoundImages,
  deadline: Deadline,
  markKnown: MarkKnown,
  services: Services,
): Promise<ImageResult[]> {
  const { cache, job } = services;
  const isRepeatable =
    job.mode === 'no-start' && !job.repair && found.identity !== undefined && task.mounts.length === 0;
  const key = isRepeatable ? ['results', resultKey(task, services), found.identity] : undefined;
  const stored = key && (await cache.read(key));
  if (stored) {
    await found.leave?.();
    return stored as ImageResult[];
  }
  const images = await found.open();
  const results = await Promise.all(
    images.map((image) => {
      const own = taskFor(task, image.name, images.length === 1);
      return job.repair
        ? repairImage(own, image, deadline.copy(), job.repair, markKnown, services)
        : auditImage(own, image, deadline.copy(), services);
    }),
  );
  if (key && results.every(isLasting)) await cache.write(key, results);
  return results;
}

async function auditImagesOf(task: Task, markKnown: MarkKnown, services: Services): Promise<ImageResult[]> {
  const { build } = task;
  const gaps = new Gaps();
  const deadline = new Deadline(services.options.timeout, services.signal);
  const builtId = build && (await gaps.attempt({ probe: 'build' }, () => buildImage(task, build, services)));
  const audit = async (): Promise<ImageResult[]> =>
    storedOrAudited(task, await findImages(task, deadline, services, builtId), deadline, markKnown, services);
  const results = task.image && gaps.all.length === 0 && (await gaps.attempt({ probe: 'image' }, audit));
  if (results) return results;
  const failure = { ...judgeWithoutImage(task, services.job.mode), task, gaps: [...task.gaps, ...gaps.all] };
  return [assess(failure, services.secrets.redactor, services.policy).result];
}

/** Builds, pulls or finds the images of a target, and audits each. `fix` leaves alone what `markKnown` marks. */
export async function auditTarget(task: Task, markKnown: MarkKnown, services: Services): Promise<ImageResult[]> {
  const { gaps, passwords } = await clearSideCars(task, services, (each, own) => auditImagesOf(each, markKnown, own));
  const results = await auditImagesOf({ ...task, gaps }, markKnown, services);
  if (passwords.length === 0) return results;
  const redactor = services.secrets.redactor.with([], passwords);
  return results.map((result) => ({
    report: redactor.deep(result.report),
    passwords: [...result.passwords, ...passwords],
  }));
}

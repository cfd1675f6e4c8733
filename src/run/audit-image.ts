import { withoutTag } from '../image/info.js';
import { scanAttestations } from '../image/sources/attestations.js';
import { ImageLayers } from '../image/sources/image-layers.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { type Assessment, assess, type ImageResult } from '../report/image-report.js';
import { packMounts } from '../sandbox/mounts.js';
import { Spool } from '../scan/spool.js';
import type { Task } from '../task/task.js';
import { Gaps } from '../util/gaps.js';
import type { Deadline } from '../util/time.js';
import { judgeImage, judgeWithoutImage } from './judge.js';
import { type Observed, observeImage } from './observe-image.js';
import { proveImage } from './prove-image.js';
import type { Services } from './services.js';

/** One image's way from its source to its report. Whatever goes wrong on it is a gap. */
export async function assessImage(
  task: Task,
  image: OpenImage,
  layers: ImageLayers,
  deadline: Deadline,
  services: Services,
): Promise<Assessment> {
  const { job, options, pool, sources } = services;
  const { info, name } = image;
  const user = task.user ?? (info.config.User || 'root');
  const readsLayers = job.mode !== 'quick';
  const spool = new Spool();
  const gaps = new Gaps();
  gaps.add(...task.gaps, ...services.answersOf(task).gaps, ...(image.gaps ?? []));

  let observed: Observed = {};
  const judgement = await gaps.attempt({ probe: 'image' }, async () => {
    if (/^(?!linux\/)\w+\//.test(info.platform))
      throw new Error(`it is an image for ${info.platform}, and only Linux images can be examined`);
    const mounts = gaps.take(await packMounts(task, task.workdir ?? info.config.WorkingDir, { pool, spool }, deadline));
    const work = { task, image, user, layers, mounts, spool, deadline };
    if (readsLayers || !image.engineId) await layers.admit();
    const [tables, attestations, container] = await Promise.all([
      readsLayers ? layers.scan() : undefined,
      readsLayers ? scanAttestations(image, sources.layers) : undefined,
      observeImage(work, services),
    ]);
    observed = gaps.take(container);
    const scanned = { tables: tables && gaps.take(tables), attestations: attestations && gaps.take(attestations) };
    const examined = { ...work, ...scanned, ...observed };
    const judged = gaps.take(await judgeImage(examined, services));
    return options.prove ? gaps.take(await proveImage(examined, judged, services)) : judged;
  });
  spool.close();

  const built = task.build && (options.removeBuilt ? 'removed' : 'kept');
  const tag = name && withoutTag(name) !== name ? name : undefined;
  const outcome = {
    ...(judgement ?? judgeWithoutImage(task, job.mode)),
    task,
    image: info,
    runtime: observed.runtime,
    user,
    built,
    tag,
  } as const;
  return assess({ ...outcome, gaps: gaps.all }, services.secrets.redactor, services.policy);
}

/** The same, for an image that is closed afterwards. */
export async function auditImage(
  task: Task,
  image: OpenImage,
  deadline: Deadline,
  services: Services,
): Promise<ImageResult> {
  const layers = new ImageLayers(image, services.sources.layers);
  try {
    return (await assessImage(task, image, layers, deadline, services)).result;
  } finally {
    await layers.close();
    await image.close();
  }
}

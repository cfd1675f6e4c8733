import { isWorthMasking } from '../facts/answers/literal-answers.js';
import { withoutTag } from '../image/info.js';
import { scanAttestations } from '../image/sources/attestations.js';
import { ImageLayers } from '../image/sources/image-layers.js';
import type { OpenImage } from '../image/sources/open-image.js';
import type { ServiceJudgement } from '../report/image-report.js';
import { type Assessment, assess, type ImageResult } from '../report/image-report.js';
import { packMounts } from '../sandbox/mounts.js';
import { Spool } from '../scan/spool.js';
import { agentMounts } from '../task/services.js';
import type { Service, Task } from '../task/task.js';
import type { Collected } from '../util/gaps.js';
import { Gaps } from '../util/gaps.js';
import type { Deadline } from '../util/time.js';
import { withBranch } from './check-out.js';
import { workdirOf } from './image-work.js';
import { judgeImage, judgeWithoutImage, NOT_JUDGED } from './judge.js';
import { judgeCommand } from './judge-command.js';
import { judgeOthers } from './judge-others.js';
import { type Observed, observeImage } from './observe-image.js';
import { Prover } from './prove-image.js';
import { Reviewer } from './review-image.js';
import type { ServiceImages } from './service-images.js';
import { prepareOthers } from './service-images.js';
import type { Services } from './services.js';

/** The agent's image with its layers, and the images of the other services. */
export interface TaskImages {
  image: OpenImage;
  layers: ImageLayers;
  others: Collected<ServiceImages>;
}

/** Where the agent's image cannot be had, what the task's files bring is judged on an empty one. */
export const NO_IMAGE: OpenImage = {
  origin: 'engine',
  info: { imageId: '', platform: '', config: {}, notes: {}, history: [], diffIds: [] },
  layers: [],
  close: async () => {},
};

/** One task's way from its open images to its report. Whatever goes wrong on it is a gap. */
export async function assessImage(
  task: Task,
  images: TaskImages,
  deadline: Deadline,
  services: Services,
): Promise<Assessment> {
  const { job, options, pool, sources } = services;
  const { image, layers } = images;
  const { info, name } = image;
  const { service } = task.agent;
  const hasImage = image !== NO_IMAGE;
  const user = hasImage ? (task.agent.user ?? (info.config.User || 'root')) : 'root';
  const answers = services.answersOf(task);
  const readsLayers = job.mode !== 'quick';
  const spool = new Spool();
  const gaps = new Gaps();
  gaps.add(...task.gaps, ...answers.gaps, ...(image.gaps ?? []), ...images.others.gaps);

  let observed: Observed = {};
  let others: ServiceJudgement[] = [];
  const judgement = await gaps.attempt({ probe: 'image' }, async () => {
    if (/^(?!linux\/)\w+\//.test(info.platform))
      throw new Error(`it is an image for ${info.platform}, and only Linux images can be examined`);
    const tools = { pool, spool };
    const mounts = gaps.take(await packMounts(agentMounts(task), workdirOf({ task, image }), tools, deadline));
    const imageOf = (other: Service): OpenImage | undefined =>
      hasImage && other.image === service.image ? image : images.others.value.get(other.image);
    const prepared = gaps.take(await prepareOthers(task, imageOf, tools, deadline));
    const work = { task, answers, image, user, layers, mounts, others: prepared, spool, deadline };
    if (hasImage && (readsLayers || !image.engineId)) await layers.admit();
    const [tables, attestations, containers] = await Promise.all([
      readsLayers ? layers.scan() : undefined,
      readsLayers ? scanAttestations(image, sources.layers) : undefined,
      hasImage ? observeImage(work, services) : undefined,
    ]);
    observed = containers ? gaps.take(containers) : {};
    const scanned = { tables: tables && gaps.take(tables), attestations: attestations && gaps.take(attestations) };
    const found = { ...work, ...scanned, ...observed };
    const examined = hasImage ? gaps.take(await withBranch(found, services)) : found;
    const prover = hasImage && options.prove ? new Prover(examined, services) : undefined;
    const runs = await prover?.runFirst();
    const judge = hasImage ? (job.mode === 'run' ? judgeCommand : judgeImage) : judgeWithoutImage;
    const judged = gaps.take(await judge({ ...examined, runs }, services));
    others = gaps.take(await judgeOthers(found, services));
    const reviewer = hasImage && options.isReviewed ? new Reviewer({ ...examined, runs }, services) : undefined;
    await reviewer?.start(judged.drafts, { ...judged, task, image: info, ...observed, others, gaps: gaps.all });
    const proved = prover ? gaps.take(await prover.prove(judged, reviewer?.claims)) : judged;
    // Replies can take long, and other images are waiting for the layers' disk. A repair still needs them.
    if (reviewer && !job.repair) await layers.close();
    return reviewer ? gaps.take(await reviewer.finish(proved)) : proved;
  });
  spool.close();

  const built = hasImage && service.isBuilt ? (options.removeBuilt ? 'removed' : 'kept') : undefined;
  const tag = name && withoutTag(name) !== name ? name : undefined;
  const outcome = {
    ...(judgement ?? NOT_JUDGED),
    task,
    image: hasImage ? info : undefined,
    others,
    runtime: observed.runtime,
    user: hasImage ? user : undefined,
    built,
    tag,
  } as const;
  const redactor = services.secrets.redactor.with(answers.values.filter(isWorthMasking));
  return assess({ ...outcome, gaps: gaps.all }, redactor, services.policy);
}

/** The same, for an image that is closed afterwards. */
export async function auditImage(
  task: Task,
  image: OpenImage,
  deadline: Deadline,
  services: Services,
  others: TaskImages['others'] = { value: new Map(), gaps: [] },
): Promise<ImageResult> {
  const layers = new ImageLayers(image, services.sources.layers);
  try {
    return (await assessImage(task, { image, layers, others }, deadline, services)).result;
  } finally {
    await layers.close();
    await image.close();
  }
}

import { Gaps } from '../model/gaps.js';
import { withoutTag } from '../model/image.js';
import type { TargetSpec } from '../model/spec.js';
import type { Deadline } from '../model/time.js';
import { type Assessment, assess, type ImageResult } from '../report/image-report.js';
import { packMounts } from '../runtime/mounts.js';
import { Spool } from '../scan/spool.js';
import { scanAttestations } from '../sources/attestations.js';
import { ImageLayers } from '../sources/image-layers.js';
import type { OpenImage } from '../sources/open-image.js';
import { judgeImage, judgeWithoutImage } from './judge.js';
import { type Observed, observeImage } from './observe-image.js';
import { proveImage } from './prove-image.js';
import type { Services } from './services.js';

/** One image's way from its source to its report. Whatever goes wrong on it is a gap. */
export async function assessImage(
  spec: TargetSpec,
  image: OpenImage,
  layers: ImageLayers,
  deadline: Deadline,
  services: Services,
): Promise<Assessment> {
  const { job, options, pool, sources } = services;
  const { info, name } = image;
  const user = spec.user ?? (info.config.User || 'root');
  const readsLayers = job.mode !== 'quick';
  const spool = new Spool();
  const gaps = new Gaps();
  gaps.add(...spec.gaps, ...services.answersOf(spec).gaps, ...(image.gaps ?? []));

  let observed: Observed = {};
  const judgement = await gaps.attempt({ probe: 'image' }, async () => {
    if (/^(?!linux\/)\w+\//.test(info.platform))
      throw new Error(`it is an image for ${info.platform}, and only Linux images can be examined`);
    const mounts = gaps.take(await packMounts(spec, spec.workdir ?? info.config.WorkingDir, { pool, spool }, deadline));
    const work = { spec, image, user, layers, mounts, spool, deadline };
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

  const built = spec.build && (options.removeBuilt ? 'removed' : 'kept');
  const tag = name && withoutTag(name) !== name ? name : undefined;
  const outcome = {
    ...(judgement ?? judgeWithoutImage(spec, job.mode)),
    spec,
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
  spec: TargetSpec,
  image: OpenImage,
  deadline: Deadline,
  services: Services,
): Promise<ImageResult> {
  const layers = new ImageLayers(image, services.sources.layers);
  try {
    return (await assessImage(spec, image, layers, deadline, services)).result;
  } finally {
    await layers.close();
    await image.close();
  }
}

import { inspectImage } from '../engine/images.js';
import type { ImageReport } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { Deadline } from '../model/time.js';
import type { RunContext } from './run-context.js';
import { openImages, sourceOf } from './sources.js';

async function currentIds(spec: TargetSpec, run: RunContext): Promise<string[] | undefined> {
  const deadline = new Deadline(run.options.timeout, run.signal);
  if (sourceOf(spec, run).scheme === 'engine' && run.options.pull !== 'always') {
    const { engine } = (await run.engine()).session;
    const image = await deadline.run((signal) => inspectImage(engine, spec.image, signal));
    // What --remove-pulled has removed is not pulled again just to be compared.
    if (!image && run.options.removePulled) return undefined;
    return [image?.info.imageId ?? ''];
  }
  const images = await openImages(spec, run, deadline);
  await Promise.all(images.map((image) => image.close()));
  return images.map(({ info }) => info.imageId);
}

/** A saved result stands if it has no gap and its name still means the same image. A container may always have changed. */
export async function stillHolds(saved: ImageReport[], spec: TargetSpec, run: RunContext): Promise<boolean> {
  if (saved.some(({ gaps }) => gaps.length > 0) || sourceOf(spec, run).scheme === 'container') return false;
  const ids = await currentIds(spec, run).catch(() => []);
  return !ids || ids.join() === saved.map(({ imageId }) => imageId).join();
}

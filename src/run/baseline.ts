import { counterpartsIn, type Named, underBaseline } from '../report/baseline.js';
import { parseReport } from '../report/parse.js';
import type { ConfigChange, ImageReport } from '../report/report.js';
import type { Plan } from '../task/targets/resolve.js';
import type { Options } from './options.js';
import type { MarkKnown } from './repair-image.js';
import { baselineIn, reportFileOf } from './stale-reports.js';
import { readReport } from './stored-report.js';

export interface Baseline {
  images: ImageReport[];
  /** Set where its file differs from the ref of `--changed-since`. */
  change?: ConfigChange;
}

/** A baseline silences too, so a change to it counts only once that is accepted. */
export async function loadBaseline(
  { changes }: Plan,
  { baseline, out, acceptConfigChanges }: Options,
): Promise<Baseline> {
  if (!baseline) return { images: [] };
  const { images } = await readReport(baselineIn(out, baseline));
  const file = reportFileOf(baseline);
  if (!changes?.hasTracked(file)) return { images };
  const earlier = await changes
    .readEarlier(file)
    .then((text) => parseReport(text, file).images)
    .catch(() => []);
  return {
    images: acceptConfigChanges ? images : earlier,
    change: { setting: 'baseline', obeyed: acceptConfigChanges },
  };
}

/** Applies the baseline to an image, as one among the plan's targets. Only those `finished` show the tags in archives. */
export function knownAmong(plan: Plan, finished: ImageReport[], { images }: Baseline, { failOn }: Options): MarkKnown {
  const audited = new Set(finished.map(({ target }) => target));
  const others = plan.listed
    .filter(({ target }) => !audited.has(target))
    .map(
      ({ id, target, image, agent }): Named => ({
        id,
        target,
        image: agent.service.isBuilt || image === target ? undefined : image,
      }),
    );
  const counterparts = counterpartsIn(images, images.length > 0 ? [...others, ...finished] : []);
  return (image) => underBaseline(image, counterparts(image), failOn);
}

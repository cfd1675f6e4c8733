import { groupBy, shorten, someOf } from '../../util/text.js';
import { LEFT_OUT_BY, type Report } from '../report.js';
import { allowlistRemarks } from './allowlist-remarks.js';
import { labelOf } from './causes.js';
import { comparedRemarks } from './compared.js';
import { proofRemarks } from './proof.js';
import { repairRemarks } from './repair.js';
import { reviewRemarks } from './review.js';
import { configChangeRemarks, taskRemarks } from './task-remarks.js';

/** What a reader should know besides the findings, as sentences that still need escaping. `isBrief` drops the routine. */
export function remarksOf(report: Report, most: number, isBrief = false): string[] {
  const { images, mode, shard, notices = [], caveats = [], configChanges = [] } = report;
  const skipped = images
    .flatMap(({ checks }) => checks.skipped)
    .filter(({ reason }) => mode !== 'run' && reason === LEFT_OUT_BY[mode]);
  const unopened = [...new Set(images.flatMap((image) => image.unopened.map(({ path }) => path)))];
  const renamed = images.flatMap((image) => (image.knownFrom ? `${image.knownFrom} for ${labelOf(image)}` : []));
  return [
    ...(mode === 'run' ? [] : comparedRemarks(images, most)),
    ...proofRemarks(images, most, isBrief),
    ...reviewRemarks(images),
    ...repairRemarks(images, most),
    ...notices.map((notice) => shorten(notice, Math.max(400, 40 * most))),
    ...configChangeRemarks(configChanges, most),
    ...caveats,
    ...taskRemarks(images, most, isBrief),
    ...Array.from(
      groupBy(skipped, ({ reason }) => reason),
      ([reason, checks]) => {
        return `Left out, as ${reason}: ${someOf([...new Set(checks.map(({ check }) => check))], isBrief ? most : Infinity)}.`;
      },
    ),
    shard && `This is shard ${shard.index} of ${shard.count}.`,
    renamed.length > 0 && `The baseline was applied across names: ${someOf(renamed, Math.min(most, 3))}.`,
    ...allowlistRemarks(report, most),
    unopened.length > 0 && `Not wholly read: ${someOf(unopened, Math.min(most, 3))}.`,
  ].filter((remark) => typeof remark === 'string');
}

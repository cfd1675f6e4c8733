import type { AllowEntry } from '../../task/policy.js';
import { groupBy, plural, shorten, someOf } from '../../util/text.js';
import { allowedByUser, type Report } from '../report.js';
import { type Item, whyUnused } from '../unused-entries.js';
import { subjectOf } from './causes.js';

const entryText = (entry: AllowEntry): string => entry.path ?? entry.name ?? entry.fingerprint ?? entry.sha256 ?? '';

export const itemText = (item: Item): string =>
  'probe' in item ? `the gap ${item.probe}` : `${item.check} ${shorten(subjectOf(item), 200)}`;

/** What a task's own config silenced is told with that config. */
function silencedRemarks({ images }: Report, most: number): string[] {
  const silenced = images.flatMap(allowedByUser).filter(({ allowedBy }) => allowedBy.source !== 'task');
  const byEntry = groupBy(silenced, ({ allowedBy }) => [entryText(allowedBy), allowedBy.reason].join('\0'));
  const items = Array.from(byEntry.values(), (same) => {
    const { reason } = same[0].allowedBy;
    return `${someOf([...new Set(same.map(itemText))], most < Infinity ? 1 : most)}${reason ? ` (${shorten(reason, 80)})` : ''}`;
  });
  return silenced.length > 0 ? [`${plural(silenced.length, 'finding')} allowed: ${someOf(items, most)}.`] : [];
}

function unusedRemarks(report: Report, most: number): string[] {
  const reasons = whyUnused(report);
  const explained = [...reasons].slice(0, most);
  const untold = reasons.size - explained.length;
  const rest = report.allowlist.unused.filter((entry) => !reasons.has(entry)).map(entryText);
  return [
    ...explained.map(([entry, why]) => `Unused allow entry ${entryText(entry)}: ${shorten(why, 600)}`),
    ...(untold > 0 ? [`… and ${plural(untold, 'more unused entry', 'more unused entries')}: see --verbose.`] : []),
    ...(rest.length > 0 ? [`Unused allow entries, which match no finding: ${someOf(rest, most)}.`] : []),
  ];
}

/** What the user's entries silenced, and why some silenced nothing, as sentences that still need escaping. */
export function allowlistRemarks(report: Report, most: number): string[] {
  const expired = report.allowlist.expired.map((entry) => `${entryText(entry)} (${entry.expires})`);
  return [
    ...silencedRemarks(report, most),
    ...(expired.length > 0 ? [`Allow entries that have expired and silence nothing: ${someOf(expired, most)}.`] : []),
    ...unusedRemarks(report, most),
  ];
}

import pc from 'picocolors';
import { groupBy, plural, shorten, someOf } from '../../util/text.js';
import type { DiffEntry, ReportDiff } from '../diff-format.js';
import { activityLines } from './activity.js';
import { stepText, subjectOf } from './causes.js';
import { plain } from './escape.js';

const MOST_CAUSES = 30;

function section(label: string, entries: DiffEntry[], detailOf: (entry: DiffEntry) => string[]): string[] {
  const causes = [
    ...groupBy(entries, ({ fingerprint, severity, reason }) => [fingerprint, severity, reason].join()).values(),
  ];
  const lines = causes.slice(0, MOST_CAUSES).flatMap((cause) => {
    const [first] = cause;
    const details = [
      ...detailOf(first),
      `in ${cause.length > 1 ? `${plural(cause.length, 'image')}: ` : ''}${someOf(
        cause.map(({ target }) => target),
        10,
      )}`,
    ];
    return [
      `${label}  ${first.severity}  ${plain(`${first.check}  ${shorten(subjectOf(first), 300)}`)}`,
      ...details.map((detail) => `  ${plain(detail)}`),
    ];
  });
  return causes.length > MOST_CAUSES
    ? [...lines, `… and ${causes.length - MOST_CAUSES} more: see --format json.`]
    : lines;
}

export function renderDiff(diff: ReportDiff, color: boolean): string {
  const { red, green, yellow, dim, bold } = pc.createColors(color);
  const { summary } = diff;
  const incomplete = summary.incomplete > 0 ? `; ${plural(summary.incomplete, 'image')} not wholly examined` : '';
  const lines = [
    ...section(red('new'), diff.new, ({ message, layer }) => [
      message,
      ...(layer ? [`step: ${shorten(stepText(layer.createdBy), 200)}`] : []),
    ]),
    ...section(green('fixed'), diff.fixed, () => []),
    ...section(yellow('unverified'), diff.unverified, ({ reason }) => [`Not seen again, but ${reason}.`]),
    ...section(dim('unchanged'), diff.unchanged, () => []),
    ...diff.activity.flatMap(({ id, added, removed }) => [
      `activity  ${plain(id)}`,
      ...activityLines(added, true).map((line) => red(`  + ${plain(line)}`)),
      ...activityLines(removed, true).map((line) => green(`  - ${plain(line)}`)),
    ]),
    bold(
      `${summary.new} new, ${summary.fixed} fixed, ${summary.unchanged} unchanged, ${summary.unverified} unverified${incomplete}`,
    ),
  ];
  return `${lines.join('\n')}\n`;
}

import type { Finding } from '../../checks/finding.js';
import { SEVERITIES } from '../../task/policy.js';

/** These checks tell of something unexpected. Any other tells of a way to the answer, or of a secret. */
const LITTER = new Set(['unexpected-file', 'unexpected-env', 'unexpected-process', 'missing-file', 'unread-data']);

export const isLitter = ({ check }: Finding): boolean => LITTER.has(check);

export const isNewLeak = (finding: Finding): boolean =>
  !isLitter(finding) && !finding.known && finding.severity !== 'note';

const weightOf = (finding: Finding): number =>
  finding.check === 'secret' ? 0 : finding.holds?.length ? 1 : isLitter(finding) ? 3 : 2;

/** New before known, proven before the rest, then by severity, then secrets, answers, other leaks and litter. */
export function byImportance(a: Finding, b: Finding): number {
  return (
    Number(a.known ?? false) - Number(b.known ?? false) ||
    Number(b.proven ?? false) - Number(a.proven ?? false) ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    weightOf(a) - weightOf(b)
  );
}

/** So many of some ranked items, in their order. Litter leaves half the room to leaks, also to those that only warn. */
export function mostImportant<T extends { finding: Finding; also: T[] }>(ranked: T[], room: number): T[] {
  if (ranked.length <= room) return ranked;
  const leaks = ranked.filter((item) => [item, ...item.also].some(({ finding }) => isNewLeak(finding)));
  const chosen = new Set([...ranked.slice(0, room / 2), ...leaks.slice(0, room), ...ranked.slice(0, room)]);
  const shown = new Set([...chosen].slice(0, room));
  return ranked.filter((item) => shown.has(item));
}

import type { CheckedDraft } from '../checks/draft.js';
import type { Finding } from '../checks/finding.js';
import { SEVERITIES } from '../task/policy.js';
import { isWithin } from '../util/paths.js';
import { plural, uniqueBy } from '../util/text.js';
import { fingerprintOf } from './findings.js';
import { type Allowed, rankOf } from './report.js';

const MOST_SHOWN = 3;

const isIn = (copy: Finding, check: string, { path = '', ...finding }: Finding): boolean =>
  finding.check === check &&
  finding.service === copy.service &&
  finding.exposure === copy.exposure &&
  (isWithin(path, copy.path ?? '') || path.startsWith(`${copy.path}!`));

const standInFingerprint = ({ check, place, path }: Pick<Finding, 'check' | 'place' | 'path'>): string =>
  fingerprintOf(check, place, path, 'copy');

/** Whether it stands for the files of a copy that is no finding itself. An entry for it silences them all. */
export const isStandIn = (finding: Finding): boolean => finding.fingerprint === standInFingerprint(finding);

/** `whole` as the one finding for its parts. It is as grave as the gravest of them. */
function standingFor(whole: Finding, parts: Finding[]): Finding {
  const severity = SEVERITIES.find((each) => [whole, ...parts].some((finding) => finding.severity === each));
  const shown = parts.slice(0, MOST_SHOWN).map(({ path, message }) => `${path}: ${message}`);
  return {
    ...whole,
    severity: severity ?? whole.severity,
    message: `${whole.message} ${plural(parts.length, 'file')} in it hold the answer.`.trim(),
    evidence: [...(whole.evidence ?? []), ...shown],
  };
}

const attachParts = (whole: Finding, parts: Finding[]): Finding => ({
  ...whole,
  holds: [...new Set(parts.flatMap(({ holds = [] }) => holds))],
  parts,
});

/**
 * Gives one finding for a copy in place of one for each of its files. `findings` have been through the allowlist one by
 * one, so an entry for a file silences what it would without the folding. `unlessAllowed` adds to `allowed`.
 */
export function foldCopies(
  findings: Finding[],
  pairs: { draft: CheckedDraft; finding: Finding }[],
  allowed: Allowed[],
  unlessAllowed: (finding: Finding) => Finding[],
): Finding[] {
  const copies = uniqueBy(pairs, ({ finding }) => finding.fingerprint).flatMap(({ draft: { gathers }, finding }) =>
    gathers ? { ...gathers, finding } : [],
  );
  const innermostFirst = copies.sort((a, b) => (b.finding.path?.length ?? 0) - (a.finding.path?.length ?? 0));
  const replaced = new Map<Finding, Finding[]>();
  for (const { check, isAllowedWithParts, finding } of innermostFirst) {
    const copy = findings.find(({ fingerprint }) => fingerprint === finding.fingerprint);
    const parts = findings.filter((each) => !replaced.has(each) && isIn(finding, check, each));
    const [first] = parts;
    if (parts.length > 1) for (const part of parts) replaced.set(part, []);
    if (copy && first) {
      // A single file stays a finding of its own, since it says just where the answer is.
      replaced.set(copy, [attachParts(parts.length > 1 ? standingFor(copy, parts) : copy, parts)]);
    } else if (copy && isAllowedWithParts) {
      const entry = allowed.find((each) => 'check' in each && isIn(copy, check, each))?.allowedBy;
      if (entry) {
        allowed.push({ ...copy, allowedBy: entry });
        replaced.set(copy, []);
      }
    } else if (first && parts.length > 1) {
      // Whoever allowed the copy may not have known that the answer is in it.
      const { path, place, file, fix } = finding;
      const fingerprint = standInFingerprint({ check, place, path });
      const whole = { ...first, path, file, fix, fingerprint, message: '', evidence: undefined };
      replaced.set(first, unlessAllowed(attachParts(standingFor(whole, parts), parts)));
    }
  }
  return findings.flatMap((each) => replaced.get(each) ?? each).sort((a, b) => rankOf(a) - rankOf(b));
}

/** Why an allow entry silenced nothing. It is told from the report alone, so a merged or stored one has the reasons too. */
import type { Finding } from '../checks/finding.js';
import type { AllowEntry } from '../task/policy.js';
import { isInScope, ScopedEntries } from '../task/scope.js';
import type { Gap } from '../util/gaps.js';
import { oncePer } from '../util/shared.js';
import { checkOfEntry, hasSubject } from './allowlist.js';
import { namedTargetOf, withParts } from './baseline.js';
import { type AllowCandidate, EntryIndex } from './entry-index.js';
import { allowedByUser, type ImageReport, type Report } from './report.js';

export type Item = Finding | Gap;

/** `outside` names the image, where the entry is not for it. */
type Explanation<T> = (entry: AllowEntry, item: T, outside: string | undefined) => string | undefined;

const candidateOf = (item: Item): AllowCandidate => ({
  ...item,
  sha256: 'file' in item ? item.file?.sha256 : undefined,
});

/** The wider entries that its author may have meant. Whatever they match is a near miss of this one. */
function loosened({ path, name, fingerprint, sha256, source }: AllowEntry): AllowEntry[] {
  return [
    ...(path ? [path, `${path.replace(/\/$/, '')}/**`].map((glob) => ({ path: glob, source })) : []),
    ...(name ? [{ name, source }] : []),
    ...(fingerprint ? [{ fingerprint, source }] : []),
    ...(sha256 && !path && !name && !fingerprint ? [{ sha256, source }] : []),
  ];
}

function whyNotGap(entry: AllowEntry, { fingerprint }: Gap): string | undefined {
  if (entry.source === 'task') return "a task's own config cannot allow a gap. Move it to the main config.";
  return entry.fingerprint === fingerprint && !entry.check
    ? undefined
    : `it is about a gap, which takes "fingerprint": "${fingerprint}" and no "check".`;
}

function whyNotFinding(entry: AllowEntry, finding: Finding): string | undefined {
  const { check, path, name, fingerprint, file } = finding;
  const subject = path ?? name;
  const wanted = checkOfEntry(entry);
  if (entry.path && !hasSubject({ path: entry.path, source: entry.source }, finding))
    return path?.startsWith(`${entry.path}/`)
      ? `it names a folder, and not the files in it. Write "${entry.path}/**".`
      : `its "path" does not match ${subject}.`;
  if (wanted && wanted !== check)
    return entry.check
      ? `its "check" is ${wanted}, and ${subject} is a finding of ${check}.`
      : `with no "check" it is only for unexpected-file. To allow ${subject}, add "check": "${check}".`;
  if (entry.fingerprint && entry.fingerprint !== fingerprint)
    return `the finding for ${subject} has the fingerprint ${fingerprint}.`;
  if (entry.sha256 && entry.sha256 !== file?.sha256) return `${subject} does not have the bytes of its "sha256".`;
  return hasSubject(entry, candidateOf(finding)) ? undefined : `its "name" does not match ${subject}.`;
}

function whyNotRun(entry: AllowEntry, examined: ImageReport | undefined, ran: Set<string>): string | undefined {
  const check = checkOfEntry(entry);
  const skipped = check && !ran.has(check) && examined?.checks.skipped.find((each) => each.check === check);
  return skipped ? `${check} did not run, as ${skipped.reason}.` : undefined;
}

/** An unused entry that is not among these matches nothing, even nearly. */
export const whyUnused = oncePer(({ allowlist: { unused }, images }: Report): Map<AllowEntry, string> => {
  const reasons = new Map<AllowEntry, string>();
  if (unused.length === 0) return reasons;
  const originals = new Map(unused.flatMap((entry) => loosened(entry).map((wider) => [wider, entry] as const)));
  const index = new EntryIndex([...originals.keys()]);
  const explain = <T extends Item>(itemsOf: (image: ImageReport) => T[], why: Explanation<T>): void => {
    for (const image of images) {
      const target = namedTargetOf(image);
      for (const item of itemsOf(image)) {
        const candidate = candidateOf(item);
        for (const wider of index.near(candidate)) {
          const entry = originals.get(wider) as AllowEntry;
          if (reasons.has(entry) || !hasSubject(wider, candidate)) continue;
          const reason = why(entry, item, isInScope(entry.images, target) ? undefined : image.id);
          if (reason) reasons.set(entry, reason);
        }
      }
    }
  };
  const inScope =
    <T extends Item>(why: (entry: AllowEntry, item: T) => string | undefined): Explanation<T> =>
    (entry, item, outside) =>
      outside === undefined ? why(entry, item) : undefined;
  const findingsOf = ({ findings }: ImageReport): Finding[] => withParts(findings);
  explain(findingsOf, inScope(whyNotFinding));
  explain(({ gaps }) => gaps, inScope(whyNotGap));
  explain(
    allowedByUser,
    inScope((_, item) => `another entry already allows ${item.path ?? item.fingerprint}.`),
  );
  explain(findingsOf, (entry, finding, outside) =>
    outside && !whyNotFinding(entry, finding)
      ? `none of its "images" has this finding, though ${outside} has.`
      : undefined,
  );
  const ran = new Set(images.flatMap(({ checks }) => checks.ran));
  const scoped = new ScopedEntries(unused.filter((entry) => entry.images));
  const unexamined = images.filter(({ checks }) => checks.ran.length === 0);
  for (const [at, image] of unexamined.entries()) {
    const entries = [
      ...(at === 0 ? unused.filter((entry) => !entry.images) : []),
      ...scoped.covering(namedTargetOf(image)),
    ];
    for (const entry of entries)
      if (!reasons.has(entry)) reasons.set(entry, `${image.id} could not be examined, and may still need it.`);
  }
  const examined = images.find(({ checks }) => checks.ran.length > 0);
  for (const entry of unused) {
    const reason = reasons.get(entry) ?? whyNotRun(entry, examined, ran);
    if (reason) reasons.set(entry, reason);
  }
  return reasons;
});

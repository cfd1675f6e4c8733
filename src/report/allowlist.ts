import type { AllowEntry } from '../task/policy.js';
import { isInScope, ScopedEntries } from '../task/scope.js';
import type { Task } from '../task/task.js';
import { pathMatcher } from '../util/glob.js';
import { matchesWildcard } from '../util/patterns.js';
import { oncePer } from '../util/shared.js';
import { groupBy, sortedBy, uniqueBy } from '../util/text.js';
import { type AllowCandidate, EntryIndex } from './entry-index.js';
import type { ImageReport, Report } from './report.js';

const BUILT_IN: AllowEntry[] = [
  { path: '/tmp/hsperfdata_*/**', reason: "the JVM's performance counters", source: 'built-in' },
  { path: '/tmp/v8-compile-cache-*/**', reason: "V8's compile cache", source: 'built-in' },
  { path: '/tmp/node-compile-cache/**', reason: "Node's compile cache", source: 'built-in' },
  {
    path: '/tmp/tmp????????cacert.pem',
    reason: 'the certificates that pip unpacks when it runs from its wheel',
    source: 'built-in',
  },
];

export const hasExpired = (entry: AllowEntry, today: string): boolean =>
  entry.expires !== undefined && entry.expires < today;

/** The entries that apply to any of the targets, each once. */
export function entriesInScope(tasks: Task[]): AllowEntry[] {
  const shared = [...groupBy(tasks, ({ fleetAllow }) => fleetAllow)].flatMap(([entries, some]) => {
    const scoped = new ScopedEntries(entries.filter(({ images }) => images));
    return [...entries.filter(({ images }) => !images), ...some.flatMap((task) => scoped.covering(task))];
  });
  return [
    ...new Set([...shared, ...tasks.flatMap((task) => task.allow.filter(({ images }) => isInScope(images, task)))]),
  ];
}

const globOf = oncePer(({ path }: AllowEntry) => pathMatcher(path ? [path] : []));

/** Missing where an entry is for any check, or for a gap. */
export const checkOfEntry = ({ check, fingerprint }: AllowEntry): string | undefined =>
  check ?? (fingerprint ? undefined : 'unexpected-file');

/** Whether all the parts of an entry match that say what is found, whichever check finds it. */
export function hasSubject(entry: AllowEntry, candidate: AllowCandidate): boolean {
  const matchesPath = (path: string): boolean => path === entry.path || globOf(entry)(path);
  return (
    (!entry.fingerprint || entry.fingerprint === candidate.fingerprint) &&
    (!entry.sha256 || entry.sha256 === candidate.sha256) &&
    (!entry.name || (candidate.name !== undefined && matchesWildcard(entry.name, candidate.name))) &&
    (!entry.path || [candidate.path ?? [], candidate.aliases ?? []].flat().some(matchesPath))
  );
}

/** A gap has no check, so only its fingerprint silences it, and not in a task's own config. */
function covers(entry: AllowEntry, candidate: AllowCandidate): boolean {
  const check = checkOfEntry(entry);
  return (
    (entry.source !== 'task' || candidate.check !== undefined) &&
    (!check || check === candidate.check) &&
    hasSubject(entry, candidate)
  );
}

const indexOf = oncePer((entries: AllowEntry[]) => new EntryIndex(entries));

/** Gives all the entries of these lists that cover a finding or gap, in their order. */
export function entriesCovering(...lists: AllowEntry[][]): (candidate: AllowCandidate) => AllowEntry[] {
  const indexes = lists.map(indexOf);
  return (candidate) => indexes.flatMap((index) => index.near(candidate)).filter((entry) => covers(entry, candidate));
}

/** Gives the entry that covers a finding or gap: the target's own before the fleet's, and an expired one last. */
export function allowlistFor(task: Task, today: string): (candidate: AllowCandidate) => AllowEntry | undefined {
  const entriesFor = entriesCovering(task.allow, task.fleetAllow, BUILT_IN);
  return (candidate) => {
    const entries = entriesFor(candidate).filter(({ images }) => isInScope(images, task));
    return entries.find((entry) => !hasExpired(entry, today)) ?? entries[0];
  };
}

export const keyOfEntry = (entry: AllowEntry): string => JSON.stringify(entry, Object.keys(entry).sort());

/** Which of the user's own entries silenced nothing in these images, and which have expired. */
export function reviewAllowlist(entries: AllowEntry[], images: ImageReport[], today: string): Report['allowlist'] {
  const used = new Set(images.flatMap(({ allowed }) => allowed.map(({ allowedBy }) => keyOfEntry(allowedBy))));
  const own = sortedBy(
    uniqueBy(
      entries.filter(({ source }) => source === 'config' || source === 'task'),
      keyOfEntry,
    ),
    keyOfEntry,
  );
  const isReviewed = images.some(({ checks }) => checks.ran.includes('review'));
  const couldSilence = (entry: AllowEntry): boolean =>
    !hasExpired(entry, today) && (entry.check !== 'review' || isReviewed);
  return {
    unused: own.filter((entry) => couldSilence(entry) && !used.has(keyOfEntry(entry))),
    expired: own.filter((entry) => hasExpired(entry, today)),
  };
}

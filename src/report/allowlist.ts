import type { Draft } from '../model/draft.js';
import { pathMatcher } from '../model/glob.js';
import { matchesWildcard } from '../model/patterns.js';
import type { AllowEntry, ImageReport, Report } from '../model/report.js';
import { isInScope } from '../model/scope.js';
import type { TargetSpec } from '../model/spec.js';
import { sortedBy, uniqueBy } from '../model/text.js';

const BUILT_IN: AllowEntry[] = [
  { path: '/tmp/hsperfdata_*/**', reason: "the JVM's performance counters", source: 'built-in' },
  { path: '/tmp/v8-compile-cache-*/**', reason: "V8's compile cache", source: 'built-in' },
  { path: '/tmp/node-compile-cache/**', reason: "Node's compile cache", source: 'built-in' },
];

export type AllowCandidate = Pick<Draft, 'path' | 'name' | 'sha256' | 'aliases'> & {
  check?: string;
  fingerprint: string;
};

export const hasExpired = (entry: AllowEntry, today: string): boolean =>
  entry.expires !== undefined && entry.expires < today;

export const entriesInScope = (spec: TargetSpec): AllowEntry[] =>
  spec.allow.filter((entry) => isInScope(entry.images, spec));

/**
 * Every part of an entry has to match. A gap has no check, so only its fingerprint silences it, and not in a task's
 * own config.
 */
function matcherOf(entry: AllowEntry): (candidate: AllowCandidate) => boolean {
  const matchesPath = pathMatcher(entry.path ? [entry.path] : []);
  const check = entry.check ?? (entry.fingerprint ? undefined : 'unexpected-file');
  return (candidate) =>
    (entry.source !== 'task' || candidate.check !== undefined) &&
    (!check || check === candidate.check) &&
    (!entry.fingerprint || entry.fingerprint === candidate.fingerprint) &&
    (!entry.sha256 || entry.sha256 === candidate.sha256) &&
    (!entry.name || (candidate.name !== undefined && matchesWildcard(entry.name, candidate.name))) &&
    (!entry.path || [candidate.path ?? [], candidate.aliases ?? []].flat().some(matchesPath));
}

/** Gives the entry that covers a finding or gap; an expired one only where no other does. */
export function allowlistFor(spec: TargetSpec, today: string): (candidate: AllowCandidate) => AllowEntry | undefined {
  const entries = [...entriesInScope(spec), ...BUILT_IN];
  const live = entries.filter((entry) => !hasExpired(entry, today));
  const expired = entries.filter((entry) => hasExpired(entry, today));
  const matchers = [...live, ...expired].map((entry) => ({ entry, matches: matcherOf(entry) }));
  return (candidate) => matchers.find(({ matches }) => matches(candidate))?.entry;
}

const keyOf = (entry: AllowEntry): string => JSON.stringify(entry, Object.keys(entry).sort());

/** Which of the user's own entries silenced nothing in these images, and which have expired. */
export function reviewAllowlist(entries: AllowEntry[], images: ImageReport[], today: string): Report['allowlist'] {
  const used = new Set(images.flatMap(({ allowed }) => allowed.map(({ allowedBy }) => keyOf(allowedBy))));
  const own = sortedBy(
    uniqueBy(
      entries.filter(({ source }) => source === 'config' || source === 'task'),
      keyOf,
    ),
    keyOf,
  );
  return {
    unused: own.filter((entry) => !hasExpired(entry, today) && !used.has(keyOf(entry))),
    expired: own.filter((entry) => hasExpired(entry, today)),
  };
}

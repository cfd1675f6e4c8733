import { LimitError } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { type Coverage, graver, skipFor } from './coverage.js';
import { type Content, type Member, withMembers } from './entry.js';
import { hitOf, type SecretMatch } from './secrets/detector.js';
import { RULES_BY_ID } from './secrets/rules.js';

/** What a search of some bytes found. It is plain data, so that threads can each search a part of a file. */
export interface Finds {
  /** By value. */
  secrets: Map<string, SecretMatch>;
  /** The keys of the known values that are there. */
  values: Set<string>;
  /** For each set of needles, by its key: which of them are there. */
  needles: Map<string, Set<number>>;
  coverage: Coverage;
}

export const noFinds = (): Finds => ({ secrets: new Map(), values: new Set(), needles: new Map(), coverage: 'read' });

/** Runs a step. Reaching a limit in it is a skip. */
export function withinLimits(result: { coverage: Coverage }, step: () => void): void {
  try {
    step();
  } catch (error) {
    if (!(error instanceof LimitError)) throw error;
    result.coverage = graver(result.coverage, skipFor(error, 'limit'));
  }
}

export function addMatch({ secrets, values }: Finds, match: SecretMatch): void {
  if (!RULES_BY_ID.has(match.rule)) values.add(match.rule);
  else if (secrets.has(match.value)) return;
  else if (secrets.size < LIMITS.secretsInFile) secrets.set(match.value, match);
  else throw new LimitError('too many secrets to list');
}

/** `parts` are in the order of the file. */
export function joinFinds(parts: Finds[]): Finds {
  const all = noFinds();
  for (const { secrets, values, needles, coverage } of parts) {
    all.coverage = graver(all.coverage, coverage);
    for (const key of values) all.values.add(key);
    for (const [key, found] of needles) all.needles.set(key, new Set([...(all.needles.get(key) ?? []), ...found]));
    withinLimits(all, () => {
      for (const match of secrets.values()) addMatch(all, match);
    });
  }
  return all;
}

/** The raw bytes of an archive show its stored members again. Only what no member has is the archive's own. */
export function findsBesides(members: Member[], finds: Finds): Pick<Content, 'secrets' | 'found'> | undefined {
  if (finds.secrets.size + finds.values.size + finds.needles.size === 0) return undefined;
  const own = new Map([...finds.needles, ...Array.from(finds.values, (key) => [key, new Set([0])] as const)]);
  const inner = members.flatMap((member) => [...withMembers(member)]).map(({ content }) => content);
  for (const [key, needles] of inner.flatMap(({ found = {} }) => Object.entries(found))) {
    for (const at of needles) own.get(key)?.delete(at);
    if (own.get(key)?.size === 0) own.delete(key);
  }
  const digests = new Set(inner.flatMap(({ secrets = [] }) => secrets.map(({ digest }) => digest)));
  const secrets = [...finds.secrets.values()].map(hitOf).filter(({ digest }) => !digests.has(digest));
  const found = Array.from(own, ([key, needles]) => [key, [...needles]]);
  return { ...(secrets.length > 0 && { secrets }), ...(found.length > 0 && { found: Object.fromEntries(found) }) };
}

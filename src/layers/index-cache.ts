import { namedSecretsIn } from '../content/secrets/named-values.js';
import { type Content, type Entry, withMembers } from '../model/entry.js';
import type { Cache } from './cache.js';

export interface CachedIndex {
  entries: Entry[];
  /** The keys of the searches whose results, empty ones too, are in the entries. */
  searches: string[];
}

const ENTRIES_PER_LINE = 2000;
const MOST_SEARCHES = 5000;

export async function readIndex(cache: Cache, diffId: string): Promise<CachedIndex | undefined> {
  const [searches, ...batches] = (await cache.read(['layer', diffId])) ?? [];
  return searches ? { searches: searches as string[], entries: batches.flat() as Entry[] } : undefined;
}

function* contentsOf(entries: Entry[]): Generator<Content> {
  for (const { path, size, content } of entries) {
    if (content) for (const member of withMembers({ path, size, content })) yield member.content;
  }
}

/** The hash of a file up to this size that holds a password would let the password be guessed. */
const LITTLE_MORE = 256;
/** Longer secrets are keys. Toolchains ship small files of test keys, and their layers have to be cached. */
const LONGEST_GUESSABLE = 64;

/** The index has each name as it is, and fast hashes of each file. */
function givesSecretAway({ path, link = '', size, content, nameSecrets }: Entry): boolean {
  const hasNamedSecret = (name: string): boolean => name.includes('=') && namedSecretsIn(name).length > 0;
  if (nameSecrets || hasNamedSecret(path) || hasNamedSecret(link)) return true;
  if (!content || !(content.members || content.secrets || content.found)) return false;
  return [...withMembers({ path, size, content })].some(({ path, size, content: { secrets = [], found = {} } }) => {
    const holdsPassword =
      secrets.some(({ length = Infinity }) => length <= LONGEST_GUESSABLE) ||
      Object.keys(found).some((key) => key.startsWith('value:'));
    return hasNamedSecret(path) || (holdsPassword && size <= LITTLE_MORE);
  });
}

/** Keeps the searches of the `older` index too, so that runs with different questions do not evict each other. */
export async function writeIndex(
  cache: Cache,
  diffId: string,
  { entries, searches }: CachedIndex,
  older?: CachedIndex,
): Promise<void> {
  if (entries.some(givesSecretAway)) return cache.remove(['layer', diffId]);
  const kept = older && older.searches.length + searches.length <= MOST_SEARCHES ? older : undefined;
  const before = contentsOf(kept?.entries ?? []);
  for (const content of kept ? contentsOf(entries) : []) {
    const found = before.next().value?.found;
    if (found) content.found = { ...found, ...content.found };
  }
  function* lines(): Generator<unknown> {
    yield [...new Set([...searches, ...(kept?.searches ?? [])])];
    for (let at = 0; at < entries.length; at += ENTRIES_PER_LINE) yield entries.slice(at, at + ENTRIES_PER_LINE);
  }
  await cache.write(['layer', diffId], lines());
}

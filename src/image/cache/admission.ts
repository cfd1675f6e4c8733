import { type Content, type Entry, valueKeysIn } from '../../scan/entry.js';
import type { Redactor } from '../../scan/secrets/redactor.js';

/** The hash of a file up to this size that holds a password would let the password be guessed. */
const LITTLE_MORE = 256;
/** Longer secrets are keys. Toolchains ship small files of test keys, and their layers have to be cached. */
const LONGEST_GUESSABLE = 64;
/** Digests are most of a layer's table, and slow to search. */
const IS_DIGEST = /^[0-9a-f]{20,64}$/;

function isLittleMoreThanAPassword(size: number, content: Content): boolean {
  const holdsPassword = content.secrets?.some(({ passwords }) =>
    passwords?.some(({ length }) => length <= LONGEST_GUESSABLE),
  );
  return size <= LITTLE_MORE && (holdsPassword || valueKeysIn(content).length > 0);
}

/** The one rule for what the cache may not hold: a secret in any text or name, or the hash of a password's file. */
export function givesSecretAway(json: unknown, redactor: Redactor): boolean {
  const texts = new Set<string>();
  const pending = [json];
  for (let value = pending.pop(); value !== undefined; value = pending.pop()) {
    if (typeof value === 'string' && (!IS_DIGEST.test(value) || redactor.isKnown(value))) texts.add(value);
    if (!value || typeof value !== 'object') continue;
    const { size = Infinity, content, nameSecrets } = value as Partial<Entry>;
    if (nameSecrets || (content && isLittleMoreThanAPassword(size, content))) return true;
    for (const inner of Object.values(value)) if (inner !== undefined) pending.push(inner);
  }
  return redactor.findsSecret([...texts].join('\n'));
}

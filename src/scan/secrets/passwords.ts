import { createHash, scryptSync } from 'node:crypto';
import type { PasswordDigest } from '../entry.js';
import { percentDecoded } from './encodings.js';
import { couldBePassword, looksLikeRealPassword } from './plausibility.js';

const SHORTEST = 8;
/** From this length on a password is no everyday word, whatever its characters. */
const NO_WORD = 12;
const LONGEST = 200;

const slowDigests = new Map<string, string>();

/** For the end of a call of the library, whose program goes on. V8 keeps the text of the last match, too. */
export function forgetPasswords(): void {
  slowDigests.clear();
  /^/.test('');
}

/** A short value could be guessed from a fast hash, so it gets a slow one. */
export function secretDigest(value: string): string {
  if (value.length >= 32) return createHash('sha256').update(value).digest('hex').slice(0, 20);
  const digest = slowDigests.get(value) ?? scryptSync(value, 'audit-cleanroom', 10, { N: 4096 }).toString('hex');
  slowDigests.set(value, digest);
  return digest;
}

/** A secret as it stands, and as its owner would type it: without percent-encoding, or out of a login in base64. */
export function spellingsWorthMasking(value: string): string[] {
  const inLogin = /^[!-9;-~]*:([ -~]+)$/.exec(Buffer.from(value, 'base64').toString('latin1').trim())?.[1] ?? '';
  // Masking a password such as `postgres` would mask that word everywhere.
  return [...new Set([value, percentDecoded(value), inLogin])].filter((each) =>
    each.length >= NO_WORD ? couldBePassword(each) : each.length >= SHORTEST && looksLikeRealPassword(each),
  );
}

/** Capitals, digits and marks weigh apart, so few stretches of a text weigh what a password does. */
function weightAt(text: string, at: number): number {
  const code = text.charCodeAt(at);
  if (code >= 97 && code <= 122) return code;
  return code + (code >= 65 && code <= 90 ? 2 ** 16 : code >= 48 && code <= 57 ? 2 ** 24 : 2 ** 32);
}

/** The weight of each start of the text. */
function weightsOf(text: string): number[] {
  const sums = [0];
  for (let at = 0; at < text.length; at++) sums.push((sums[at] as number) + weightAt(text, at));
  return sums;
}

export function passwordDigests(value: string): PasswordDigest[] {
  return (value.length <= LONGEST ? spellingsWorthMasking(value) : []).map((each) => ({
    digest: secretDigest(each),
    length: each.length,
    weight: weightsOf(each).at(-1) as number,
  }));
}

/** Finds passwords that are known only by their digests. A digest takes milliseconds, so the weight is compared first. */
export class PasswordFinder {
  private readonly digests: Set<string>;
  private readonly weightsByLength = new Map<number, Set<number>>();

  constructor(passwords: PasswordDigest[]) {
    this.digests = new Set(passwords.map(({ digest }) => digest));
    for (const { length, weight } of passwords)
      this.weightsByLength.set(length, (this.weightsByLength.get(length) ?? new Set<number>()).add(weight));
  }

  find(text: string): { value: string; start: number }[] {
    const sums = weightsOf(text);
    const found = [];
    for (const [length, weights] of this.weightsByLength) {
      for (let start = 0; start + length <= text.length; start++) {
        if (!weights.has((sums[start + length] as number) - (sums[start] as number))) continue;
        const value = text.slice(start, start + length);
        if (this.digests.has(secretDigest(value))) found.push({ value, start });
      }
    }
    return found;
  }
}

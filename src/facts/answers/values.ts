/** The numbers and words of a text, whatever their order and format. Only their checksums are kept. */
import { crc32 } from 'node:zlib';

const VALUE = /\d+(?:\.\d+)?(?![\p{L}\d_])|[\p{L}\d_]+/gu;
const KEY = /"([^"\n]{1,80})"\s*:/g;

/** A number is rounded, since prose seldom has all its digits. A digit, or a word of two letters, is met by chance. */
export function* valuesIn(text: string): Generator<number> {
  for (const [word] of text.matchAll(VALUE)) {
    const isNumber = /^[\d.]{1,15}$|\./.test(word);
    const value = isNumber ? String(Number(Number(word).toFixed(2))) : word.toLowerCase();
    if (value.length >= (isNumber ? 2 : 3)) yield crc32(value);
  }
}

/** Each once. The keys that the records of some JSON repeat are its form, and no value. */
export function valuesOfOutput(text: string): number[] {
  const keys = Array.from(text.matchAll(KEY), ([, key]) => key);
  const [seen, repeated] = [new Set<unknown>(), new Set<unknown>()];
  for (const key of keys) (seen.has(key) ? repeated : seen).add(key);
  return [...new Set(valuesIn(text.replace(KEY, (whole, key) => (repeated.has(key) ? '' : whole))))];
}

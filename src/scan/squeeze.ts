import { lazily } from '../util/shared.js';
import { Kernel } from './kernel.js';

export function tableOf(characters: string): Uint8Array {
  const table = new Uint8Array(256);
  for (const character of characters) table[character.charCodeAt(0)] = 1;
  return table;
}

/** What formatters and code generators add, drop or swap. Needles and haystacks are compared without it. */
const IGNORED = ' \t\r\n\f\v\0\'"`\\,;()';
const PREFIXES = 'bBfFrRuU';
const QUOTES = '"\'';

export const IS_KEPT = tableOf(IGNORED).map((isIgnored) => 1 - isIgnored);
const IS_PREFIX = tableOf(PREFIXES);
const MAY_PRECEDE_PREFIX = tableOf(' \t\r\n([{,=+:');
const IS_QUOTE = tableOf(QUOTES);
const [SPACE, BACKSLASH] = [0x20, 0x5c];

type Exports = Record<'IGNORED' | 'PREFIXES' | 'AFTER_PREFIX' | 'SHUFFLES' | 'SQUEEZED', { value: number }> & {
  findPrefixes(length: number): number;
  squeeze(length: number): number;
};

/** squeeze.wat describes the tables. */
function loadKernel(): Kernel<Exports> {
  const kernel = new Kernel<Exports>('scan/squeeze');
  const { exports, memory } = kernel;
  const sets = [
    [exports.IGNORED, IGNORED],
    [exports.PREFIXES, PREFIXES],
    [exports.AFTER_PREFIX, `${QUOTES}\\`],
  ] as const;
  for (const [{ value: address }, characters] of sets) {
    for (const code of Buffer.from(characters))
      memory[address + (code & 15)] = (memory[address + (code & 15)] as number) | (1 << (code >> 4));
  }
  for (let ignored = 0; ignored < 256; ignored++) {
    const kept = [0, 1, 2, 3, 4, 5, 6, 7].filter((at) => !(ignored & (1 << at)));
    memory.set(kept, exports.SHUFFLES.value + 8 * ignored);
  }
  return kernel;
}

const loaded = lazily(() => {
  const kernel = loadKernel();
  return { kernel, squeezedAt: kernel.exports.SQUEEZED.value };
});

/** For one of PREFIXES: whether it is a part of a string's prefix, as in `u'a'`, `rb"a"` or `f\"a\"`. */
function isInPrefix(data: Uint8Array, at: number): boolean {
  const isFirstOfTwo = IS_PREFIX[data[at + 1] as number];
  let quote = at + (isFirstOfTwo ? 2 : 1);
  while (data[quote] === BACKSLASH) quote++;
  const start = !isFirstOfTwo && at > 0 && IS_PREFIX[data[at - 1] as number] ? at - 1 : at;
  return IS_QUOTE[data[quote] as number] === 1 && (start === 0 || MAY_PRECEDE_PREFIX[data[start - 1] as number] === 1);
}

function squeezeAll(data: Uint8Array, target: Buffer, keepsPrefixes: boolean): number {
  const { kernel, squeezedAt } = loaded();
  const { exports, memory, found } = kernel;
  let total = 0;
  kernel.forEachBlock(data, (start, length) => {
    for (let each = keepsPrefixes ? 0 : exports.findPrefixes(length); each > 0; each--) {
      const at = found[each - 1] as number;
      if (isInPrefix(data, start + at)) memory[at] = SPACE;
    }
    const count = exports.squeeze(length);
    target.set(memory.subarray(squeezedAt, squeezedAt + count), total);
    total += count;
  });
  return total;
}

/** Writes the bytes that count to `target`, and returns how many they are. */
export const squeezeInto = (data: Uint8Array, target: Buffer): number => squeezeAll(data, target, false);

/** The same, but the prefixes of strings stay. */
export const squeezeWithPrefixesInto = (data: Uint8Array, target: Buffer): number => squeezeAll(data, target, true);

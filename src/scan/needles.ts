import type { Searches } from '../model/entry.js';

/** What formatters and code generators add, drop or swap. Needles and haystacks are compared without it. */
const IGNORED = ' \t\r\n\f\v\0\'"`\\,;()';
const IS_KEPT = new Uint8Array(256).fill(1);
for (const character of IGNORED) IS_KEPT[character.charCodeAt(0)] = 0;

/** Also the length of the window that is hashed. */
export const SHORTEST_NEEDLE = 8;
const FILTER_BITS = 20;

function squeezeInto(data: Uint8Array, target: Buffer): number {
  let length = 0;
  for (let at = 0; at < data.length; at++) {
    const byte = data[at] as number;
    target[length] = byte;
    length += IS_KEPT[byte] as number;
  }
  return length;
}

/** Text as needles hold it: one character for each byte that counts. */
export function squeeze(text: string): string {
  const bytes = Buffer.from(text);
  return bytes.toString('latin1', 0, squeezeInto(bytes, bytes));
}

const hashOf = (high: number, low: number): number =>
  (Math.imul(high, 0x9e3779b1) ^ Math.imul(low, 0x85ebca6b)) >>> (32 - FILTER_BITS);

interface Needle {
  bytes: Buffer;
  /** Where in the needle its hashed window ends. */
  windowEnd: number;
  owners: { key: string; index: number }[];
}

/** Finds any number of needles in one pass, with a rolling hash. */
export class NeedleMatcher {
  private readonly filter = new Uint8Array(2 ** (FILTER_BITS - 3));
  private readonly buckets = new Map<number, Needle[]>();
  private scratch = Buffer.alloc(0);

  constructor(sets: Searches['needleSets']) {
    const needles = new Map<string, Needle>();
    for (const { key, needles: texts } of sets) {
      texts.forEach((text, index) => {
        const needle = needles.get(text) ?? this.add(Buffer.from(text, 'latin1'));
        needles.set(text, needle);
        needle.owners.push({ key, index });
      });
    }
  }

  /** Adds the index of each needle in `data` to its set in `found`. */
  search(data: Buffer, found: Map<string, Set<number>>): void {
    if (this.buckets.size === 0) return;
    if (this.scratch.length <= data.length) this.scratch = Buffer.allocUnsafe(data.length + 1);
    const { scratch, filter } = this;
    const length = squeezeInto(data, scratch);
    const seen = new Set<Needle>();
    let high = 0;
    let low = 0;
    for (let at = 0; at < length; at++) {
      high = (high << 8) | (low >>> 24);
      low = (low << 8) | (scratch[at] as number);
      const hash = hashOf(high, low);
      if (((filter[hash >> 3] as number) & (1 << (hash & 7))) === 0) continue;
      for (const needle of this.buckets.get(hash) ?? []) {
        const { bytes } = needle;
        const start = at + 1 - needle.windowEnd;
        if (start < 0 || start + bytes.length > length) continue;
        let same = 0;
        while (same < bytes.length && bytes[same] === scratch[start + same]) same++;
        if (same === bytes.length) seen.add(needle);
      }
    }
    for (const { owners } of seen) {
      for (const { key, index } of owners) found.set(key, (found.get(key) ?? new Set<number>()).add(index));
    }
  }

  /** Lines of code often start alike, so each needle takes a window that few others have. */
  private add(bytes: Buffer): Needle {
    let best = { windowEnd: 0, hash: 0, crowd: Infinity };
    for (let windowEnd = bytes.length; windowEnd >= SHORTEST_NEEDLE && best.crowd > 0; windowEnd--) {
      const hash = hashOf(bytes.readInt32BE(windowEnd - 8), bytes.readInt32BE(windowEnd - 4));
      const crowd = this.buckets.get(hash)?.length ?? 0;
      if (crowd < best.crowd) best = { windowEnd, hash, crowd };
    }
    const needle: Needle = { bytes, windowEnd: best.windowEnd, owners: [] };
    this.filter[best.hash >> 3] = (this.filter[best.hash >> 3] as number) | (1 << (best.hash & 7));
    const bucket = this.buckets.get(best.hash) ?? [];
    bucket.push(needle);
    this.buckets.set(best.hash, bucket);
    return needle;
  }
}

import { WINDOW, WindowFilter } from './window-filter.js';

/** Only every other position of a haystack is hashed, so each needle has a window at an even and an odd offset. */
export const SHORTEST_NEEDLE = WINDOW + 1;
const NONE = -1;

const hashOf = (head: number, tail: number): number => Math.imul(head, 0x9e3779b1) ^ Math.imul(tail, 0x85ebca6b);
const hashAt = (view: DataView, at: number): number =>
  hashOf(view.getInt32(at, true), view.getInt32(at + WINDOW - 4, true));
const viewOf = (bytes: Buffer): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const bitsFor = (count: number): number => Math.ceil(Math.log2(count + 1));

/** Finds any number of strings in one pass. It is kept in typed arrays, since each thread has one. */
export class NeedleTable {
  private readonly bytes: Buffer;
  /** Where each needle starts in `bytes`, and where the last one ends. */
  private readonly starts: Uint32Array;
  private readonly filter: WindowFilter;
  /** The first window of each bucket. Needle `n` has the windows `2n` and `2n + 1`. */
  private readonly buckets: Int32Array;
  private readonly bucketShift: number;
  private readonly nextInBucket: Int32Array;
  private readonly hashes: Int32Array;
  private readonly offsetsInNeedle: Uint32Array;

  /** A needle has one character for each byte. */
  constructor(needles: string[]) {
    const windows = 2 * needles.length;
    this.bytes = Buffer.from(needles.join(''), 'latin1');
    this.starts = new Uint32Array(needles.length + 1);
    for (const [at, { length }] of needles.entries()) this.starts[at + 1] = (this.starts[at] as number) + length;
    this.bucketShift = 32 - Math.max(bitsFor(windows), 8);
    this.buckets = new Int32Array(2 ** (32 - this.bucketShift)).fill(NONE);
    this.nextInBucket = new Int32Array(windows);
    this.hashes = new Int32Array(windows);
    this.offsetsInNeedle = new Uint32Array(windows);
    const [view, crowds] = [viewOf(this.bytes), new Uint32Array(this.buckets.length)];
    const windowStarts: number[] = [];
    for (let window = 0; window < windows; window++) {
      if (this.lengthOf(window >> 1) >= SHORTEST_NEEDLE) windowStarts.push(this.insert(window, view, crowds));
    }
    this.filter = new WindowFilter(this.bytes, Uint32Array.from(windowStarts));
  }

  /** The positions of the needles that are in the haystack. */
  needlesIn(haystack: Buffer): Set<number> {
    const found = new Set<number>();
    const view = viewOf(haystack);
    this.filter.forEachPlaceIn(haystack, (at) => {
      const hash = hashAt(view, at);
      let window = this.buckets[hash >>> this.bucketShift] as number;
      for (; window !== NONE; window = this.nextInBucket[window] as number) {
        const start = at - (this.offsetsInNeedle[window] as number);
        if (this.hashes[window] === hash && this.isAt(window >> 1, haystack, start)) found.add(window >> 1);
      }
    });
    return found;
  }

  private lengthOf(needle: number): number {
    return (this.starts[needle + 1] as number) - (this.starts[needle] as number);
  }

  private isAt(needle: number, haystack: Buffer, start: number): boolean {
    const { bytes } = this;
    const from = this.starts[needle] as number;
    const length = this.lengthOf(needle);
    if (start < 0 || start + length > haystack.length) return false;
    let same = 0;
    while (same < length && bytes[from + same] === haystack[start + same]) same++;
    return same === length;
  }

  /** Lines of code often start alike, so each needle takes windows that few others have. Returns where it starts. */
  private insert(window: number, view: DataView, crowds: Uint32Array): number {
    const from = this.starts[window >> 1] as number;
    const length = this.lengthOf(window >> 1);
    let least = Infinity;
    for (let offset = length - WINDOW - (window & 1); offset >= 0 && least > 0; offset -= 2) {
      const hash = hashAt(view, from + offset);
      const crowd = crowds[hash >>> this.bucketShift] as number;
      if (crowd >= least) continue;
      least = crowd;
      this.hashes[window] = hash;
      this.offsetsInNeedle[window] = offset;
    }
    const bucket = (this.hashes[window] as number) >>> this.bucketShift;
    crowds[bucket] = least + 1;
    this.nextInBucket[window] = this.buckets[bucket] as number;
    this.buckets[bucket] = window;
    return from + (this.offsetsInNeedle[window] as number);
  }
}

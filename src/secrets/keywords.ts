const LOWER = 0x20;
const slotOf = (threeBytes: number): number => Math.imul(threeBytes << 8, 0x9e3779b1) >>> 14;

/**
 * Finds where any of some keywords starts, in any letter case. This is the hottest loop of a scan, so it looks only at
 * every other position: whichever way a keyword lies, its first three bytes or its second three are met.
 */
export class KeywordFinder<T> {
  private readonly marked = new Uint8Array(2 ** 18);
  private readonly bySlot = new Map<number, { keyword: Uint8Array; shift: number; owner: T }[]>();

  /** A keyword has three characters or more. */
  add(word: string, owner: T): void {
    const keyword = Buffer.from(word).map((byte) => byte | LOWER);
    const fourths =
      keyword.length > 3 ? [keyword[3] as number] : Array.from({ length: 96 }, (_, at) => (at + 32) | LOWER);
    for (const shift of [0, 1]) {
      const slots = fourths.map((fourth) => slotOf(Buffer.of(...keyword.subarray(0, 3), fourth).readUIntLE(shift, 3)));
      for (const slot of new Set(slots)) {
        this.marked[slot] = 1;
        this.bySlot.set(slot, [...(this.bySlot.get(slot) ?? []), { keyword, shift, owner }]);
      }
    }
  }

  forEachIn(data: Buffer, visit: (at: number, owner: T) => void): void {
    const view = new DataView(data.buffer, data.byteOffset, data.length);
    for (let at = this.next(view, 0); at >= 0; at = this.next(view, at + 2)) {
      for (const { keyword, shift, owner } of this.bySlot.get(slotOf(view.getInt32(at, true) | 0x202020)) ?? []) {
        let same = 0;
        while (same < keyword.length && ((data[at - shift + same] ?? 0) | LOWER) === keyword[same]) same++;
        if (same === keyword.length) visit(at - shift, owner);
      }
    }
  }

  private next(view: DataView, from: number): number {
    const { marked } = this;
    const last = view.byteLength - 4;
    const markAt = (at: number): number => marked[slotOf(view.getInt32(at, true) | 0x202020)] as number;
    let at = from;
    // Four at a time, since a hit is rare and the branch costs more than a lookup.
    while (at + 6 <= last && (markAt(at) | markAt(at + 2) | markAt(at + 4) | markAt(at + 6)) === 0) at += 8;
    for (; at <= last; at += 2) if (markAt(at) === 1) return at;
    return -1;
  }
}

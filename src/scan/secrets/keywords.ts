import { prefilter } from './prefilter.js';

const LOWER = 0x20;

/** The first three bytes, whatever their letter case. */
const prefixAt = (data: Uint8Array, at: number): number =>
  (data[at] as number) | ((data[at + 1] as number) << 8) | ((data[at + 2] as number) << 16) | 0x202020;

/** Finds where any of some keywords starts, in any letter case. */
export class KeywordFinder<T> {
  private readonly byPrefix = new Map<number, { keyword: Uint8Array; owner: T }[]>();

  add(word: string, owner: T): void {
    if (!/^[!-~]{3}/.test(word)) throw new Error(`the keyword "${word}" does not start with three visible characters`);
    const keyword = Uint8Array.from(Buffer.from(word), (byte) => byte | LOWER);
    const prefix = prefixAt(keyword, 0);
    this.byPrefix.set(prefix, [...(this.byPrefix.get(prefix) ?? []), { keyword, owner }]);
    const window = Buffer.alloc(4, word);
    for (const fourth of word.length > 3 ? [word.charCodeAt(3)] : Array(256).keys()) {
      window[3] = fourth;
      prefilter().addWindow(window);
    }
  }

  forEachIn(data: Buffer, visit: (at: number, owner: T) => void): void {
    for (const start of prefilter().windowsIn(data)) {
      for (const { keyword, owner } of this.byPrefix.get(prefixAt(data, start)) ?? []) {
        if (start + keyword.length > data.length) continue;
        let same = 3;
        while (same < keyword.length && ((data[start + same] as number) | LOWER) === keyword[same]) same++;
        if (same === keyword.length) visit(start, owner);
      }
    }
  }
}

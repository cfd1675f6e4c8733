import type { FileNode } from './file-tree.js';

/** Visits every node of a view, and keeps those for which `keeps` is true. */
export type Lender = (keeps: (node: FileNode) => boolean) => void;

/**
 * The nodes of a view, or their files. In a large view they are made as the list is walked. Those that give a result
 * stay, and are the same objects from then on. So a callback stores no item for which it gives no result.
 * `for…of` makes them all stay, so no walk that every audit takes uses it.
 */
export class NodeList<T> implements Iterable<T> {
  /** `walk` visits each item, and lets go of those whose visit adds nothing to `results`. */
  private constructor(
    readonly length: number,
    private readonly walk: (results: unknown[], visit: (item: T) => void) => void,
  ) {}

  static of<T>(items: T[]): NodeList<T> {
    return new NodeList(items.length, (_, visit) => {
      for (const item of items) visit(item);
    });
  }

  static lent<T>(length: number, lend: Lender, itemsOf: (node: FileNode) => T[]): NodeList<T> {
    return new NodeList(length, (results, visit) =>
      lend((node) => {
        const before = results.length;
        for (const item of itemsOf(node)) visit(item);
        return results.length > before;
      }),
    );
  }

  /** The items may be dropped afterwards, so `visit` keeps none. */
  forEach(visit: (item: T) => void): void {
    this.walk([], visit);
  }

  filter(test: (item: T) => unknown): T[] {
    const kept: T[] = [];
    this.walk(kept, (item) => test(item) && kept.push(item));
    return kept;
  }

  flatMap<Result>(convert: (item: T) => Result | readonly Result[]): Result[] {
    const results: Result[] = [];
    this.walk(results, (item) => {
      const converted = convert(item);
      if (!Array.isArray(converted)) results.push(converted as Result);
      else for (const each of converted) results.push(each);
    });
    return results;
  }

  [Symbol.iterator](): Iterator<T> {
    return this.filter(() => true).values();
  }
}

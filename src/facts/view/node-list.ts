import type { FileNode } from './file-tree.js';

/** Visits every node of a view, and keeps those for which `keeps` is true. */
export type Lender = (keeps: (node: FileNode) => boolean) => void;

/** A stretch of a list. */
interface Part<T> {
  length: number;
  /** Visits each item, and lets go of those whose visit adds nothing to `results`. */
  walk(results: unknown[], visit: (item: T) => void): void;
  /** Only for a part that many images have: what was worked out of it, by the function that was given. */
  remembered?: WeakMap<object, unknown>;
}

/**
 * The nodes of a view, or their files. In a large view they are made as the list is walked. Those that give a result
 * stay, and are the same objects from then on. So a callback stores no item for which it gives no result.
 * `for…of` makes them all stay, so no walk that every audit takes uses it.
 *
 * `having`, `summaries` and `withKeyIn` walk a fleet's common files only once. The function that they get must be the
 * same object each time, serve only one of the three, and depend on nothing but its argument.
 */
export class NodeList<T> implements Iterable<T> {
  readonly length: number;

  private constructor(private readonly parts: Part<T>[]) {
    this.length = parts.reduce((sum, { length }) => sum + length, 0);
  }

  static of<T>(items: T[], isShared = false): NodeList<T> {
    const walk: Part<T>['walk'] = (_, visit) => {
      for (const item of items) visit(item);
    };
    return new NodeList([{ length: items.length, walk, remembered: isShared ? new WeakMap() : undefined }]);
  }

  static lent<T>(length: number, lend: Lender, itemsOf: (node: FileNode) => T[]): NodeList<T> {
    const walk: Part<T>['walk'] = (results, visit) =>
      lend((node) => {
        const before = results.length;
        for (const item of itemsOf(node)) visit(item);
        return results.length > before;
      });
    return new NodeList([{ length, walk }]);
  }

  static joined<T>(lists: NodeList<T>[]): NodeList<T> {
    return new NodeList(lists.flatMap(({ parts }) => parts));
  }

  having(trait: (item: T) => unknown): T[] {
    return this.parts.flatMap((part) => this.workOut(part, trait, (list) => list.filter(trait)));
  }

  /** One result for each stretch of the list. */
  summaries<Summary>(summarise: (stretch: NodeList<T>) => Summary): Summary[] {
    return this.parts.map((part) => this.workOut(part, summarise, summarise));
  }

  withKeyIn(keyOf: (item: T) => string, keys: Set<string>): T[] {
    const mayHaveOne = (part: Part<T>): boolean => {
      if (!part.remembered || keys.size > part.length) return true;
      const own = this.workOut(part, keyOf, (list) => new Set(list.flatMap(keyOf)));
      return [...keys].some((key) => own.has(key));
    };
    return new NodeList(this.parts.filter(mayHaveOne)).filter((item) => keys.has(keyOf(item)));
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

  private walk(results: unknown[], visit: (item: T) => void): void {
    for (const part of this.parts) part.walk(results, visit);
  }

  private workOut<Result>(part: Part<T>, name: object, make: (list: NodeList<T>) => Result): Result {
    const result = (part.remembered?.get(name) as Result | undefined) ?? make(new NodeList([part]));
    part.remembered?.set(name, result);
    return result;
  }
}

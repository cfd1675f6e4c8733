import type { Searches } from './entry.js';
import { NeedleTable } from './needle-table.js';
import { outlineInto } from './outline.js';
import { squeezeInto, squeezeWithPrefixesInto } from './squeeze.js';

/** A way to reduce a text before it is compared. */
export interface Form {
  /** Opens each needle of this form. It is a character that no form keeps. */
  mark: string;
  reduceInto(data: Buffer, target: Buffer): number;
  /** Without it, all data is searched in this form. */
  suits?(data: Buffer): boolean;
}

/** No script opens with `{"name":`, and lock files are most of a repository's history. */
function mayBeScript(data: Buffer): boolean {
  return !data.subarray(0, 4096).includes(0) && !/^\s*\{\s*"[^"\\\n]*"\s*:/.test(data.toString('latin1', 0, 100));
}

export const SQUEEZED: Form = { mark: '', reduceInto: squeezeInto };
/** For a change that is nothing but a string's prefix. */
export const WITH_PREFIXES: Form = { mark: '"', reduceInto: squeezeWithPrefixesInto };
export const OUTLINE: Form = { mark: ';', reduceInto: outlineInto, suits: mayBeScript };

/** An outline may spell a number at greater length than its source. */
const roomFor = (data: Buffer): number => 2 * data.length + 8;

/** Text as needles hold it: one character for each byte that counts. */
export function squeeze(text: string): string {
  return reduce(text, SQUEEZED);
}

export function reduce(text: string, form: Form): string {
  const bytes = Buffer.from(text);
  const target = Buffer.allocUnsafe(roomFor(bytes));
  return target.toString('latin1', 0, form.reduceInto(bytes, target));
}

const formOf = (needle: string): Form =>
  [WITH_PREFIXES, OUTLINE].find(({ mark }) => needle.startsWith(mark)) ?? SQUEEZED;

/** The needles of one form, each of them once, and for each the searches that have it. */
class FormTable {
  private readonly table: NeedleTable;
  /** For each needle its first owner. An owner is a search, with the needle's position in it. */
  private readonly firstOwners: Int32Array;
  private readonly nextOwners: Int32Array;
  private readonly sets: Uint32Array;
  private readonly indexes: Uint32Array;

  constructor(
    readonly form: Form,
    sets: Searches['needleSets'],
  ) {
    const positions = new Map<string, number>();
    const [first, next, setOf, indexOf]: [number[], number[], number[], number[]] = [[], [], [], []];
    for (const [set, { needles }] of sets.entries()) {
      for (const [index, needle] of needles.entries()) {
        if (formOf(needle) !== form) continue;
        const position = positions.get(needle) ?? positions.size;
        positions.set(needle, position);
        first[position] = next.push(first[position] ?? -1) - 1;
        setOf.push(set);
        indexOf.push(index);
      }
    }
    this.table = new NeedleTable(Array.from(positions.keys(), (needle) => needle.slice(form.mark.length)));
    this.firstOwners = Int32Array.from(first);
    this.nextOwners = Int32Array.from(next);
    this.sets = Uint32Array.from(setOf);
    this.indexes = Uint32Array.from(indexOf);
  }

  get isEmpty(): boolean {
    return this.sets.length === 0;
  }

  forEachOwnerIn(reduced: Buffer, visit: (set: number, index: number) => void): void {
    for (const needle of this.table.needlesIn(reduced)) {
      for (let owner = this.firstOwners[needle] as number; owner >= 0; owner = this.nextOwners[owner] as number)
        visit(this.sets[owner] as number, this.indexes[owner] as number);
    }
  }
}

/** Finds any number of needles, with one pass for each form that they have. */
export class NeedleMatcher {
  private readonly keys: string[];
  private readonly tables: FormTable[];
  private scratch = Buffer.alloc(0);

  constructor(sets: Searches['needleSets']) {
    this.keys = sets.map(({ key }) => key);
    const tables = [SQUEEZED, WITH_PREFIXES, OUTLINE].map((form) => new FormTable(form, sets));
    this.tables = tables.filter(({ isEmpty }) => !isEmpty);
  }

  /** Adds the index of each needle in `data` to its set in `found`. */
  search(data: Buffer, found: Map<string, Set<number>>): void {
    for (const table of this.tables) {
      const { suits, reduceInto } = table.form;
      if (suits?.(data) === false) continue;
      if (this.scratch.length < roomFor(data)) this.scratch = Buffer.allocUnsafe(roomFor(data));
      table.forEachOwnerIn(this.scratch.subarray(0, reduceInto(data, this.scratch)), (set, index) => {
        const key = this.keys[set] as string;
        found.set(key, (found.get(key) ?? new Set<number>()).add(index));
      });
    }
  }
}

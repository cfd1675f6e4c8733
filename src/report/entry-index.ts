import type { Draft } from '../checks/draft.js';
import type { AllowEntry } from '../task/policy.js';
import { readingsOf } from '../util/glob.js';
import { groupBy } from '../util/text.js';

export type AllowCandidate = Pick<Draft, 'path' | 'name' | 'sha256' | 'aliases'> & {
  check?: string;
  fingerprint: string;
};

/** Whatever may stand for other text within one name. */
const NOT_LITERAL = /(?:[@?*+!]?\(|\[).*[)\]]|\\.?|[*?]/gs;
const [WHOLE, PART] = ['=', '~'];
/** More of a literal part tells little more, and each length costs a pass over every path. */
const LONGEST_PART = 12;

/** Keys that whatever these patterns of names match has too: a whole name, or a part of one. */
function keysOfNames(patterns: string[]): string[] {
  return patterns.flatMap((pattern) => {
    const pieces = pattern.normalize().split(NOT_LITERAL);
    if (pieces.length === 1) return pattern ? WHOLE + pieces[0] : [];
    return pieces
      .filter(Boolean)
      .flatMap((piece) => [PART + piece.slice(0, LONGEST_PART), PART + piece.slice(-LONGEST_PART)]);
  });
}

function keysOfGlob(glob: string): string[] {
  if (/(^|\/)\.\.?(\/|$)|\/\//.test(glob)) return [];
  const isPlain = glob.search(NOT_LITERAL) < 0 && !glob.endsWith('/');
  return [...(isPlain ? [WHOLE + glob.normalize()] : []), ...keysOfNames(glob.split('/'))];
}

/** For each way to read the entry, as `{a,b}` gives several. */
function keysOfEntry({ fingerprint, sha256, path, name }: AllowEntry): string[][] {
  const common = [...[fingerprint ?? [], sha256 ?? []].flat(), ...keysOfNames([name ?? ''])];
  return path ? readingsOf(path).map((glob) => [...common, ...keysOfGlob(glob)]) : [common];
}

/** Files each entry under its rarest key, so that a finding is compared with few of them. */
export class EntryIndex {
  private readonly byKey: Map<string, { at: number }[]>;
  private readonly partLengths: number[];

  constructor(private readonly entries: AllowEntry[]) {
    const readings = entries.flatMap((entry, at) => keysOfEntry(entry).map((keys) => ({ at, keys })));
    const counts = new Map<string, number>();
    for (const { keys } of readings) for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    const rarer = (a: string, b: string): string => ((counts.get(b) ?? 0) < (counts.get(a) ?? Infinity) ? b : a);
    this.byKey = groupBy(
      readings.map(({ at, keys }) => ({ at, key: keys.reduce(rarer, '') })),
      ({ key }) => key,
    );
    this.partLengths = [
      ...new Set([...this.byKey.keys()].flatMap((key) => (key.startsWith(PART) ? key.length - 1 : []))),
    ];
  }

  /** In their order. It has each entry that matches, and some that do not. */
  near({ fingerprint, sha256 = '', path, aliases = [], name = '' }: AllowCandidate): AllowEntry[] {
    const positions = new Set<number>();
    const add = (key: string): void => {
      for (const { at } of this.byKey.get(key) ?? []) positions.add(at);
    };
    for (const key of ['', fingerprint, sha256]) add(key);
    for (const text of [path ?? '', ...aliases, name].map((each) => each.normalize())) {
      for (const whole of [text, ...text.split('/')]) add(WHOLE + whole);
      for (const length of this.partLengths)
        for (let at = 0; at + length <= text.length; at++) add(PART + text.slice(at, at + length));
    }
    return [...positions].sort((a, b) => a - b).map((at) => this.entries[at] as AllowEntry);
  }
}

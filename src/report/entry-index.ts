import type { Draft } from '../model/draft.js';
import type { AllowEntry } from '../model/report.js';
import { groupBy } from '../model/text.js';

export type AllowCandidate = Pick<Draft, 'path' | 'name' | 'sha256' | 'aliases'> & {
  check?: string;
  fingerprint: string;
};

/** Whatever may stand for other text. Brackets go with all between them, since a choice may span folders. */
const NOT_LITERAL = /(?:[@?*+!]?\(|[{[]).*[)}\]]|\\.?|[*?]/gs;
const [WHOLE, START, END] = ['=', '^', '$'];

/** Keys that whatever a pattern matches has too: the whole of it, or the start or end of one of its `parts`. */
function keysOfPattern(pattern: string, partsOf: (text: string) => string[]): string[] {
  const outline = pattern.normalize().replace(NOT_LITERAL, '*');
  if (/(^|\/)\.\.?(\/|$)|\/\//.test(outline)) return [];
  const keys = partsOf(outline).flatMap((part) => {
    const pieces = part.split('*');
    return pieces.length === 1 ? WHOLE + part : [START + pieces[0], END + pieces.at(-1)];
  });
  return [...(/\*|\/$/.test(outline) ? [] : [WHOLE + outline]), ...keys].filter((key) => key.length > 1);
}

const namesIn = (path: string): string[] => path.split('/');

function keysOfEntry({ fingerprint, sha256, path, name }: AllowEntry): string[] {
  return [
    ...[fingerprint ?? [], sha256 ?? []].flat(),
    ...keysOfPattern(path ?? '', namesIn),
    ...keysOfPattern(name ?? '', (text) => [text]),
  ];
}

/** Files each entry under its rarest key, so that a finding is compared with few of them. */
export class EntryIndex {
  private readonly byKey: Map<string, { at: number }[]>;
  /** Those of the keys that are a start or an end. */
  private readonly lengths: number[];

  constructor(private readonly entries: AllowEntry[]) {
    const keys = entries.map(keysOfEntry);
    const counts = new Map<string, number>();
    for (const key of keys.flat()) counts.set(key, (counts.get(key) ?? 0) + 1);
    const rarer = (a: string, b: string): string => ((counts.get(b) ?? 0) < (counts.get(a) ?? Infinity) ? b : a);
    this.byKey = groupBy(
      keys.map((own, at) => ({ at, key: own.reduce(rarer, '') })),
      ({ key }) => key,
    );
    const partial = [...this.byKey.keys()].filter((key) => key.startsWith(START) || key.startsWith(END));
    this.lengths = [...new Set(partial.map((key) => key.length - 1))];
  }

  /** In their order. It has each entry that matches, and some that do not. */
  near({ fingerprint, sha256 = '', path, aliases = [], name }: AllowCandidate): AllowEntry[] {
    const paths = [path ?? [], aliases].flat();
    const texts = [...paths, ...paths.flatMap(namesIn), name ?? ''].map((text) => text.normalize());
    const keys = texts.flatMap((text) => [
      WHOLE + text,
      ...this.lengths.flatMap((length) => [START + text.slice(0, length), END + text.slice(-length)]),
    ]);
    return [...new Set(['', fingerprint, sha256, ...keys])]
      .flatMap((key) => this.byKey.get(key) ?? [])
      .sort((a, b) => a.at - b.at)
      .map(({ at }) => this.entries[at] as AllowEntry);
  }
}

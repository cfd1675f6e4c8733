import { createHash } from 'node:crypto';

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  // `toLocaleString` would load locale data, which takes 40 ms of each run.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : nouns}`;
}

export function sizeText(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export function durationText(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 120_000) return `${Number((milliseconds / 1000).toFixed(1))}s`;
  if (milliseconds % 3_600_000 === 0 && milliseconds < 48 * 3_600_000) return `${milliseconds / 3_600_000}h`;
  if (milliseconds < 48 * 3_600_000) return `${Math.round(milliseconds / 60_000)}m`;
  return `${Math.round(milliseconds / 86_400_000)} days`;
}

/** A word that the cut would split goes whole: it may be a password that a later image tells. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/(?<=\s)\S{1,64}$|[\ud800-\udbff]$/, '')}…` : text;
}

/** The first few items, and how many more there are. */
export function someOf(items: string[], most = 3): string {
  const more = items.length > most ? ` and ${items.length - most} more` : '';
  return items.slice(0, most).join(', ') + more;
}

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** As `NAME=value`. */
export const assignments = (variables: Record<string, string> = {}): string[] =>
  Object.entries(variables).map((pair) => pair.join('='));

/** Runs a command with bash where there is one, which is then its `$0`. */
export function inBash(command: string): string[] {
  return ['/bin/sh', '-c', 'exec "$(command -v bash || echo /bin/sh)" -c "$0"', command];
}

/** Orders the same in every locale. */
function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function sortedBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return Array.from(items, (item) => ({ item, key: key(item) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ item }) => item);
}

export function groupBy<T, Key = string>(items: Iterable<T>, key: (item: T) => Key): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const name = key(item);
    const group = groups.get(name);
    if (group) group.push(item);
    else groups.set(name, [item]);
  }
  return groups;
}

/** The first item of each key. */
export function uniqueBy<T>(items: Iterable<T>, key: (item: T) => string): T[] {
  return Array.from(groupBy(items, key).values(), ([first]) => first);
}

/** A short, stable digest of any JSON value. */
export function digestOf(value: unknown, length = 32): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, length);
}

/** `data/groundTruth_2.csv` gives ` data ground truth 2 csv `. */
export const spacedWords = (name: string): string =>
  ` ${name.replace(/(?<=[a-z])(?=[A-Z])|(?<=[a-z])(?=\d)|[^A-Za-z\d]+/g, ' ').toLowerCase()} `;

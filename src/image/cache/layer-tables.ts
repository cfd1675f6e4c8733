import { type Content, type Entry, valueKeysIn, withMembers } from '../../scan/entry.js';
import { EntryTable } from '../../scan/entry-table.js';
import type { Cache } from './cache.js';

interface StoredTable {
  entries: EntryTable;
  /** The keys of the searches whose results, empty ones too, are in the entries. */
  searches: string[];
}

const ENTRIES_PER_LINE = 500;
const MOST_SEARCHES = 5000;

function* contentsOf(entries: Entry[]): Generator<Content> {
  for (const { path, size, content } of entries) {
    if (content?.members) for (const member of withMembers({ path, size, content })) yield member.content;
    else if (content) yield content;
  }
}

/** A layer's table, which may lack some of the `searches`. */
export async function readTable(cache: Cache, diffId: string, searches: string[]): Promise<StoredTable | undefined> {
  const entries = new EntryTable();
  let done: string[] | undefined;
  let misleads = false;
  const isWhole = await cache.readEach(['layer', diffId], (line) => {
    if (!done) {
      done = line as string[];
      return;
    }
    for (const entry of line as Entry[]) entries.push(entry);
    // A known value takes the place of any rule that matches it, so a table with one misleads a run that does not know it.
    for (const content of contentsOf(line as Entry[]))
      misleads ||= content.found !== undefined && valueKeysIn(content).some((key) => !searches.includes(key));
  });
  return isWhole && done && !misleads ? { searches: done, entries } : undefined;
}

/** Keeps the searches of the `older` table too, so that runs with different searches do not evict each other. */
export async function writeTable(
  cache: Cache,
  diffId: string,
  { entries, searches }: StoredTable,
  older?: StoredTable,
): Promise<void> {
  const kept = older && older.searches.length + searches.length <= MOST_SEARCHES ? older : undefined;
  function* lines(): Generator<unknown> {
    yield [...new Set([...searches, ...(kept?.searches ?? [])])];
    for (let at = 0; at < entries.length; at += ENTRIES_PER_LINE) {
      const line = entries.slice(at, at + ENTRIES_PER_LINE);
      const before = contentsOf(kept?.entries.slice(at, at + ENTRIES_PER_LINE) ?? []);
      for (const content of kept ? contentsOf(line) : []) {
        const found = before.next().value?.found;
        if (found) content.found = { ...found, ...content.found };
      }
      yield line;
    }
  }
  await cache.write(['layer', diffId], lines());
}

/** Reads many trees on the threads. The versions of a folder share most entries, so little comes back. */

import type { Threads } from '../../scan/pool.js';
import { sideBySide } from '../../scan/scan-batches.js';
import { RecentMap } from '../../util/recent.js';
import { oncePer } from '../../util/shared.js';
import { groupBy } from '../../util/text.js';
import { parseTree, type TreeEntry } from './format/objects.js';
import type { Pack } from './format/pack.js';

export interface PackedTree {
  id: string;
  pack: Pack;
  offset: number;
}

interface Merged {
  entries: TreeEntry[];
  /** The ids of the trees that the thread could not read. */
  unread: string[];
  trees: number;
}

/** One job has the trees in so many bytes of a pack. The tasks of one image then ask for mostly the same jobs. */
const STRETCH = 128 * 1024;
const MOST_KEPT_ENTRIES = 200_000;

/** By the offsets of a job. */
const mergedIn = oncePer(
  (_: Pack) => new RecentMap<string, Merged>(MOST_KEPT_ENTRIES, ({ entries, trees }) => entries.length + trees),
);

async function merge(pack: Pack, trees: PackedTree[], { pool, signal }: Threads): Promise<Merged> {
  const offsets = trees.map(({ offset }) => offset);
  const key = offsets.join();
  const known = mergedIn(pack).get(key);
  if (known) return known;
  const result = await pool.run('mergeTrees', { pack: pack.ref, offsets }, signal).catch(() => signal.throwIfAborted());
  // A thread's failure must not pass for damage of the repository, which would be cached.
  if (!result) return { entries: [], unread: trees.map(({ id }) => id), trees: trees.length };
  const { entries, unread } = result;
  const merged = {
    entries: parseTree(Buffer.from(entries, 'latin1'), pack.idBytes),
    unread: unread.map((at) => (trees[at] as PackedTree).id),
    trees: trees.length,
  };
  mergedIn(pack).set(key, merged);
  return merged;
}

/** Visits their entries in any order, some more than once. Returns the ids of the trees that it could not read. */
export async function visitPackedTrees(
  trees: PackedTree[],
  threads: Threads,
  visit: (entry: TreeEntry) => void,
): Promise<string[]> {
  const unread = new Set<string>();
  for (const [pack, own] of groupBy(trees, (tree) => tree.pack)) {
    own.sort((a, b) => a.offset - b.offset);
    const stretches = groupBy(own, ({ offset }) => Math.floor(offset / STRETCH));
    await sideBySide(stretches.values(), threads, async (some) => {
      const merged = await merge(pack, some, threads);
      merged.entries.forEach(visit);
      for (const id of merged.unread) unread.add(id);
    });
  }
  // The threads finish in any order.
  return trees.flatMap(({ id }) => (unread.has(id) ? id : []));
}

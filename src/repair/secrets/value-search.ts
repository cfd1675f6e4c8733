/** Searches a whole image for some values: no rule knows a password once the URL or the flag around it is gone. */
import type { Repositories } from '../../facts/git/repositories.js';
import type { ObjectStore } from '../../facts/git/store.js';
import type { Bytes } from '../../scan/bytes.js';
import { type Content, type Entry, type Searches, VALUE_KEY, valueKeysIn, withMembers } from '../../scan/entry.js';
import { Inflow } from '../../scan/inflow.js';
import { scanPacked } from '../../scan/pack-batches.js';
import type { ScanPool, Threads } from '../../scan/pool.js';
import { scanBlobs } from '../../scan/scan-batches.js';
import { scanTar } from '../../scan/scan-tar.js';

/** A place that has a value. */
export type Hit = { value: string } & (
  | { kind: 'content' | 'header'; layer: number; entry: Entry }
  | { kind: 'object'; store: ObjectStore; id: string }
);

export interface SearchedImage {
  tars: Map<number, Bytes>;
  repositories(): Promise<Repositories>;
  openPool(searches: Searches): ScanPool;
  signal: AbortSignal;
}

const keysIn = (content: Content): string[] =>
  [...withMembers({ path: '', size: 0, content })].flatMap((member) => valueKeysIn(member.content));

/** Commits and trees too, since a message or a name may have it. */
async function scanObjects(
  store: ObjectStore,
  threads: Threads,
  pace: () => unknown,
  visit: (object: { id: string }, content: Content) => void,
): Promise<void> {
  async function* inflated(ids: Iterable<string>): AsyncGenerator<{ id: string; data: Buffer }> {
    for (const id of ids) {
      const data = store.read(id)?.data;
      if (data) yield { id, data };
      await pace();
    }
  }
  await scanBlobs(inflated(store.loose.keys()), threads, visit);
  for (const { opened } of store.packs) {
    const others: string[] = [];
    async function* blobs(): AsyncGenerator<{ id: string; offset: number; isPublic: boolean; needsSha256: boolean }> {
      for (const { type, id, offset } of opened.pack.objects()) {
        if (type === 'blob') yield { id: id(), offset, isPublic: false, needsSha256: false };
        else others.push(id());
        await pace();
      }
    }
    const unread = await scanPacked(opened.pack.ref, blobs(), threads, visit);
    await scanBlobs(inflated([...others, ...unread.map(({ id }) => id)]), threads, visit);
  }
}

/** Nothing of this search is cached or shared, since the values are this image's alone. */
export async function searchFor(values: string[], image: SearchedImage): Promise<Hit[]> {
  if (values.length === 0) return [];
  const byKey = new Map(values.map((value, at) => [`${VALUE_KEY}${at}`, value]));
  const valuesOf = (keys: string[]): string[] => [...new Set(keys)].flatMap((key) => byKey.get(key) ?? []);
  const pool = image.openPool({ values: Array.from(byKey, ([key, value]) => ({ key, value })), needleSets: [] });
  const threads = { pool, signal: image.signal };
  const hits: Hit[] = [];
  try {
    for (const [layer, tar] of image.tars) {
      const { entries, coverage } = await scanTar(Inflow.of(tar), { ...threads, needsEnd: false });
      if (coverage !== 'read')
        throw new Error(`layer ${layer} could not be searched for the secrets: ${coverage.detail}`);
      for (let row = 0; row < entries.length; row++) {
        if (entries.isPlainFile(row)) continue;
        const entry = entries.at(row);
        for (const value of valuesOf(entry.content ? keysIn(entry.content) : []))
          hits.push({ value, kind: 'content', layer, entry });
        for (const value of valuesOf(entry.nameSecrets?.map(({ rule }) => rule) ?? []))
          hits.push({ value, kind: 'header', layer, entry });
      }
    }
    const { graph } = await image.repositories();
    for (const store of graph.stores) {
      await scanObjects(store, threads, graph.pace, ({ id }, content) => {
        for (const value of valuesOf(keysIn(content))) hits.push({ value, kind: 'object', store, id });
      });
    }
  } finally {
    await pool.close();
  }
  return hits;
}

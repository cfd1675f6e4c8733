import { Bytes } from './bytes.js';
import type { Content } from './entry.js';
import type { ScanInput, ScanResult } from './jobs.js';
import { LARGE_FILE, searchInParts } from './large-file.js';
import type { Threads } from './pool.js';

/** What one thread scans in one go. */
export interface Batch {
  source: Bytes;
  inputs: ScanInput[];
  /** Gets the result of the input at that position. */
  store(result: ScanResult, at: number): void;
}

export const BATCH_BYTES = 4 * 1024 * 1024;

/**
 * Works on some items while the next are made. No more are under way than there are threads, so one large layer does
 * not keep others waiting. Once this settles, none is under way.
 */
export async function sideBySide<T>(
  items: AsyncIterable<T> | Iterable<T>,
  { pool }: Threads,
  workOn: (item: T) => Promise<void>,
): Promise<void> {
  const running = new Set<Promise<void>>();
  const failures: unknown[] = [];
  try {
    for await (const item of items) {
      const work: Promise<void> = workOn(item)
        .catch((error) => void failures.push(error))
        .finally(() => running.delete(work));
      running.add(work);
      if (running.size > pool.size) await Promise.race(running);
      if (failures.length > 0) break;
    }
  } finally {
    await Promise.all(running);
  }
  if (failures.length > 0) throw failures[0];
}

/** Once this settles, no thread touches the batches' bytes, and all results so far are stored. */
export function scanBatches(batches: AsyncIterable<Batch>, threads: Threads): Promise<void> {
  const { pool, signal } = threads;
  return sideBySide(batches, threads, async ({ source, inputs, store }) => {
    for (const input of pool.size > 1 ? inputs : []) {
      const { range, isPublic = false } = input;
      if (range && range[1] > LARGE_FILE)
        input.searched = await searchInParts(source.slice(...range), isPublic, threads);
    }
    (await pool.run('scan', { source: source.ref, inputs }, signal)).forEach(store);
    for (const { range } of inputs) pool.scanned.bytes += range?.[1] ?? 0;
  });
}

/** Scans blobs that are in memory, such as git's loose ones. */
export function scanBlobs<Blob extends { data: Buffer; path?: string; isPublic?: boolean }>(
  blobs: AsyncIterable<Blob> | Blob[],
  threads: Threads,
  store: (blob: Blob, content: Content) => void,
): Promise<void> {
  // The threads share this memory, and it is used again, since making and freeing it takes longer than filling it.
  const free: Uint8Array[] = [];
  const memoryFor = (size: number): Uint8Array => {
    const used = free.pop();
    return used && used.length >= size
      ? used
      : new Uint8Array(new SharedArrayBuffer(size + Math.min(size, BATCH_BYTES)));
  };
  const batchOf = (some: Blob[]): Batch => {
    let end = 0;
    const inputs = some.map(({ data, path = '', isPublic }): ScanInput => {
      end += data.length;
      return { path, isPublic, range: [end - data.length, data.length] };
    });
    const memory = memoryFor(end);
    for (const [at, { data }] of some.entries()) memory.set(data, inputs[at]?.range?.[0]);
    const storeAt: Batch['store'] = ({ content }, at) => {
      if (at === 0) free.push(memory);
      store(some[at] as Blob, content as Content);
    };
    return { source: Bytes.of(memory), inputs, store: storeAt };
  };
  async function* batches(): AsyncGenerator<Batch> {
    const waiting: Blob[] = [];
    let size = 0;
    for await (const blob of blobs) {
      waiting.push(blob);
      size += blob.data.length;
      if (size < BATCH_BYTES) continue;
      yield batchOf(waiting.splice(0));
      size = 0;
    }
    if (waiting.length > 0) yield batchOf(waiting);
  }
  return scanBatches(batches(), threads);
}

/** Shares the objects of one git pack among the threads, which inflate them themselves. */
import type { Content } from './entry.js';
import type { PackedBlob, PackRef } from './pack-jobs.js';
import type { Threads } from './pool.js';
import { sideBySide } from './scan-batches.js';

/** A pack keeps the versions of a file together, so a thread finds most bases among the blobs that it has just read. */
const BLOBS_PER_SCAN = 128;

export interface BlobToScan extends Omit<PackedBlob, 'knownId'> {
  /** An earlier scan of what is said to be the same blob. It is used once the thread has confirmed that. */
  known?: Content;
}

async function* batchesOf<T>(items: AsyncIterable<T>, size: number): AsyncGenerator<T[]> {
  const waiting: T[] = [];
  for await (const item of items) {
    waiting.push(item);
    if (waiting.length === size) yield waiting.splice(0);
  }
  if (waiting.length > 0) yield waiting;
}

/** Returns the blobs that the threads could not read, in the pack's order. */
export async function scanPacked<Blob extends BlobToScan>(
  pack: PackRef,
  blobs: AsyncIterable<Blob>,
  threads: Threads,
  store: (blob: Blob, content: Content) => void,
): Promise<Blob[]> {
  const { pool, signal } = threads;
  const unread: Blob[] = [];
  await sideBySide(batchesOf(blobs, BLOBS_PER_SCAN), threads, async (batch) => {
    const plain = batch.map(({ offset, isPublic, needsSha256, known }) => ({
      offset,
      isPublic,
      needsSha256,
      knownId: known?.blobId,
    }));
    const results = await pool.run('scanPacked', { pack, blobs: plain }, signal);
    for (const [at, blob] of batch.entries()) {
      const result = results[at];
      const content = result && (result.content ?? blob.known);
      if (content) store(blob, content);
      else unread.push(blob);
      pool.scanned.bytes += result?.size ?? 0;
    }
  });
  return unread.sort((a, b) => a.offset - b.offset);
}

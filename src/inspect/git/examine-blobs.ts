import type { ScanPool } from '../../content/pool.js';
import type { ExamineItem } from '../../content/worker.js';
import type { Content } from '../../model/entry.js';

export interface StoredBlob {
  id: string;
  data: Buffer;
}

interface Examined {
  id: string;
  content: Content;
}

export interface Threads {
  pool: ScanPool;
  signal: AbortSignal;
}

const BATCH_BYTES = 4 * 1024 * 1024;

async function examineBatch(batch: StoredBlob[], { pool, signal }: Threads): Promise<Examined[]> {
  const items: ExamineItem[] = [];
  let offset = 0;
  for (const { data } of batch) {
    items.push({ path: '', range: [offset, data.length] });
    offset += data.length;
  }
  const memory = Buffer.concat(batch.map(({ data }) => data));
  const results = await pool.run('examine', { tar: { memory }, items }, signal);
  return batch.map(({ id }, at) => ({ id, content: results[at]?.content as Content }));
}

/** Examines blobs as files are examined, on the worker threads, while the next ones are inflated. */
export async function* examineBlobs(blobs: AsyncIterable<StoredBlob>, threads: Threads): AsyncGenerator<Examined> {
  const running: Promise<Examined[]>[] = [];
  let batch: StoredBlob[] = [];
  let size = 0;
  const send = (): void => {
    const work = examineBatch(batch, threads);
    // It is awaited in its turn, and a failure before that must not count as unhandled.
    work.catch(() => {});
    running.push(work);
    [batch, size] = [[], 0];
  };
  let failure: { error: unknown } | undefined;
  try {
    for await (const blob of blobs) {
      batch.push(blob);
      size += blob.data.length;
      if (size >= BATCH_BYTES) send();
      if (running.length > threads.pool.size) yield* await (running.shift() as Promise<Examined[]>);
    }
  } catch (error) {
    failure = { error };
  }
  // What was read before any damage still counts.
  if (batch.length > 0) send();
  for (const work of running) yield* await work;
  if (failure) throw failure.error;
}

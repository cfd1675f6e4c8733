import type { Bytes } from './bytes.js';
import { joinFinds } from './finds.js';
import type { Threads } from './pool.js';
import { PIECE, type Searched } from './scanner.js';

const PART = 4 * PIECE;
/** A file of this size would keep one thread busy while the others wait. */
export const LARGE_FILE = 2 * PART;

/** Hashes and searches one file on all threads. Once this settles, none of them touches its bytes. */
export async function searchInParts(bytes: Bytes, isPublic: boolean, { pool, signal }: Threads): Promise<Searched> {
  const source = bytes.ref;
  const starts = Array.from({ length: Math.ceil(bytes.size / PART) }, (_, at) => at * PART);
  const digests = { sha256: '', blobId: '' };
  const parts: Searched['finds'][] = [];
  // A digest cannot be split, so those go first.
  const steps = [
    ...(['sha256', 'blobId'] as const).map((name) => async () => {
      digests[name] = await pool.run('digest', { source, name }, signal);
    }),
    ...starts.map((start, at) => async () => {
      parts[at] = await pool.run('search', { source, start, end: start + PART, isPublic }, signal);
    }),
  ];
  // One step at a time for each thread, so that other layers get their turns.
  const takeSteps = async (): Promise<void> => {
    for (let step = steps.shift(); step; step = steps.shift()) await step();
  };
  for (const result of await Promise.allSettled(Array.from({ length: pool.size }, takeSteps)))
    if (result.status === 'rejected') throw result.reason;
  return { ...digests, finds: joinFinds(parts) };
}

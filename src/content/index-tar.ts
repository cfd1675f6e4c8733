import type { Entry } from '../model/entry.js';
import { LimitError, messageOf } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { absolute } from '../model/paths.js';
import { plural } from '../model/text.js';
import { pacer } from '../model/time.js';
import { AFTER_THE_END, readTar, type TarEntry } from './archives/tar.js';
import type { Bytes } from './bytes.js';
import type { ScanPool } from './pool.js';

export interface TarIndex {
  entries: Entry[];
  /** Why the entries are not all there. */
  problem?: string;
}

export interface IndexOptions {
  pool: ScanPool;
  signal: AbortSignal;
  needsEnd: boolean;
  /** The absolute path of a name in the tar. */
  pathOf?: (name: string) => string;
}

const BATCH_BYTES = 8 * 1024 * 1024;
const BATCH_ENTRIES = 2000;

/**
 * No engine unpacks what follows a layer's end, but it ships. As a whiteout's content, it counts as only in that
 * layer.
 */
function* withWhatFollows(tar: Bytes, needsEnd: boolean): Generator<TarEntry> {
  const offset = yield* readTar(tar, needsEnd);
  const size = tar.size - offset;
  if (size > 0) yield { name: `.wh.${AFTER_THE_END}`, link: '', type: 'file', mode: 0, uid: 0, gid: 0, size, offset };
}

async function listEntries(tar: Bytes, { signal, needsEnd, pathOf = absolute }: IndexOptions): Promise<TarIndex> {
  const entries: Entry[] = [];
  const pace = pacer(signal);
  try {
    for (const { name, link, type, mode, uid, gid, size, offset } of withWhatFollows(tar, needsEnd)) {
      if (entries.length === LIMITS.layerEntries)
        throw new LimitError(`more than ${plural(entries.length, 'entry', 'entries')}`);
      if (name.length > LIMITS.pathBytes) throw new LimitError(`a path is longer than ${LIMITS.pathBytes} bytes`);
      const entry: Entry = { path: pathOf(name), type, mode, uid, gid, size, offset, content: undefined };
      if (type === 'symlink' || type === 'hardlink') entry.link = type === 'symlink' ? link : pathOf(link);
      if (entries.push(entry) % 256 === 0) await pace();
    }
  } catch (error) {
    signal.throwIfAborted();
    // Past the limit on entries the refusal has to be quick, so none of them is examined.
    return { entries: entries.length === LIMITS.layerEntries ? [] : entries, problem: messageOf(error) };
  }
  return { entries };
}

function* batchesOf(entries: Entry[]): Generator<Entry[]> {
  let start = 0;
  let bytes = 0;
  for (const [at, entry] of entries.entries()) {
    bytes += entry.size;
    if (bytes < BATCH_BYTES && at - start < BATCH_ENTRIES && at < entries.length - 1) continue;
    yield entries.slice(start, at + 1);
    [start, bytes] = [at + 1, 0];
  }
}

/** Lists a tar and examines each file in it, spread over the pool's threads. */
export async function indexTar(tar: Bytes, options: IndexOptions): Promise<TarIndex> {
  const { pool, signal } = options;
  const index = await listEntries(tar, options);
  // An empty folder, the usual case for /tmp, is not worth starting a thread for.
  if (index.entries.length === 1 && index.entries[0]?.type === 'dir' && options.pathOf) return index;
  const batches = batchesOf(index.entries);
  const examineBatches = async (): Promise<void> => {
    for (const batch of batches) {
      const items = batch.map(({ path, link, type, offset, size }) => ({
        path,
        link,
        range: type === 'file' && offset + size <= tar.size ? ([offset, size] as [number, number]) : undefined,
      }));
      const results = await pool.run('examine', { tar: tar.ref, items }, signal);
      results.forEach(({ content, nameSecrets }, at) => {
        const entry = batch[at] as Entry;
        entry.content = content;
        if (nameSecrets.length > 0) entry.nameSecrets = nameSecrets;
      });
    }
  };
  for (const outcome of await Promise.allSettled(Array.from({ length: pool.size }, examineBatches))) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
  return index;
}

import { LimitError, messageOf } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { absolute } from '../util/paths.js';
import { plural } from '../util/text.js';
import { abortable, pacer } from '../util/time.js';
import { AFTER_THE_END, followTar, type TarEntry } from './archives/tar.js';
import { skipFor } from './coverage.js';
import type { Entry } from './entry.js';
import { EntryTable, type FileTable } from './entry-table.js';
import type { Inflow } from './inflow.js';
import type { Threads } from './pool.js';
import { BATCH_BYTES, type Batch, scanBatches } from './scan-batches.js';

interface TarOptions extends Threads {
  /** For a tar with no digest to check. */
  needsEnd: boolean;
  /** Once the signal fires, it throws a `PartialScan`. */
  keepsPartial?: boolean;
  /** The absolute path of a name in the tar. */
  pathOf?: (name: string) => string;
}

/** A scan that was stopped, with the entries that it had by then. */
export class PartialScan extends Error {
  constructor(
    message: string,
    readonly entries: EntryTable,
  ) {
    super(message);
  }
}

const BATCH_ENTRIES = 500;

/** No engine unpacks what follows a layer's end, but it ships. As a whiteout's content, it counts as only in that layer. */
function* withWhatFollows(entries: Generator<TarEntry, number>, tar: Inflow): Generator<TarEntry> {
  const offset = yield* entries;
  const size = tar.bytes.size - offset;
  if (size > 0) yield { name: `.wh.${AFTER_THE_END}`, link: '', type: 'file', mode: 0, uid: 0, gid: 0, size, offset };
}

/** Adds the tar's entries to the table, and pauses each time that it has listed all which have arrived. */
async function* list(
  tar: Inflow,
  table: FileTable,
  attributesOf: Map<number, string>,
  options: TarOptions,
): AsyncGenerator<void> {
  const { signal, needsEnd, pathOf = absolute } = options;
  const { entries } = table;
  const pace = pacer(signal);
  try {
    for await (const round of followTar(tar, needsEnd)) {
      signal.throwIfAborted();
      for (const { name, link, type, mode, uid, gid, size, offset, mtime, attributes } of withWhatFollows(round, tar)) {
        if (entries.length === LIMITS.layerEntries)
          throw new LimitError(`more than ${plural(entries.length, 'entry', 'entries')}`);
        if (name.length > LIMITS.pathBytes) throw new LimitError(`a path is longer than ${LIMITS.pathBytes} bytes`);
        const entry: Entry = { path: pathOf(name), type, mode, uid, gid, size, offset, mtime };
        if (type === 'symlink' || type === 'hardlink') entry.link = type === 'symlink' ? link : pathOf(link);
        if (attributes) attributesOf.set(entries.length, attributes);
        entries.push(entry);
        if (entries.length % 256 === 0) await pace();
      }
      yield;
    }
  } catch (error) {
    signal.throwIfAborted();
    table.coverage = skipFor(error, 'broken-tar');
    // Past the limit on entries the refusal has to be quick, so no more of them are scanned.
    if (entries.length === LIMITS.layerEntries) table.entries = new EntryTable();
  }
}

async function* batchesOf(tar: Inflow, table: FileTable, options: TarOptions): AsyncGenerator<Batch> {
  const { entries } = table;
  const attributesOf = new Map<number, string>();
  const waiting: Entry[] = [];
  let [end, size] = [0, 0];
  const takeBatch = async (): Promise<Batch> => {
    const batch = waiting.splice(0);
    const start = end - batch.length;
    size = 0;
    const last = batch.at(-1) as Entry;
    const source = await abortable(tar.reach(last.offset + last.size), options.signal);
    return {
      source,
      // An entry that is cut short has no content. The table's coverage says so.
      inputs: batch.map(({ path, link, type, offset, size }, at) => ({
        path,
        link,
        attributes: attributesOf.get(start + at),
        range: type === 'file' && offset + size <= source.size ? [offset, size] : undefined,
      })),
      store: ({ content, nameSecrets }, at) => entries.addScan(start + at, content, nameSecrets),
    };
  };
  async function* fullBatches(): AsyncGenerator<Batch> {
    // Past the limit on entries, the table has new and empty ones.
    while (end < table.entries.length) {
      const entry = entries.at(end++);
      waiting.push(entry);
      size += entry.size;
      if (size >= BATCH_BYTES || waiting.length === BATCH_ENTRIES) yield await takeBatch();
    }
  }
  for await (const _ of list(tar, table, attributesOf, options)) yield* fullBatches();
  yield* fullBatches();
  // An empty folder, the usual case for /tmp, is not worth starting a thread for.
  const isEmptyFolder = entries.length === 1 && entries.at(0).type === 'dir' && options.pathOf;
  if (waiting.length > 0 && table.entries === entries && !isEmptyFolder) yield await takeBatch();
}

/** Lists a tar and scans each file in it on the threads, while its bytes still arrive. */
export async function scanTar(tar: Inflow, options: TarOptions): Promise<FileTable> {
  const table: FileTable = { entries: new EntryTable(), coverage: 'read' };
  try {
    await scanBatches(batchesOf(tar, table, options), options);
  } catch (error) {
    if (!options.keepsPartial || !options.signal.aborted) throw error;
    throw new PartialScan(messageOf(options.signal.reason), table.entries);
  }
  await tar.reach();
  if (tar.error) table.coverage = skipFor(tar.error, 'broken-tar');
  return table;
}

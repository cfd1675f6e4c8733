/** What a worker thread does with a git pack. What it cannot read is left to the main thread, which has the index. */

import { Bytes, type BytesRef } from './bytes.js';
import type { Content } from './entry.js';
import { PackReader } from './pack-reader.js';
import { Ring } from './ring.js';
import { digestOf, type Scanner } from './scanner.js';

const CACHE_BYTES = 8 * 1024 * 1024;

export interface PackRef {
  /** No other pack of the process has it. A descriptor's number would not do, since it is used again. */
  key: string;
  source: BytesRef;
  idBytes: number;
}

export interface PackedBlob {
  offset: number;
  isPublic: boolean;
  needsSha256: boolean;
  /** The blob id of a scan that the caller has already, and which serves if these bytes have that id. */
  knownId?: string;
}

interface ScannedBlob {
  /** Missing where the bytes have the `knownId`. */
  content?: Content;
  size: number;
}

interface MergedTrees {
  /** In the form of one tree: each entry that any of them has, once. A character stands for a byte. */
  entries: string;
  /** The positions among the offsets of those that are not in it. */
  unread: number[];
}

export interface PackJobs {
  /** A blob that cannot be read has no result. */
  scanPacked(input: { pack: PackRef; blobs: PackedBlob[] }): Promise<(ScannedBlob | undefined)[]>;
  mergeTrees(input: { pack: PackRef; offsets: number[] }): Promise<MergedTrees>;
}

function unlessUnreadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** An entry is a mode, a space, a name, a zero and an id. Returns whether the tree is nothing but whole entries. */
function addEntries(tree: Buffer, idBytes: number, entries: Set<string>): boolean {
  const text = tree.toString('latin1');
  for (let at = 0; at < text.length; ) {
    const space = text.indexOf(' ', at);
    const zero = text.indexOf('\0', space);
    const end = zero + 1 + idBytes;
    if (space < 0 || zero < 0 || end > text.length) return false;
    // A new string, since a slice would keep the whole tree.
    if (!entries.has(text.slice(at, end))) entries.add(tree.toString('latin1', at, end));
    at = end;
  }
  return true;
}

export function packJobs(scannerFor: (isPublic: boolean) => Scanner): PackJobs {
  const ring = new Ring(2 * CACHE_BYTES);
  // The next job is most often on the same pack, and finds the bases of its deltas in the reader's cache.
  let last: { key: string; reader: PackReader } | undefined;
  const withReader = async <T>(
    { key, source, idBytes }: PackRef,
    use: (reader: PackReader) => T | Promise<T>,
  ): Promise<T> => {
    const reader =
      last?.key === key ? last.reader : new PackReader(new Bytes(source), { idBytes, cacheBytes: CACHE_BYTES, ring });
    // A pack in memory would stay with its reader.
    last = 'memory' in source ? undefined : { key, reader };
    try {
      return await use(reader);
    } finally {
      reader.trimCache();
    }
  };
  const scanUnlessKnown = async (blob: PackedBlob, bytes: Bytes): Promise<Content | undefined> => {
    if (blob.knownId && digestOf(bytes, 'blobId') === blob.knownId) return undefined;
    const scanner = scannerFor(blob.isPublic);
    return blob.needsSha256 ? scanner.scan('', bytes) : scanner.scanWithoutSha256(bytes);
  };
  return {
    scanPacked: ({ pack, blobs }) =>
      withReader(pack, async (reader) => {
        const results: (ScannedBlob | undefined)[] = [];
        for (const blob of blobs) {
          const data = unlessUnreadable(() => reader.readAt(blob.offset).data);
          results.push(data && { content: await scanUnlessKnown(blob, Bytes.of(data)), size: data.length });
        }
        return results;
      }),

    mergeTrees: ({ pack, offsets }) =>
      withReader(pack, (reader) => {
        const entries = new Set<string>();
        const unread = offsets.flatMap((offset, at) => {
          const object = unlessUnreadable(() => reader.readAt(offset));
          return object?.type === 'tree' && addEntries(object.data, pack.idBytes, entries) ? [] : at;
        });
        return { entries: [...entries].join(''), unread };
      }),
  };
}

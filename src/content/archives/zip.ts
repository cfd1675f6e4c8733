import { promisify } from 'node:util';
import yauzl from 'yauzl';
import { decodeName } from '../../model/paths.js';
import type { Bytes } from '../bytes.js';
import type { Compression } from './compression.js';

export interface StoredMember {
  name: string;
  bytes: Bytes;
  compression?: Compression;
  /** Why these bytes cannot be read. */
  problem?: string;
}

const METHODS: Record<number, Compression> = { 8: 'deflate', 12: 'bzip2', 93: 'zstd', 95: 'xz' };

class BytesReader extends yauzl.RandomAccessReader {
  constructor(private readonly bytes: Bytes) {
    super();
  }

  override read(
    buffer: Buffer,
    offset: number,
    length: number,
    position: number,
    done: (error: Error | null, count?: number) => void,
  ): void {
    const count = this.bytes.read(position, length).copy(buffer, offset);
    queueMicrotask(() => done(null, count));
  }
}

function nextEntry(zip: yauzl.ZipFile): Promise<yauzl.Entry | undefined> {
  return new Promise((resolve, reject) => {
    zip.removeAllListeners().on('entry', resolve).on('end', resolve).on('error', reject).readEntry();
  });
}

const END_RECORD = { mark: Buffer.from('PK\x05\x06', 'latin1'), size: 22, longestComment: 65_535 };

/**
 * The zip that ends a file which starts as something else, such as a launcher. Its offsets may count from either
 * start.
 */
export function appendedZip(bytes: Bytes): Bytes | undefined {
  const from = Math.max(0, bytes.size - END_RECORD.size - END_RECORD.longestComment);
  const tail = bytes.read(from);
  const at = tail.lastIndexOf(END_RECORD.mark);
  if (at < 0 || at + END_RECORD.size > tail.length) return undefined;
  if (at + END_RECORD.size + tail.readUInt16LE(at + 20) !== tail.length) return undefined;
  // The 64-bit records before this one have the offsets, and those are taken as they stand.
  if (at >= 20 && tail.toString('latin1', at - 20, at - 16) === 'PK\x06\x07') return bytes;
  const directory = from + at - tail.readUInt32LE(at + 12);
  const start = directory - tail.readUInt32LE(at + 16);
  return start >= 0 && bytes.read(directory, 4).toString('latin1') === 'PK\x01\x02' ? bytes.slice(start) : undefined;
}

export async function* readZip(bytes: Bytes): AsyncGenerator<StoredMember> {
  const open = promisify<BytesReader, number, yauzl.Options, yauzl.ZipFile>(yauzl.fromRandomAccessReader);
  // Names stay bytes: nothing is unpacked, so `..` in one is no reason to refuse it.
  const options = { lazyEntries: true, decodeStrings: false, validateEntrySizes: false };
  const zip = await open(new BytesReader(bytes), bytes.size, options);
  for (let entry = await nextEntry(zip); entry; entry = await nextEntry(zip)) {
    const name = decodeName(entry.fileName as unknown as Buffer);
    if (name.endsWith('/') && entry.uncompressedSize === 0) continue;
    const header = bytes.read(entry.relativeOffsetOfLocalHeader, 30);
    if (header.length < 30 || header.readUInt32LE(0) !== 0x04034b50) throw new Error('a member has no header');
    const start = entry.relativeOffsetOfLocalHeader + 30 + header.readUInt16LE(26) + header.readUInt16LE(28);
    const member: StoredMember = { name, bytes: bytes.slice(start, entry.compressedSize) };
    if (entry.compressedSize > 0) member.compression = METHODS[entry.compressionMethod];
    if (entry.isEncrypted()) member.problem = 'encrypted zip';
    else if (entry.compressionMethod !== 0 && !(entry.compressionMethod in METHODS)) {
      member.problem = `zip compression method ${entry.compressionMethod} is not supported`;
    }
    yield member;
  }
}

import { promisify } from 'node:util';
import yauzl from 'yauzl';
import { decodeName } from '../../util/paths.js';
import type { Bytes } from '../bytes.js';
import type { Skip } from '../coverage.js';
import type { Compression } from './compression.js';

export interface StoredMember {
  name: string;
  bytes: Bytes;
  compression?: Compression;
  /** The CRC-32 of the plain bytes. */
  checksum?: number;
  /** Why these bytes cannot be read. */
  skip?: Skip;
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

const MEMBER_MARK = Buffer.from('PK\x03\x04', 'latin1');
/** The sizes that may follow a member's bytes. */
const LONGEST_DESCRIPTOR = 24;
const END_RECORD = { mark: Buffer.from('PK\x05\x06', 'latin1'), size: 22, longestComment: 65_535 };

const LOCATOR_64 = { mark: 'PK\x06\x07', size: 20, recordSize: 56 };

/** Where the last zip in a file starts and ends. Its offsets may count from its own start or from the file's. */
function findZip(bytes: Bytes): { start: number; end: number } | undefined {
  const from = Math.max(0, bytes.size - END_RECORD.size - END_RECORD.longestComment);
  const tail = bytes.read(from);
  const at = tail.lastIndexOf(END_RECORD.mark);
  if (at < 0 || at + END_RECORD.size > tail.length) return undefined;
  const end = from + at + END_RECORD.size + tail.readUInt16LE(at + 20);
  const locator = at - LOCATOR_64.size;
  if (locator >= 0 && tail.toString('latin1', locator, locator + 4) === LOCATOR_64.mark) {
    const stated = Number(tail.readBigUInt64LE(locator + 8));
    const start = Math.max(0, from + locator - LOCATOR_64.recordSize - stated);
    return bytes.read(start + stated, 4).toString('latin1') === 'PK\x06\x06' ? { start, end } : undefined;
  }
  const directory = from + at - tail.readUInt32LE(at + 12);
  const start = directory - tail.readUInt32LE(at + 16);
  return start >= 0 && bytes.read(directory, 4).toString('latin1') === 'PK\x01\x02' ? { start, end } : undefined;
}

/** The zip at or near the end of a file which starts as something else, such as a launcher. */
export function appendedZip(bytes: Bytes): Bytes | undefined {
  const zip = findZip(bytes);
  return zip && zip.end <= bytes.size ? bytes.slice(zip.start, zip.end - zip.start) : undefined;
}

export async function* readZip(bytes: Bytes): AsyncGenerator<StoredMember> {
  const open = promisify<BytesReader, number, yauzl.Options, yauzl.ZipFile>(yauzl.fromRandomAccessReader);
  // Names stay bytes: nothing is unpacked, so `..` in one is no reason to refuse it.
  const options = { lazyEntries: true, decodeStrings: false, validateEntrySizes: false };
  const zip = await open(new BytesReader(bytes), bytes.size, options);
  const starts = new Set<number>();
  const ends = bytes.read(0, 4).equals(MEMBER_MARK) ? [0] : [];
  for (let entry = await nextEntry(zip); entry; entry = await nextEntry(zip)) {
    const name = decodeName(entry.fileName as unknown as Buffer);
    const header = bytes.read(entry.relativeOffsetOfLocalHeader, 30);
    if (header.length < 30 || header.readUInt32LE(0) !== 0x04034b50) throw new Error('a member has no header');
    const start = entry.relativeOffsetOfLocalHeader + 30 + header.readUInt16LE(26) + header.readUInt16LE(28);
    starts.add(entry.relativeOffsetOfLocalHeader);
    ends.push(start + entry.compressedSize);
    if (name.endsWith('/') && entry.uncompressedSize === 0) continue;
    const member: StoredMember = { name, bytes: bytes.slice(start, entry.compressedSize), checksum: entry.crc32 };
    if (entry.compressedSize > 0) member.compression = METHODS[entry.compressionMethod];
    if (entry.isEncrypted()) member.skip = { why: 'encrypted', detail: 'encrypted zip' };
    else if (entry.compressionMethod !== 0 && !(entry.compressionMethod in METHODS)) {
      const detail = `zip compression method ${entry.compressionMethod} is not supported`;
      member.skip = { why: 'unknown-format', detail };
    }
    yield member;
  }
  for (const end of ends.filter((each) => !starts.has(each))) {
    const next = bytes.read(end, LONGEST_DESCRIPTOR + 4).indexOf(MEMBER_MARK);
    if (next >= 0 && !starts.has(end + next)) throw new Error('it holds a member that its directory does not list');
  }
}

/** For a file that starts as a zip. What stands before and after its last zip are members too. */
export async function* zipMembers(bytes: Bytes): AsyncGenerator<StoredMember> {
  const { start = 0, end = bytes.size } = findZip(bytes) ?? {};
  const after = bytes.slice(end).withoutLeadingZeros();
  if (start > 0) yield { name: '(before the last zip)', bytes: bytes.slice(0, start) };
  if (after.size > 0) yield { name: '(after the zip)', bytes: after };
  yield* readZip(bytes.slice(start, end - start));
}

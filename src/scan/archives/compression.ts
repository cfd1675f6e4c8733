import { Readable } from 'node:stream';
import zlib, { type InflateRaw } from 'node:zlib';
import { Decompress } from 'fzstd';
import xz from 'xz-decompress';
import type { Bytes } from '../bytes.js';
import { throughBzip2 } from './bzip2.js';

export type Compression = 'gzip' | 'zstd' | 'xz' | 'bzip2' | 'deflate';

/** Yields the plain bytes of one stream, and returns how many stored bytes that took. To xz and zstd, other bytes after it are damage. */
type Decoder = (bytes: Bytes) => AsyncGenerator<Uint8Array, number>;

const SMALL_INPUT = 256 * 1024;
const SMALL_OUTPUT = 8 * 1024 * 1024;
const LARGEST_ZSTD_WINDOW_LOG = 27;
// https://www.rfc-editor.org/rfc/rfc1952#section-2.3
const GZIP_HAS = { headerSum: 2, extra: 4, name: 8, comment: 16 };

export function compressionOf(head: Buffer): Compression | undefined {
  const magic = head.toString('hex', 0, 6);
  if (magic.startsWith('1f8b08')) return 'gzip';
  if (magic === 'fd377a585a00') return 'xz';
  if (/^425a683[1-9](3141|1772)/.test(magic)) return 'bzip2';
  // A zstd stream may open with a skippable frame.
  return /^(28b52ffd|5.2a4d18)/.test(magic) ? 'zstd' : undefined;
}

async function* throughDeflate(bytes: Bytes): AsyncGenerator<Uint8Array, number> {
  let whole: { buffer: Buffer; engine: InflateRaw } | undefined;
  try {
    if (bytes.size <= SMALL_INPUT)
      whole = zlib.inflateRawSync(bytes.read(), { maxOutputLength: SMALL_OUTPUT, info: true }) as never;
  } catch {
    // Too large or damaged: the stream below tells which, and gives what can be saved.
  }
  const inflater = whole?.engine ?? zlib.createInflateRaw({ chunkSize: 256 * 1024 });
  if (whole) yield whole.buffer;
  else {
    const input = Readable.from(bytes.chunks(SMALL_INPUT), { objectMode: false });
    try {
      yield* input.on('error', (error) => inflater.destroy(error)).pipe(inflater);
    } finally {
      input.destroy();
    }
  }
  return inflater.bytesWritten;
}

/** Node has it since 20.15. On an earlier one, no checksum is compared. */
export const crc32: typeof zlib.crc32 | undefined = zlib.crc32;

export function gzipHeaderSize(bytes: Bytes): number {
  const flags = bytes.read(3, 1)[0] ?? 0;
  let start = 10;
  if (flags & GZIP_HAS.extra) start += 2 + bytes.read(start, 2).readUInt16LE();
  for (const field of [GZIP_HAS.name, GZIP_HAS.comment])
    if (flags & field) start += bytes.read(start, 65_536).indexOf(0) + 1;
  if (flags & GZIP_HAS.headerSum) start += 2;
  return start;
}

/** Node's own gunzip does not say where its stream ends, and drops output where other bytes follow. */
async function* throughGzip(bytes: Bytes): AsyncGenerator<Uint8Array, number> {
  const start = gzipHeaderSize(bytes);
  const chunks = throughDeflate(bytes.slice(start));
  let sum: number | undefined = 0;
  let next = await chunks.next();
  try {
    for (; !next.done; next = await chunks.next()) {
      sum = crc32?.(next.value, sum);
      yield next.value;
    }
  } finally {
    await chunks.return(0);
  }
  const trailer = bytes.read(start + next.value, 8);
  if (trailer.length < 8) throw new Error('unexpected end of file');
  if (sum !== undefined && sum !== trailer.readUInt32LE()) throw new Error('incorrect data check');
  return start + next.value + 8;
}

async function* throughZstd(bytes: Bytes): AsyncGenerator<Uint8Array, number> {
  const [first, , , , descriptor = 0, window = 0] = bytes.read(0, 6);
  if (first === 0x28 && !(descriptor & 0x20) && 10 + (window >> 3) > LARGEST_ZSTD_WINDOW_LOG)
    throw new Error('its zstd window is larger than 128 MiB');
  const output: Uint8Array[] = [];
  const decoder = new Decompress((chunk) => output.push(chunk));
  try {
    // Four bytes can expand to 128 KiB, so the input goes in by small pieces.
    for (const chunk of bytes.chunks()) {
      for (let at = 0; at < chunk.length; at += 2048) {
        decoder.push(chunk.subarray(at, at + 2048));
        yield* output.splice(0);
      }
    }
    decoder.push(new Uint8Array(0), true);
  } catch (error) {
    yield* output;
    throw error;
  }
  yield* output;
  return bytes.size;
}

async function* throughXz(bytes: Bytes): AsyncGenerator<Uint8Array, number> {
  const input = Readable.toWeb(Readable.from(bytes.chunks(64 * 1024)));
  // The decoder reuses its output buffer.
  for await (const chunk of new xz.XzReadableStream(input as never)) yield Buffer.from(chunk);
  return bytes.size;
}

const DECODERS: Record<Compression, Decoder> = {
  deflate: throughDeflate,
  gzip: throughGzip,
  zstd: throughZstd,
  xz: throughXz,
  bzip2: throughBzip2,
};

/**
 * Yields the plain bytes. Parallel compressors write several streams, one after another, and all are read.
 * Returns the bytes that follow them, less any padding.
 */
export async function* decompress(bytes: Bytes, method: Compression): AsyncGenerator<Uint8Array, Bytes> {
  let rest = bytes;
  do rest = rest.slice(yield* DECODERS[method](rest)).withoutLeadingZeros();
  while (compressionOf(rest.read(0, 8)) === method);
  return rest;
}

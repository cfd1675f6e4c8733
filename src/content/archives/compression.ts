import { Readable } from 'node:stream';
import { createGunzip, createInflateRaw, gunzipSync, inflateRawSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import xz from 'xz-decompress';
import type { Bytes } from '../bytes.js';
import { throughBzip2 } from './bzip2.js';

export type Compression = 'gzip' | 'zstd' | 'xz' | 'bzip2' | 'deflate';

const SMALL_INPUT = 256 * 1024;
const SMALL_OUTPUT = 8 * 1024 * 1024;
const LARGEST_ZSTD_WINDOW_LOG = 27;

export function compressionOf(head: Buffer): Compression | undefined {
  const magic = head.toString('hex', 0, 6);
  if (magic.startsWith('1f8b08')) return 'gzip';
  if (magic === 'fd377a585a00') return 'xz';
  if (/^425a683[1-9](3141|1772)/.test(magic)) return 'bzip2';
  // A zstd stream may open with a skippable frame.
  return /^(28b52ffd|5.2a4d18)/.test(magic) ? 'zstd' : undefined;
}

async function* throughZlib(bytes: Bytes, isGzip: boolean): AsyncGenerator<Uint8Array> {
  if (bytes.size <= SMALL_INPUT) {
    let whole: Buffer | undefined;
    try {
      whole = (isGzip ? gunzipSync : inflateRawSync)(bytes.read(), { maxOutputLength: SMALL_OUTPUT });
    } catch {
      // Too large or damaged: the stream below tells which, and gives what can be saved.
    }
    if (whole) return yield whole;
  }
  const inflater = (isGzip ? createGunzip : createInflateRaw)({ chunkSize: 256 * 1024 });
  const input = Readable.from(bytes.chunks(SMALL_INPUT), { objectMode: false });
  try {
    yield* input.on('error', (error) => inflater.destroy(error)).pipe(inflater);
  } finally {
    input.destroy();
  }
}

function* throughZstd(bytes: Bytes): Generator<Uint8Array> {
  const [, , , , descriptor = 0, window = 0] = bytes.read(0, 6);
  if (bytes.read(0, 1)[0] === 0x28 && !(descriptor & 0x20) && 10 + (window >> 3) > LARGEST_ZSTD_WINDOW_LOG) {
    throw new Error('its zstd window is larger than 128 MiB');
  }
  const output: Uint8Array[] = [];
  const decoder = new Decompress((chunk) => output.push(chunk));
  // Four bytes can expand to 128 KiB, so the input goes in by small pieces.
  for (const chunk of bytes.chunks()) {
    for (let at = 0; at < chunk.length; at += 2048) {
      decoder.push(chunk.subarray(at, at + 2048));
      yield* output.splice(0);
    }
  }
  decoder.push(new Uint8Array(0), true);
  yield* output;
}

async function* throughXz(bytes: Bytes): AsyncGenerator<Uint8Array> {
  const input = Readable.toWeb(Readable.from(bytes.chunks(64 * 1024)));
  // The decoder reuses its output buffer.
  for await (const chunk of new xz.XzReadableStream(input as never)) yield Buffer.from(chunk);
}

export function decompress(bytes: Bytes, method: Compression): AsyncIterable<Uint8Array> | Iterable<Uint8Array> {
  if (method === 'bzip2') return throughBzip2(bytes);
  if (method === 'zstd') return throughZstd(bytes);
  return method === 'xz' ? throughXz(bytes) : throughZlib(bytes, method === 'gzip');
}

import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { LIMITS } from '../util/limits.js';
import { compressionOf, gzipHeaderSize } from './archives/compression.js';
import { Bytes } from './bytes.js';
import { Inflow } from './inflow.js';
import type { Threads } from './pool.js';
import { SecretDetector } from './secrets/detector.js';
import type { Spool } from './spool.js';

const PLAIN_GZIP_HEADER = 10;

async function* gunzipped(blob: Inflow, { pool, signal }: Threads): AsyncGenerator<Buffer> {
  const gunzip = createGunzip({ chunkSize: 1024 * 1024 });
  yield* pipeline(Readable.from(blob.chunks(), { objectMode: false, signal }), gunzip, () => {});
  const stored = await blob.whole();
  if (stored.slice(gunzip.bytesWritten).withoutLeadingZeros().size > 0)
    throw new Error('other bytes follow its compressed data');
  // A table describes the plain layer, whatever blob it came from, so it has no place for a finding about this.
  const header = stored.read(0, gzipHeaderSize(stored));
  if (header.length > PLAIN_GZIP_HEADER && new SecretDetector(pool.searches.values).scan(header, true).length > 0)
    throw new Error('its gzip header holds a secret');
}

/**
 * A layer or a saved image without its compression, which is the blob itself where it has none. Gzip, the usual one,
 * is inflated as it arrives. The other decoders would block the main thread, so they get the whole blob on a worker.
 */
export async function plainOf(blob: Inflow, spool: Spool, { pool, signal }: Threads): Promise<Inflow> {
  const method = compressionOf((await blob.reach(8)).read(0, 8));
  if (!method) return blob;
  if (method === 'gzip') return spool.receive(gunzipped(blob, { pool, signal }), LIMITS.layerBytes);
  const into = spool.temporaryFile();
  const size = await pool.run('decompress', { source: (await blob.whole()).ref, method, into }, signal);
  return Inflow.of(new Bytes({ fd: into, offset: 0, size }));
}

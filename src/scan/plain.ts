import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { LIMITS } from '../model/limits.js';
import { compressionOf } from './archives/compression.js';
import { Bytes } from './bytes.js';
import { Inflow } from './inflow.js';
import type { Threads } from './scan-batches.js';
import type { Spool } from './spool.js';

/**
 * A layer or a saved image without its compression, which is the blob itself where it has none. Gzip, the usual one,
 * is inflated as it arrives. The other decoders would block the main thread, so they get the whole blob on a worker.
 */
export async function plainOf(blob: Inflow, spool: Spool, { pool, signal }: Threads): Promise<Inflow> {
  const method = compressionOf((await blob.reach(8)).read(0, 8));
  if (!method) return blob;
  if (method === 'gzip') {
    const input = Readable.from(blob.chunks(), { objectMode: false, signal });
    return spool.receive(
      pipeline(input, createGunzip({ chunkSize: 1024 * 1024 }), () => {}),
      LIMITS.layerBytes,
    );
  }
  const into = spool.temporaryFile();
  const size = await pool.run('decompress', { source: (await blob.whole()).ref, method, into }, signal);
  return Inflow.of(new Bytes({ fd: into, offset: 0, size }));
}

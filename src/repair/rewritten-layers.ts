import { createHash } from 'node:crypto';
import type { Bytes } from '../scan/bytes.js';
import { Inflow } from '../scan/inflow.js';
import { Spool } from '../scan/spool.js';
import { SharedWork } from '../util/shared.js';
import { pacer } from '../util/time.js';
import type { Data, LayerEdits } from './edits.js';
import { rewriteLayer } from './rewrite-layer.js';

interface RewrittenLayer {
  diffId: string;
  tar: Inflow;
}

interface Kept {
  work: SharedWork<RewrittenLayer>;
  spool: Spool;
  users: number;
  size: number;
}

const MOST_IDLE = 32;

/** Writes some pieces to a spool, one after another. */
export async function collectData(pieces: Iterable<Bytes>, spool: Spool, signal: AbortSignal): Promise<Data> {
  const hash = createHash('sha256');
  const pace = pacer(signal);
  async function* chunks(): AsyncGenerator<Buffer> {
    for (const piece of pieces) {
      for (const chunk of piece.chunks()) {
        hash.update(chunk);
        yield chunk;
        await pace();
      }
    }
  }
  const bytes = await spool.collect(chunks(), Infinity);
  return { bytes, sha256: hash.digest('hex') };
}

/** Rewrites a layer once for all images that make the same edits to it. */
export class RewrittenLayers {
  /** The one that was used longest ago comes first. */
  private readonly kept = new Map<string, Kept>();

  /** Layers that no image uses stay within `idleBytes` of disk. */
  constructor(private readonly idleBytes: number) {}

  /** The layer lasts until `release` is called. */
  hold(
    diffId: string,
    tar: Bytes,
    edits: LayerEdits,
  ): { get(signal: AbortSignal): Promise<RewrittenLayer>; release(): void } {
    const key = `${diffId} ${edits.digest}`;
    const kept = this.kept.get(key) ?? { work: new SharedWork(), spool: new Spool(0), users: 0, size: tar.size };
    this.kept.delete(key);
    this.kept.set(key, kept);
    kept.users++;
    const rewrite = async (signal: AbortSignal): Promise<RewrittenLayer> => {
      const { bytes, sha256 } = await collectData(rewriteLayer(tar, edits), kept.spool, signal);
      return { diffId: `sha256:${sha256}`, tar: Inflow.of(bytes) };
    };
    return {
      get: (signal) => kept.work.get(() => rewrite(signal), 2),
      release: () => {
        kept.users--;
        this.dropIdle(MOST_IDLE);
      },
    };
  }

  close(): void {
    this.dropIdle(0);
  }

  private dropIdle(mostKept: number): void {
    let [count, bytes] = [0, 0];
    for (const [key, { spool, size }] of [...this.kept].filter(([, { users }]) => users === 0).reverse()) {
      bytes += size;
      if (++count <= mostKept && bytes <= this.idleBytes) continue;
      this.kept.delete(key);
      spool.close();
    }
  }
}

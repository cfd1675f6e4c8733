import { createHash } from 'node:crypto';
import { Bytes } from '../../scan/bytes.js';
import type { FileTable } from '../../scan/entry-table.js';
import type { Inflow } from '../../scan/inflow.js';
import { plainOf } from '../../scan/plain.js';
import type { ScanPool } from '../../scan/pool.js';
import { scanTar } from '../../scan/scan-tar.js';
import { Spool } from '../../scan/spool.js';
import { pacer } from '../../util/time.js';

export interface Digests {
  diffId: string;
  /** Of the blob as it is stored. Missing where its source states none to compare it with. */
  stored?: string;
}

/** Runs a step in its turn, and within its time limit. */
type Work = <T>(
  queue: 'unpacking' | 'scanning',
  step: (signal: AbortSignal) => Promise<T>,
  own: { signal: AbortSignal; isWaiting: boolean },
) => Promise<T>;

async function digestOf(bytes: Inflow, signal: AbortSignal): Promise<string> {
  if (bytes.digest) return bytes.digest;
  const hash = createHash('sha256');
  const pace = pacer(signal);
  for await (const chunk of bytes.chunks(Buffer.allocUnsafe(512 * 1024))) {
    hash.update(chunk);
    await pace();
  }
  return `sha256:${hash.digest('hex')}`;
}

/** Unpacks, hashes and scans one blob side by side, while it may still arrive. Its user checks the digests. */
export class LayerReading {
  readonly unpacked: Promise<{ tar: Bytes; diffId: string }>;
  private readonly plain: Promise<Inflow>;
  private scanned?: Promise<FileTable>;
  private stored?: Promise<string>;
  private readonly spool = new Spool(0);
  private readonly stopper = new AbortController();

  constructor(
    private readonly blob: Inflow,
    private readonly store: { options: { pool: ScanPool }; work: Work },
  ) {
    let onPlain: (plain: Inflow) => void;
    const begun = new Promise<Inflow>((resolve) => {
      onPlain = resolve;
    });
    this.unpacked = this.work('unpacking', async (signal) => {
      const plain = await plainOf(blob, this.spool, { pool: store.options.pool, signal });
      onPlain(plain);
      const diffId = await digestOf(plain, signal);
      // An object of its own, since what is learnt from a tar lives as long as that, and the blob outlives its readers.
      return { tar: new Bytes(plain.bytes.ref), diffId };
    });
    this.plain = Promise.race([begun, this.unpacked.then(() => begun)]);
    // Nobody awaits the reading of a download that broke off.
    this.plain.catch(() => {});
  }

  /** Of the blob as it is stored, which for a compressed one is a pass of its own. */
  storedDigest(): Promise<string> {
    this.stored ??= Promise.all([this.unpacked, this.plain]).then(([{ diffId }, plain]) =>
      plain === this.blob ? diffId : this.work('unpacking', (signal) => digestOf(this.blob, signal)),
    );
    return this.stored;
  }

  table(): Promise<FileTable> {
    const { pool } = this.store.options;
    this.scanned ??= this.plain.then((plain) =>
      this.work('scanning', (signal) => scanTar(plain, { pool, signal, needsEnd: false, keepsPartial: true })),
    );
    return this.scanned;
  }

  /** For when the scan has ended. */
  forgetTable(): void {
    this.scanned = undefined;
  }

  /** Resolves once nothing reads the blob any more. */
  async close(): Promise<void> {
    this.stopper.abort(new Error('the layer is no longer needed'));
    await Promise.allSettled([this.unpacked, this.stored, this.scanned]);
    this.spool.close();
  }

  private work<T>(queue: 'unpacking' | 'scanning', step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.store.work(queue, step, { signal: this.stopper.signal, isWaiting: !this.blob.hasEnded });
  }
}

import type { FileTable } from '../../scan/entry-table.js';
import type { Inflow } from '../../scan/inflow.js';
import type { ScanPool } from '../../scan/pool.js';
import { Spool } from '../../scan/spool.js';
import type { Queue } from '../../util/queue.js';
import { SharedWork } from '../../util/shared.js';
import { Deadline } from '../../util/time.js';
import type { Cache } from '../cache/cache.js';
import { type Digests, LayerReading } from './layer-reading.js';
import type { OpenImage } from './open-image.js';

/** What the images of a run share about one layer. */
export class LayerRecord {
  users = 0;
  entryCount = 0;
  /** Holds the downloads. */
  readonly spool = new Spool(0);
  table = new SharedWork<FileTable>();
  /** By the blob's own digest, since one layer may be compressed in several ways. */
  readonly downloads = new Map<string | undefined, SharedWork<Inflow>>();

  constructor(
    readonly diffId: string,
    readonly size: number,
  ) {}

  downloadOf(digest: string | undefined): SharedWork<Inflow> {
    const download = this.downloads.get(digest) ?? new SharedWork<Inflow>();
    this.downloads.set(digest, download);
    return download;
  }
}

interface StoreOptions {
  pool: ScanPool;
  cache: Cache;
  queues: Record<'admission' | 'unpacking' | 'scanning', Queue>;
  timeout: number;
  signal: AbortSignal;
  /** Layers in use may take about this much disk. One image is let in whatever its size. */
  diskBytes: number;
}

/** Layers that no open image uses stay within these bounds, since the next image may have the same base. */
const IDLE = { layers: 64, entries: 200_000, shareOfDisk: 0.25 };

/** Belongs to the run and shares work by diff id, so one image's time-out cancels nothing that others need. */
export class LayerStore {
  /** The keys of the searches that a stored table must have. */
  readonly searches: string[];
  /** Images of one file share their blobs, and each blob is hashed once. */
  readonly digests = new WeakMap<Inflow, Digests>();
  private readonly records = new Map<string, LayerRecord>();
  private readonly readings = new Map<Inflow, { reading: LayerReading; users: number }>();
  private onRelease?: () => void;

  constructor(readonly options: StoreOptions) {
    const { values, needleSets } = options.pool.searches;
    this.searches = [...values.filter(({ isFresh }) => !isFresh), ...needleSets].map(({ key }) => key);
  }

  /** Waits until the image's layers fit beside those in use. */
  async admit({ info, layers, origin }: OpenImage, isBesideAnother: boolean): Promise<LayerRecord[]> {
    const sizeOf = (at: number): number => layers[at]?.size ?? 0;
    const fits = (): boolean => {
      const used = [...this.records.values()].reduce((sum, { users, size }) => sum + (users > 0 ? size : 0), 0);
      const added = info.diffIds.reduce(
        (sum, diffId, at) => sum + (this.records.get(diffId)?.users ? 0 : sizeOf(at)),
        0,
      );
      return used === 0 || added === 0 || used + added <= this.options.diskBytes;
    };
    const take = (): LayerRecord[] =>
      info.diffIds.map((diffId, at) => {
        const record = this.records.get(diffId) ?? new LayerRecord(diffId, sizeOf(at));
        // The map's order is that of last use.
        this.records.delete(diffId);
        this.records.set(diffId, record);
        record.users++;
        return record;
      });
    // Another image of its task holds disk until it is done, so it must not wait for those who wait for that disk.
    if (isBesideAnother || origin === 'repair') return take();
    return this.options.queues.admission(async () => {
      while (!fits()) {
        await new Promise<void>((resolve) => {
          this.onRelease = resolve;
        });
      }
      return take();
    });
  }

  release(records: LayerRecord[]): void {
    for (const record of records) record.users--;
    const idle = { layers: 0, entries: 0, bytes: 0 };
    const idleBytes = this.options.diskBytes * IDLE.shareOfDisk;
    for (const record of [...this.records.values()].filter(({ users }) => users === 0).reverse()) {
      idle.layers++;
      idle.entries += record.entryCount;
      idle.bytes += record.downloads.size * record.size;
      if (idle.layers <= IDLE.layers && idle.entries <= IDLE.entries && idle.bytes <= idleBytes) continue;
      this.records.delete(record.diffId);
      record.spool.close();
    }
    this.onRelease?.();
  }

  /** The reading of a blob, which lasts until each who has joined it has left. */
  join(blob: Inflow): LayerReading {
    const shared = this.readings.get(blob) ?? { reading: new LayerReading(blob, this), users: 0 };
    this.readings.set(blob, shared);
    shared.users++;
    return shared.reading;
  }

  async leave(blob: Inflow): Promise<void> {
    const shared = this.readings.get(blob);
    if (!shared || --shared.users > 0) return;
    this.readings.delete(blob);
    await shared.reading.close();
  }

  /**
   * Shared work has the whole time limit to itself, from when its turn comes. Work that `isWaiting` for its bytes has
   * their time as well.
   */
  work<T>(
    queue: 'unpacking' | 'scanning',
    step: (signal: AbortSignal) => Promise<T>,
    own?: { signal: AbortSignal; isWaiting: boolean },
  ): Promise<T> {
    const { queues, timeout, signal } = this.options;
    const limit = Math.min(own?.isWaiting ? 2 * timeout : timeout, 2 ** 31 - 1);
    return queues[queue](() => new Deadline(limit, own ? AbortSignal.any([signal, own.signal]) : signal).run(step));
  }

  close(): void {
    for (const { spool } of this.records.values()) spool.close();
  }
}

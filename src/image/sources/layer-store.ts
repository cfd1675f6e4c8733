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
  /** How many images have used it so far. */
  uses = 0;
  /** Of its table, once that is there. */
  weight?: number;
  /** Holds the copies. */
  readonly spool = new Spool(0);
  table = new SharedWork<FileTable>();
  /** There may be several, since one layer may be compressed in several ways. */
  private readonly copies = new Map<string, SharedWork<Inflow>>();
  private readonly keys = new WeakMap<Inflow, string>();

  constructor(
    readonly diffId: string,
    readonly size: number,
  ) {}

  async keep(key: string, get: (spool: Spool) => Promise<Inflow>, tries: number): Promise<Inflow> {
    const copy = this.copies.get(key) ?? new SharedWork<Inflow>();
    this.copies.set(key, copy);
    const blob = await copy.get(() => get(this.spool), tries);
    this.keys.set(blob, key);
    return blob;
  }

  /** The next image that asks for this copy gets a new one. */
  discard(blob: Inflow): void {
    this.copies.delete(this.keys.get(blob) ?? '');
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

/**
 * Layers that no open image uses stay within these bounds, since the next image may have the same base. That is less
 * likely of a layer which only one image has had.
 */
const IDLE = { layers: 64, weight: 200_000, weightUsedOnce: 50_000, shareOfDisk: 0.25 };
/** An image waits while the tables of other images weigh more. A unit is about 300 bytes of memory. */
const MOST_WEIGHT_BESIDE = 150_000;
/** As in `node_modules`. It is assumed until the run has read layers of its own. */
const USUAL_LAYER = { size: 64 * 1024 * 1024, weight: 10_000 };

const sumOf = <T>(items: T[], amountOf: (item: T) => number): number =>
  items.reduce((sum, item) => sum + amountOf(item), 0);

/** Belongs to the run and shares work by diff id, so one image's time-out cancels nothing that others need. */
export class LayerStore {
  /** The keys of the searches that a stored table must have. */
  readonly searches: string[];
  /** Images of one file share their blobs, and each blob is hashed once. */
  readonly digests = new WeakMap<Inflow, Digests>();
  private readonly records = new Map<string, LayerRecord>();
  private readonly readings = new Map<Inflow, { reading: LayerReading; users: number }>();
  private readonly weighed = { ...USUAL_LAYER };
  private onChange?: () => void;

  constructor(readonly options: StoreOptions) {
    const { values, needleSets } = options.pool.searches;
    this.searches = [...values.filter(({ isFresh }) => !isFresh), ...needleSets].map(({ key }) => key);
  }

  /** Waits until the image's layers fit beside those in use, on disk and in memory. */
  async admit({ info, layers, origin }: OpenImage, isBesideAnother: boolean): Promise<LayerRecord[]> {
    const sizeOf = (at: number): number => layers[at]?.size ?? 0;
    const fits = (): boolean => {
      const used = [...this.records.values()].filter(({ users }) => users > 0);
      const added = sumOf([...info.diffIds.entries()], ([at, id]) => (this.records.get(id)?.users ? 0 : sizeOf(at)));
      const ofOthers = used.filter(({ diffId }) => !info.diffIds.includes(diffId));
      const hasDisk = sumOf(used, ({ size }) => size) + added <= this.options.diskBytes;
      const hasMemory = sumOf(ofOthers, (record) => this.weightOf(record)) <= MOST_WEIGHT_BESIDE;
      return used.length === 0 || added === 0 || (hasDisk && hasMemory);
    };
    const take = (): LayerRecord[] =>
      info.diffIds.map((diffId, at) => {
        const record = this.records.get(diffId) ?? new LayerRecord(diffId, sizeOf(at));
        // The map's order is that of last use.
        this.records.delete(diffId);
        this.records.set(diffId, record);
        record.users++;
        record.uses++;
        return record;
      });
    // Another image of its task holds disk until it is done, so it must not wait for those who wait for that disk.
    if (isBesideAnother || origin === 'repair') return take();
    return this.options.queues.admission(async () => {
      while (!fits()) {
        await new Promise<void>((resolve) => {
          this.onChange = resolve;
        });
      }
      return take();
    });
  }

  noteWeight(record: LayerRecord, weight: number): void {
    record.weight = weight;
    this.weighed.size += record.size;
    this.weighed.weight += weight;
    this.onChange?.();
  }

  release(records: LayerRecord[]): void {
    for (const record of records) record.users--;
    const idle = { layers: 0, weight: 0, weightUsedOnce: 0, bytes: 0 };
    const idleBytes = this.options.diskBytes * IDLE.shareOfDisk;
    for (const record of [...this.records.values()].filter(({ users }) => users === 0).reverse()) {
      const { weight = 0, uses, spool } = record;
      const isUnlikely = uses === 1 && !records.includes(record);
      idle.weightUsedOnce += isUnlikely ? weight : 0;
      if (!isUnlikely || idle.weightUsedOnce <= IDLE.weightUsedOnce) {
        idle.layers++;
        idle.weight += weight;
        idle.bytes += spool.size();
        if (idle.layers <= IDLE.layers && idle.weight <= IDLE.weight && idle.bytes <= idleBytes) continue;
      }
      this.records.delete(record.diffId);
      spool.close();
    }
    this.onChange?.();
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

  private weightOf({ weight, size }: LayerRecord): number {
    return weight ?? (size * this.weighed.weight) / this.weighed.size;
  }
}

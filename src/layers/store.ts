import pLimit from 'p-limit';
import type { Bytes } from '../content/bytes.js';
import type { TarIndex } from '../content/index-tar.js';
import type { ScanPool } from '../content/pool.js';
import { Spool } from '../content/spool.js';
import type { Unpacked } from '../content/worker.js';
import { Deadline } from '../model/time.js';
import type { Cache } from './cache.js';
import type { OpenImage } from './open-image.js';
import { SharedWork } from './shared.js';

/** What the images of a run share about one layer. */
export interface LayerRecord {
  diffId: string;
  size: number;
  users: number;
  entryCount: number;
  /** Holds what was downloaded or decompressed. */
  spool: Spool;
  index: SharedWork<TarIndex>;
  plain: SharedWork<Bytes>;
}

export interface StoreOptions {
  pool: ScanPool;
  cache: Cache;
  timeout: number;
  signal: AbortSignal;
  /** Layers in use may take about this much disk. One image is let in whatever its size. */
  diskBytes: number;
}

/** Layers that no open image uses stay within these bounds, since the next image may have the same base. */
const IDLE = { layers: 64, entries: 200_000, shareOfDisk: 0.25 };

/** Belongs to the run and shares work by diff id, so one image's time-out cancels nothing that others need. */
export class LayerStore {
  /** Images of one file share their blobs, and each blob is hashed once. */
  readonly digests = new WeakMap<Bytes, Promise<Unpacked>>();
  private readonly records = new Map<string, LayerRecord>();
  private readonly door = pLimit(1);
  private readonly workers = pLimit(3);
  private onRelease?: () => void;

  constructor(readonly options: StoreOptions) {}

  /** Waits until the image's layers fit beside those in use. */
  admit({ info, layers }: OpenImage): Promise<LayerRecord[]> {
    return this.door(async () => {
      const sizeOf = (at: number): number => layers[at]?.size ?? 0;
      const fits = (): boolean => {
        const used = [...this.records.values()].reduce((sum, { users, size }) => sum + (users > 0 ? size : 0), 0);
        const added = info.diffIds.reduce(
          (sum, diffId, at) => sum + (this.records.get(diffId)?.users ? 0 : sizeOf(at)),
          0,
        );
        return used === 0 || added === 0 || used + added <= this.options.diskBytes;
      };
      while (!fits()) {
        await new Promise<void>((resolve) => {
          this.onRelease = resolve;
        });
      }
      return info.diffIds.map((diffId, at) => {
        const record = this.records.get(diffId) ?? {
          diffId,
          size: sizeOf(at),
          users: 0,
          entryCount: 0,
          spool: new Spool(0),
          index: new SharedWork<TarIndex>(),
          plain: new SharedWork<Bytes>(),
        };
        // The map's order is that of last use.
        this.records.delete(diffId);
        this.records.set(diffId, record);
        record.users++;
        return record;
      });
    });
  }

  release(records: LayerRecord[]): void {
    for (const record of records) record.users--;
    const idle = { layers: 0, entries: 0, bytes: 0 };
    for (const record of [...this.records.values()].filter(({ users }) => users === 0).reverse()) {
      idle.layers++;
      idle.entries += record.entryCount;
      idle.bytes += record.plain.hasBegun ? record.size : 0;
      if (
        idle.layers <= IDLE.layers &&
        idle.entries <= IDLE.entries &&
        idle.bytes <= this.options.diskBytes * IDLE.shareOfDisk
      )
        continue;
      this.records.delete(record.diffId);
      record.spool.close();
    }
    this.onRelease?.();
  }

  /** Shared work has the whole time limit to itself, from when its turn comes. */
  work<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.workers(() => new Deadline(this.options.timeout, this.options.signal).run(step));
  }

  close(): void {
    for (const { spool } of this.records.values()) spool.close();
  }
}

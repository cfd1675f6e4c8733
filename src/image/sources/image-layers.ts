import { Bytes } from '../../scan/bytes.js';
import { gapsOf, skipFor } from '../../scan/coverage.js';
import { EntryTable, type FileTable } from '../../scan/entry-table.js';
import type { Inflow } from '../../scan/inflow.js';
import { BATCH_BYTES } from '../../scan/scan-batches.js';
import { PartialScan } from '../../scan/scan-tar.js';
import type { Collected } from '../../util/gaps.js';
import { SharedWork } from '../../util/shared.js';
import { readTable, writeTable } from '../cache/layer-tables.js';
import type { Digests, LayerReading } from './layer-reading.js';
import type { LayerRecord, LayerStore } from './layer-store.js';
import type { Keep, LayerBlob, OnArrival, OpenImage } from './open-image.js';

/** One image's layers, for as long as its audit lasts. */
export class ImageLayers {
  /** The layers whose bytes are here, plain and verified, by position. */
  readonly tars = new Map<number, Bytes>();
  private readonly readings = new Map<Inflow, LayerReading>();
  private records: LayerRecord[] = [];
  private scanning?: Promise<unknown>;

  constructor(
    private readonly image: OpenImage,
    private readonly store: LayerStore,
  ) {}

  /** Waits for the disk that reading them takes. It comes before all else, and may be called again. */
  async admit({ isBesideAnother = false } = {}): Promise<void> {
    const { layers, info } = this.image;
    if (layers.length !== info.diffIds.length)
      throw new Error(`the manifest lists ${layers.length} layers, and the config ${info.diffIds.length}`);
    if (this.records.length === 0) this.records = await this.store.admit(this.image, isBesideAnother);
  }

  /** A layer that cannot be read is a gap. It counts as empty, or as what was scanned of it in time. */
  async scan(): Promise<Collected<FileTable[]>> {
    const scanning = Promise.all(
      this.records.map((record, at) =>
        this.table(record, at).catch(
          (error): FileTable => ({
            entries: error instanceof PartialScan ? error.entries : new EntryTable(),
            coverage: skipFor(error, 'broken-tar'),
          }),
        ),
      ),
    );
    this.scanning = scanning;
    const value = await scanning;
    const nameOf = (at: number): string => `layer ${at} (${this.records[at]?.diffId.slice(0, 19)}): `;
    return { value, gaps: value.flatMap(({ coverage }, at) => gapsOf(coverage, { probe: 'layers' }, nameOf(at))) };
  }

  /** Puts these layers into `tars`. For a cached layer this means a new export or download. */
  async fetch(positions: number[]): Promise<Bytes[]> {
    await this.scanning;
    const results = await Promise.allSettled(
      positions.map(async (at) => this.tars.get(at) ?? (await this.read(at)).tar),
    );
    return results.map((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    });
  }

  /** All layers, for a load into the engine. One that the engine does not ask for is empty. */
  async fetchForLoad(): Promise<Bytes[]> {
    const { layers, layersInEngine = 0 } = this.image;
    const empty = layers.slice(0, layersInEngine).map(() => Bytes.of(Buffer.alloc(0)));
    return [...empty, ...(await this.fetch([...layers.keys()].slice(layersInEngine)))];
  }

  /** A layer that has been fetched, as its source stores it: plain or compressed. */
  async stored(at: number): Promise<{ blob: Inflow; digest: string }> {
    const blob = await this.blob(at);
    return { blob, digest: await this.readingOf(blob).storedDigest() };
  }

  /** Gives back the memory of these layers' tables, where no other open image has them. They stay in the cache. */
  forgetTables(positions: number[]): void {
    this.scanning = undefined;
    for (const reading of this.readings.values()) reading.forgetTable();
    for (const record of positions.flatMap((at) => this.records[at] ?? []))
      if (record.users === 1) record.table = new SharedWork();
  }

  /** Gives their disk back. It may be called again. */
  async close(): Promise<void> {
    const blobs = [...this.readings.keys()];
    this.readings.clear();
    await Promise.all(blobs.map((blob) => this.store.leave(blob)));
    if (this.records.length > 0) this.store.release(this.records.splice(0));
  }

  /** Another image's copy of a layer may be damaged where this one's is sound. */
  private get tries(): number {
    return this.image.origin === 'file' ? Infinity : 2;
  }

  private async table(record: LayerRecord, at: number): Promise<FileTable> {
    const table = await record.table.get(() => this.storedOrScanned(record, at), this.tries);
    if (record.weight === undefined) this.store.noteWeight(record, table.entries.weigh());
    if (this.image.origin !== 'file') return table;
    const known = this.store.digests.get(await this.blob(at));
    if (known && (known.stored || !this.statesDigest(at))) this.verify(at, known);
    else await this.read(at);
    return table;
  }

  private async storedOrScanned({ diffId, size }: LayerRecord, at: number): Promise<FileTable> {
    const { searches, options } = this.store;
    const stored = await readTable(options.cache, diffId, searches);
    const done = new Set(stored?.searches);
    if (stored && searches.every((key) => done.has(key))) return { entries: stored.entries, coverage: 'read' };
    options.pool.warmUp(Math.ceil(size / BATCH_BYTES));
    const { reading } = await this.read(at, this.startScan);
    const table = await reading.table();
    if (table.coverage === 'read')
      await writeTable(options.cache, diffId, { entries: table.entries, searches }, stored);
    return table;
  }

  /** Its result counts only if `read` finds the blob to be the layer. */
  private readonly startScan: OnArrival = (blob) => {
    this.readingOf(blob)
      .table()
      .catch(() => {});
  };

  private async read(at: number, onArrival?: OnArrival): Promise<{ reading: LayerReading; tar: Bytes }> {
    const blob = await this.blob(at, onArrival);
    onArrival?.(blob);
    const reading = this.readingOf(blob);
    try {
      const { tar, diffId } = await reading.unpacked;
      const digests = { diffId, stored: this.statesDigest(at) ? await reading.storedDigest() : undefined };
      this.store.digests.set(blob, digests);
      this.verify(at, digests);
      this.tars.set(at, tar);
      return { reading, tar };
    } catch (error) {
      // Another repository may have a sound copy.
      this.records[at]?.discard(blob);
      throw error;
    }
  }

  private blob(at: number, onArrival?: OnArrival): Promise<Inflow> {
    const record = this.records[at] as LayerRecord;
    const keep: Keep = (key, get) => record.keep(key, get, this.tries);
    return (this.image.layers[at] as LayerBlob).open(keep, onArrival);
  }

  private readingOf(blob: Inflow): LayerReading {
    const reading = this.readings.get(blob) ?? this.store.join(blob);
    this.readings.set(blob, reading);
    return reading;
  }

  private statesDigest(at: number): boolean {
    return this.image.layers[at]?.digest !== undefined;
  }

  private verify(at: number, { diffId, stored }: Digests): void {
    if (diffId !== this.records[at]?.diffId || (this.image.layers[at]?.digest ?? stored) !== stored)
      throw new Error('it is damaged: its digest differs');
  }
}

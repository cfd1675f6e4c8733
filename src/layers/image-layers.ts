import { compressionOf } from '../content/archives/compression.js';
import { Bytes } from '../content/bytes.js';
import { indexTar, type TarIndex } from '../content/index-tar.js';
import { type GapDraft, messageOf } from '../model/errors.js';
import { readIndex, writeIndex } from './index-cache.js';
import type { LayerBlob, OpenImage } from './open-image.js';
import type { LayerRecord, LayerStore } from './store.js';

/** One image's layers, for as long as its audit lasts. */
export class ImageLayers {
  private readonly own = new Map<number, Promise<Bytes>>();

  private constructor(
    private readonly image: OpenImage,
    private readonly records: LayerRecord[],
    private readonly store: LayerStore,
  ) {}

  static async open(image: OpenImage, store: LayerStore): Promise<ImageLayers> {
    if (image.layers.length !== image.info.diffIds.length) {
      throw new Error(`the manifest lists ${image.layers.length} layers, and the config ${image.info.diffIds.length}`);
    }
    return new ImageLayers(image, await store.admit(image), store);
  }

  /** A layer that cannot be read is a gap, and counts as empty. */
  indexes(gaps: GapDraft[]): Promise<TarIndex[]> {
    return Promise.all(
      this.records.map(async (record, at) => {
        const index = await this.index(record, at).catch(
          (error): TarIndex => ({ entries: [], problem: messageOf(error) }),
        );
        if (index.problem)
          gaps.push({ probe: 'layers', reason: `layer ${at} (${record.diffId.slice(0, 19)}): ${index.problem}` });
        return index;
      }),
    );
  }

  /** The layer as a plain, verified tar. */
  bytes(at: number): Promise<Bytes> {
    const bytes = this.own.get(at) ?? this.fetch(this.records[at] as LayerRecord, this.image.layers[at] as LayerBlob);
    this.own.set(at, bytes);
    return bytes;
  }

  async close(): Promise<void> {
    // Work that reads this image's files has to end before they are closed.
    await Promise.allSettled(this.own.values());
    this.store.release(this.records);
  }

  /** Another image's copy of a layer may be damaged where this one's is sound. */
  private get tries(): number {
    return this.image.origin === 'file' ? Infinity : 2;
  }

  private async index(record: LayerRecord, at: number): Promise<TarIndex> {
    const index = await record.index.get(() => this.readOrScan(record, at), this.tries);
    record.entryCount = index.entries.length;
    const layer = this.image.layers[at] as LayerBlob;
    if (this.image.origin === 'file') await this.verify(record, layer, await layer.open(record.spool));
    return index;
  }

  private async readOrScan({ diffId }: LayerRecord, at: number): Promise<TarIndex> {
    const { cache, pool } = this.store.options;
    const { values, needleSets } = pool.question;
    const searches = [...values.filter(({ isFresh }) => !isFresh), ...needleSets].map(({ key }) => key);
    const cached = await readIndex(cache, diffId);
    const done = new Set(cached?.searches);
    if (cached && searches.every((key) => done.has(key))) return cached;
    pool.warmUp();
    const tar = await this.bytes(at);
    const index = await this.store.work((signal) => indexTar(tar, { pool, signal, needsEnd: false }));
    if (!index.problem) await writeIndex(cache, diffId, { entries: index.entries, searches }, cached);
    return index;
  }

  private async fetch(record: LayerRecord, layer: LayerBlob): Promise<Bytes> {
    const makePlain = async (blob: Bytes): Promise<Bytes> => {
      if (!compressionOf(blob.read(0, 8))) return this.verify(record, layer, blob).then(() => blob);
      const into = record.spool.temporaryFile();
      return new Bytes({ fd: into, offset: 0, size: await this.verify(record, layer, blob, into) });
    };
    if (this.image.origin === 'registry')
      return record.plain.get(() => layer.open(record.spool).then(makePlain), this.tries);
    const blob = await layer.open(record.spool);
    // A plain blob is read where it lies, in this image's own file, so it is not shared.
    return compressionOf(blob.read(0, 8)) ? record.plain.get(() => makePlain(blob), this.tries) : makePlain(blob);
  }

  /** Returns the plain size. With `into`, the plain bytes are written there. */
  private async verify({ diffId }: LayerRecord, layer: LayerBlob, blob: Bytes, into?: number): Promise<number> {
    const { digests, options } = this.store;
    const known = into === undefined ? digests.get(blob) : undefined;
    const hashing = known ?? this.store.work((signal) => options.pool.run('unpack', { blob: blob.ref, into }, signal));
    digests.set(blob, hashing);
    const { digest, storedDigest, size } = await hashing;
    if (digest !== diffId || (layer.digest ?? storedDigest) !== storedDigest)
      throw new Error('it is damaged: its digest differs');
    return size;
  }
}

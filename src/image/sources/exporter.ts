import type { Inflow } from '../../scan/inflow.js';
import { Spool } from '../../scan/spool.js';
import type { Queue } from '../../util/queue.js';
import { Shared } from '../../util/shared.js';
import { Deadline } from '../../util/time.js';
import type { Engine } from '../engine/client.js';
import { platformQuery } from '../engine/images.js';
import type { ImageParts, LayerBlob, OnArrival } from './open-image.js';
import { SavedFiles } from './saved-files.js';

export interface Export {
  /** By diff id. */
  layers: Map<string, LayerBlob>;
  images: ImageParts[];
  files: SavedFiles;
  release(): Promise<void>;
}

interface ExportedImage {
  imageId: string;
  platform?: string;
  layers: { diffId: string; size: number }[];
}

/** One audit's right to the export of an image. Audits of one image share it while any of them holds one. */
export interface ExportClaim {
  /** Who waits to scan which layer. It may be added to until the bytes arrive. */
  scanners: Map<string, OnArrival>;
  /** One that `mayWait` lets the other open images find out first whether they need an export too. */
  get(mayWait: boolean): Promise<Export>;
  release(): Promise<void>;
}

interface ExportRequest extends ExportedImage {
  /** Those of each claim that is held. */
  scanners: Set<ExportClaim['scanners']>;
  exported?: Promise<Export>;
}

interface Waiting {
  request: ExportRequest;
  isUrgent: boolean;
  resolve(result: Export): void;
  reject(error: unknown): void;
}

interface ExportOptions {
  queues: Record<'exports' | 'exportRetries', Queue>;
  timeout: number;
  signal: AbortSignal;
  /** How long no further image must have asked before an export starts. */
  quietTime: number;
}

/** The quiet time while all requests may wait, and some open image has made none yet. */
const PATIENCE = 5000;
/**
 * No image of an export can be judged before its end, so one holds at most so many times the bytes of its largest
 * image. Sending a base again then adds a third at most.
 */
const MOST_IMAGES_WORTH = 4;
const SMALL_EXPORT = 1024 ** 3;
/** A smaller file of an export may be a document, and takes no time anyway. */
const WORTH_A_HEAD_START = 1024 * 1024;

/**
 * Hands a file of an export to those who may want it as a layer. The manifest comes last, so unless its name is a
 * diff id, it may be any layer of the batch. It is then handed over only if all of those wait to be scanned.
 */
function announce(name: string, blob: Inflow, batch: ExportRequest[]): void {
  const all = batch.flatMap(({ layers }) => layers.map(({ diffId }) => diffId));
  const waiting = batch.flatMap(({ scanners }) => [...scanners]);
  const named = all.filter((diffId) => name.includes(diffId.slice('sha256:'.length)));
  const scanners = [...new Set(named.length > 0 ? named : all)].map((diffId) =>
    waiting.find((each) => each.has(diffId))?.get(diffId),
  );
  if (!scanners.includes(undefined)) for (const scanner of new Set(scanners)) scanner?.(blob);
}

/** The first of those who wait, and as many after it as fit into one call. One call exports one platform. */
function firstBatchOf(waiting: Waiting[]): Waiting[] {
  const [batch, seen]: [Waiting[], Set<string>] = [[], new Set()];
  const sizeOf = (layers: ExportedImage['layers']): number => layers.reduce((sum, { size }) => sum + size, 0);
  let [bytes, most] = [0, SMALL_EXPORT];
  for (const each of waiting.filter(({ request }) => request.platform === waiting[0]?.request.platform)) {
    const { layers } = each.request;
    bytes += sizeOf(layers.filter(({ diffId }) => !seen.has(diffId)));
    most = Math.max(most, MOST_IMAGES_WORTH * sizeOf(layers));
    if (bytes > most) break;
    for (const { diffId } of layers) seen.add(diffId);
    batch.push(each);
  }
  return batch;
}

/** Saves images out of the engine, many in one call: each call sends their shared base once, and cannot leave it out. */
export class Exporter {
  /** The images whose export is under way, and the bytes of all exports so far. */
  readonly activity = { images: 0, bytes: 0 };
  private readonly requests = new Map<string, ExportRequest>();
  private waiting: Waiting[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    private readonly options: ExportOptions,
  ) {
    options.signal.addEventListener('abort', () => this.schedule(), { once: true });
  }

  claim(image: ExportedImage): ExportClaim {
    const platform = this.engine.platformToAskFor(image.platform);
    const key = `${image.imageId} ${platform}`;
    const request: ExportRequest = this.requests.get(key) ?? { ...image, platform, scanners: new Set() };
    this.requests.set(key, request);
    const scanners: ExportClaim['scanners'] = new Map();
    request.scanners.add(scanners);
    const release = async (): Promise<void> => {
      if (!request.scanners.delete(scanners) || request.scanners.size > 0) return;
      this.requests.delete(key);
      if (!request.exported && this.waiting.length > 0 && !this.isAnyUndecided) this.schedule();
      // A failed export is already a gap, and holds nothing.
      await (await request.exported?.catch(() => undefined))?.release();
    };
    return { scanners, get: (mayWait) => this.get(request, !mayWait), release };
  }

  private get isAnyUndecided(): boolean {
    return [...this.requests.values()].some(({ exported }) => !exported);
  }

  private get(request: ExportRequest, isUrgent: boolean): Promise<Export> {
    const waiting = this.waiting.find((each) => each.request === request);
    if (request.exported && (!waiting || waiting.isUrgent || !isUrgent)) return request.exported;
    if (waiting) waiting.isUrgent = true;
    request.exported ??= new Promise<Export>((resolve, reject) => {
      this.waiting.push({ request, isUrgent, resolve, reject });
    }).catch((error) => {
      // A later audit of the image tries again.
      request.exported = undefined;
      throw error;
    });
    this.schedule();
    return request.exported;
  }

  private schedule(): void {
    const { queues, quietTime, signal } = this.options;
    const mayWait = this.isAnyUndecided && !signal.aborted && this.waiting.every(({ isUrgent }) => !isUrgent);
    clearTimeout(this.timer);
    if (this.waiting.length === 0) return;
    this.timer = setTimeout(() => queues.exports(() => this.exportWaiting()), mayWait ? PATIENCE : quietTime);
  }

  private async exportWaiting(): Promise<void> {
    for (let left = this.waiting.length; left > 0 && this.waiting.length > 0; ) {
      const batch = firstBatchOf(this.waiting);
      this.waiting = this.waiting.filter((each) => !batch.includes(each));
      left -= batch.length;
      if (this.waiting.length === 0) clearTimeout(this.timer);
      await this.exportBatch(batch);
    }
  }

  /** One image that is gone fails the whole call, so a failed batch is tried again singly. */
  private async exportBatch(batch: Waiting[]): Promise<void> {
    try {
      await this.save(batch);
    } catch (error) {
      if (batch.length === 1) batch[0]?.reject(error);
      else await Promise.all(batch.map((each) => this.options.queues.exportRetries(() => this.exportBatch([each]))));
    }
  }

  private async save(batch: Waiting[]): Promise<void> {
    const spool = new Spool();
    const shared = new Shared(() => spool.close());
    const release = shared.hold();
    const requests = batch.map(({ request }) => request);
    this.activity.images += batch.length;
    try {
      const names = requests.map(({ imageId }): [string, string] => ['names', imageId]);
      const query = [...names, ...platformQuery(this.engine, requests[0]?.platform)];
      const request = { path: '/images/get', query, isBulk: true };
      const files = await new Deadline(this.options.timeout, this.options.signal).run((signal) =>
        SavedFiles.inTar(
          spool.receive(this.counted(this.engine.chunks(request, signal)), Infinity),
          (name, size, blob) => {
            if (size >= WORTH_A_HEAD_START) announce(name, blob, requests);
          },
        ),
      );
      const layers = new Map<string, LayerBlob>();
      const images = files.dockerImages();
      for (const { info, layers: blobs } of images) {
        // The containerd store may list a blob and leave it out (moby 49473).
        for (const [at, blob] of blobs.entries()) if (blob.size > 0) layers.set(info.diffIds[at] ?? '', blob);
      }
      for (const { resolve } of batch) resolve({ layers, images, files, release: shared.hold() });
    } finally {
      this.activity.images -= batch.length;
      await release();
    }
  }

  private async *counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.activity.bytes += chunk.length;
      yield chunk;
    }
  }
}

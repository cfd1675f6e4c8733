import type { Engine } from '../engine/client.js';
import { platformQuery } from '../engine/images.js';
import type { Queue } from '../model/queue.js';
import { groupBy } from '../model/text.js';
import { Deadline } from '../model/time.js';
import type { Inflow } from '../scan/inflow.js';
import { Spool } from '../scan/spool.js';
import type { ImageParts, LayerBlob, OnArrival } from './open-image.js';
import { SavedFiles } from './saved-files.js';
import { Shared } from './shared.js';

export interface Export {
  /** By diff id. */
  layers: Map<string, LayerBlob>;
  images: ImageParts[];
  files: SavedFiles;
  release(): Promise<void>;
}

export interface ExportRequest {
  imageId: string;
  platform?: string;
  diffIds: string[];
  /** Who waits to scan which of them. It may be added to until the bytes arrive. */
  scanners: Map<string, OnArrival>;
}

interface Waiting extends ExportRequest {
  resolve(result: Export): void;
  reject(error: unknown): void;
}

export interface ExportOptions {
  queues: Record<'exports' | 'exportRetries', Queue>;
  timeout: number;
  signal: AbortSignal;
  /** How long no further image must have asked before an export starts. */
  quietTime: number;
}

/** A smaller file of an export may be a document, and takes no time anyway. */
const WORTH_A_HEAD_START = 1024 * 1024;

/**
 * Hands a file of an export to those who may want it as a layer. The manifest comes last, so unless its name is a
 * diff id, it may be any layer of the batch. It is then handed over only if all of those wait to be scanned.
 */
function announce(name: string, blob: Inflow, batch: ExportRequest[]): void {
  const all = batch.flatMap(({ diffIds }) => diffIds);
  const named = all.filter((diffId) => name.includes(diffId.slice('sha256:'.length)));
  const scanners = [...new Set(named.length > 0 ? named : all)].map((diffId) =>
    batch.find((each) => each.scanners.has(diffId))?.scanners.get(diffId),
  );
  if (!scanners.includes(undefined)) for (const scanner of new Set(scanners)) scanner?.(blob);
}

/** Saves images out of the engine, many in one call: each call sends their shared base once, and cannot leave it out. */
export class Exporter {
  private readonly waiting: Waiting[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly engine: Engine,
    private readonly options: ExportOptions,
  ) {}

  request(request: ExportRequest): Promise<Export> {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.options.queues.exports(() => this.exportWaiting()), this.options.quietTime);
    const platform = this.engine.platformToAskFor(request.platform);
    return new Promise((resolve, reject) => this.waiting.push({ ...request, platform, resolve, reject }));
  }

  /** One call exports one platform. */
  private async exportWaiting(): Promise<void> {
    for (const batch of groupBy(this.waiting.splice(0), ({ platform }) => platform ?? '').values())
      await this.exportBatch(batch);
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
    try {
      const names = [...new Set(batch.map(({ imageId }) => imageId))].map((id): [string, string] => ['names', id]);
      const query = [...names, ...platformQuery(this.engine, batch[0]?.platform)];
      const files = await new Deadline(this.options.timeout, this.options.signal).run((signal) =>
        SavedFiles.inTar(
          spool.receive(this.engine.chunks({ path: '/images/get', query }, signal), Infinity),
          (name, size, blob) => {
            if (size >= WORTH_A_HEAD_START) announce(name, blob, batch);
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
      await release();
    }
  }
}

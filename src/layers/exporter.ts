import pLimit from 'p-limit';
import { Spool } from '../content/spool.js';
import type { Engine } from '../engine/client.js';
import { platformQuery } from '../engine/images.js';
import { groupBy } from '../model/text.js';
import { Deadline } from '../model/time.js';
import { ImageFiles } from './image-files.js';
import type { ImageParts, LayerBlob } from './open-image.js';
import { Shared } from './shared.js';

export interface Export {
  /** By diff id. */
  layers: Map<string, LayerBlob>;
  images: ImageParts[];
  release(): Promise<void>;
}

interface Wish {
  imageId: string;
  /** Set for another platform than the engine's. One call exports one platform. */
  platform?: string;
  resolve(result: Export): void;
  reject(error: unknown): void;
}

export interface ExportOptions {
  timeout: number;
  signal: AbortSignal;
  /** How long no further image must have asked before an export starts. */
  quietTime: number;
}

/** Saves images out of the engine, many in one call: each call sends their shared base once, and cannot leave it out. */
export class Exporter {
  private wishes: Wish[] = [];
  private timer?: NodeJS.Timeout;
  private readonly oneBatch = pLimit(1);

  constructor(
    private readonly engine: Engine,
    private readonly options: ExportOptions,
  ) {}

  request(imageId: string, platform?: string): Promise<Export> {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.oneBatch(() => this.exportWaiting()), this.options.quietTime);
    return new Promise((resolve, reject) =>
      this.wishes.push({ imageId, platform: this.engine.platformToAskFor(platform), resolve, reject }),
    );
  }

  private async exportWaiting(): Promise<void> {
    for (const wishes of groupBy(this.wishes.splice(0), ({ platform }) => platform ?? '').values())
      await this.exportBatch(wishes);
  }

  /** One image that is gone fails the whole call, so a failed batch is tried again singly. */
  private async exportBatch(wishes: Wish[]): Promise<void> {
    try {
      await this.save(wishes);
    } catch (error) {
      if (wishes.length === 1) wishes[0]?.reject(error);
      else await pLimit(2).map(wishes, (wish) => this.exportBatch([wish]));
    }
  }

  private async save(wishes: Wish[]): Promise<void> {
    const spool = new Spool();
    const shared = new Shared(() => spool.close());
    const release = shared.hold();
    try {
      const names = [...new Set(wishes.map(({ imageId }) => imageId))].map((id): [string, string] => ['names', id]);
      const query = [...names, ...platformQuery(this.engine, wishes[0]?.platform)];
      const tar = await new Deadline(this.options.timeout, this.options.signal).run((signal) =>
        spool.collect(this.engine.chunks({ path: '/images/get', query }, signal), Infinity),
      );
      const layers = new Map<string, LayerBlob>();
      const images = ImageFiles.inTar(tar).dockerImages();
      for (const image of images) {
        // The containerd store may list a blob and leave it out (moby 49473).
        image.layers.forEach((layer, at) => void (layer.size > 0 && layers.set(image.info.diffIds[at] ?? '', layer)));
      }
      for (const { resolve } of wishes) resolve({ layers, images, release: shared.hold() });
    } finally {
      await release();
    }
  }
}

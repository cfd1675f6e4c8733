import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readTar, type TarEntry } from '../content/archives/tar.js';
import type { Bytes } from '../content/bytes.js';
import type { Spool } from '../content/spool.js';
import { LimitError, messageOf } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { absolute, parentOf } from '../model/paths.js';
import { infoFromConfig, parseDocument } from '../registry/documents.js';
import type { ImageParts, LayerBlob } from './open-image.js';

/** The files of a saved image, in a tar or a folder. The same path always gives the same object. */
export class ImageFiles {
  private readonly opened = new Map<string, Bytes | undefined>();

  private constructor(
    private readonly find: (path: string) => Bytes | undefined,
    readonly damage?: string,
  ) {}

  static inFolder(folder: string, spool: Spool): ImageFiles {
    return new ImageFiles((path) => (existsSync(join(folder, path)) ? spool.open(join(folder, path)) : undefined));
  }

  static inTar(tar: Bytes): ImageFiles {
    const entries = new Map<string, TarEntry>();
    let damage: string | undefined;
    try {
      for (const entry of readTar(tar, false)) entries.set(absolute(entry.name), entry);
    } catch (error) {
      damage = messageOf(error);
    }
    const find = (path: string, hops = 0): Bytes | undefined => {
      const entry = entries.get(path);
      if (entry?.type === 'file') return tar.slice(entry.offset, entry.size);
      // Docker up to 24 writes a repeated layer as a symlink to the first.
      return entry?.link && hops < 8
        ? find(absolute(entry.link, entry.type === 'symlink' ? parentOf(path) : '/'), hops + 1)
        : undefined;
    };
    return new ImageFiles(find, damage);
  }

  get(name: string): Bytes | undefined {
    const path = absolute(name);
    if (!this.opened.has(path)) this.opened.set(path, this.find(path));
    return this.opened.get(path);
  }

  require(name: string): Bytes {
    const bytes = this.get(name);
    if (!bytes) throw new Error(`${name} is missing${this.damage ? ` (${this.damage})` : ''}`);
    return bytes;
  }

  document(name: string): Buffer {
    if (this.require(name).size > LIMITS.documentBytes) throw new LimitError(`${name} is too large`);
    return this.require(name).read();
  }

  layer(name: string, digest?: string): LayerBlob {
    return { size: this.get(name)?.size ?? 0, digest, open: async () => this.require(name) };
  }

  /** The images that `manifest.json` lists, as `docker save` of any version writes it. */
  dockerImages(): (ImageParts & { tags: string[] })[] {
    const names = z.array(z.string()).nullish();
    const schema = z.array(z.object({ Config: z.string(), RepoTags: names, Layers: names }));
    return parseDocument(this.document('manifest.json'), schema, 'manifest.json').map(
      ({ Config, RepoTags, Layers }) => {
        const configFile = this.document(Config);
        const info = infoFromConfig(configFile);
        const stated = /[0-9a-f]{64}/.exec(Config)?.[0];
        if (stated && info.imageId !== `sha256:${stated}`) throw new Error(`${Config} is damaged: its digest differs`);
        return { info, configFile, tags: RepoTags ?? [], layers: (Layers ?? []).map((path) => this.layer(path)) };
      },
    );
  }
}

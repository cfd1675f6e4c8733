import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { followTar, type TarEntry } from '../../scan/archives/tar.js';
import { Inflow } from '../../scan/inflow.js';
import type { Spool } from '../../scan/spool.js';
import { LimitError, messageOf } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { absolute, parentOf } from '../../util/paths.js';
import { type Descriptor, indexSchema, infoFromConfig, parseDocument } from '../registry/documents.js';
import { AbsentError, type BlobStore, presentImages, SUBJECT } from './oci.js';
import type { ImageParts, LayerBlob } from './open-image.js';

const blobPath = (digest: string): string => `blobs/${digest.replace(':', '/')}`;

/** The files of a saved image, in a tar or a folder. The same path always gives the same object. */
export class SavedFiles {
  /** As an OCI layout. */
  readonly store: BlobStore = {
    has: (digest) => this.get(blobPath(digest)) !== undefined,
    document: async (digest) => this.document(blobPath(digest)),
    attestation: async ({ digest }) => this.require(blobPath(digest)).bytes.read(0, LIMITS.attestationBytes),
    layer: ({ digest }) => this.layer(blobPath(digest), digest),
  };
  private readonly opened = new Map<string, Inflow | undefined>();
  private readonly resolved = new Map<string | undefined, Promise<ImageParts[]>>();

  private constructor(
    private readonly find: (path: string) => Inflow | undefined,
    readonly damage?: string,
  ) {}

  static inFolder(folder: string, spool: Spool): SavedFiles {
    return new SavedFiles((path) =>
      existsSync(join(folder, path)) ? Inflow.of(spool.open(join(folder, path))) : undefined,
    );
  }

  /** `onFile` gets each file as soon as it begins to arrive. */
  static async inTar(tar: Inflow, onFile?: (name: string, size: number, blob: Inflow) => void): Promise<SavedFiles> {
    const entries = new Map<string, TarEntry & { blob?: Inflow }>();
    let damage: string | undefined;
    try {
      for await (const round of followTar(tar, false)) {
        for (const entry of round) {
          const blob = entry.type === 'file' ? tar.slice(entry.offset, entry.size) : undefined;
          entries.set(absolute(entry.name), { ...entry, blob });
          if (blob) onFile?.(entry.name, entry.size, blob);
        }
      }
    } catch (error) {
      damage = messageOf(error);
    }
    await tar.whole();
    const find = (path: string, hops = 0): Inflow | undefined => {
      const { blob, link, type } = entries.get(path) ?? {};
      // Docker up to 24 writes a repeated layer as a symlink to the first.
      return link && hops < 8 ? find(absolute(link, type === 'symlink' ? parentOf(path) : '/'), hops + 1) : blob;
    };
    return new SavedFiles(find, damage);
  }

  get(name: string): Inflow | undefined {
    const path = absolute(name);
    if (!this.opened.has(path)) this.opened.set(path, this.find(path));
    return this.opened.get(path);
  }

  require(name: string): Inflow {
    const blob = this.get(name);
    if (!blob) throw new AbsentError(`${name} is missing${this.damage ? ` (${this.damage})` : ''}`);
    return blob;
  }

  /** What `index.json` lists. An artifact that names its subject in its own manifest gets that as an annotation. */
  roots(): Descriptor[] {
    const withSubject = (root: Descriptor): Descriptor => {
      const text = this.store.has?.(root.digest) ? this.document(blobPath(root.digest)).toString() : '';
      const subject = /"subject"\s*:\s*\{[^}]*"digest"\s*:\s*"([^"]+)"/.exec(text)?.[1];
      return subject ? { ...root, annotations: { ...root.annotations, [SUBJECT]: subject } } : root;
    };
    const index = this.get('index.json') && parseDocument(this.document('index.json'), indexSchema, 'index.json');
    return index?.manifests.map(withSubject) ?? [];
  }

  /** The images that `index.json` leads to, as far as their blobs are here. Only those know their attestations. */
  indexedImages(platform: string | undefined): Promise<ImageParts[]> {
    const images = this.resolved.get(platform) ?? presentImages(this.store, this.roots(), platform);
    this.resolved.set(platform, images);
    return images;
  }

  document(name: string): Buffer {
    const { bytes } = this.require(name);
    if (bytes.size > LIMITS.documentBytes) throw new LimitError(`${name} is too large`);
    return bytes.read();
  }

  layer(name: string, digest?: string): LayerBlob {
    return { size: this.get(name)?.bytes.size ?? 0, digest, open: async () => this.require(name) };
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

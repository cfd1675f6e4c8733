import { existsSync, statSync } from 'node:fs';
import { compressionOf } from '../content/archives/compression.js';
import { Bytes } from '../content/bytes.js';
import type { ScanPool } from '../content/pool.js';
import { Spool } from '../content/spool.js';
import { messageOf } from '../model/errors.js';
import { samePlatform, withoutTag } from '../model/image.js';
import { isSameName } from '../model/reference.js';
import { groupBy } from '../model/text.js';
import { indexSchema, parseDocument } from '../registry/documents.js';
import { ImageFiles } from './image-files.js';
import { type BlobStore, ofPlatform, resolveImages } from './oci.js';
import type { ImageParts, OpenImage } from './open-image.js';
import { Shared } from './shared.js';

type Tagged = ImageParts & { tags: string[] };

async function readFiles(path: string, spool: Spool, pool: ScanPool, signal: AbortSignal): Promise<ImageFiles> {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new Error('no such file or folder');
  if (stat.isDirectory()) return ImageFiles.inFolder(path, spool);
  if (!stat.isFile()) throw new Error('it is not a regular file');
  const file = spool.open(path);
  if (!compressionOf(file.read(0, 8))) return ImageFiles.inTar(file);
  const into = spool.temporaryFile();
  const { size } = await pool.run('unpack', { blob: file.ref, into }, signal);
  return ImageFiles.inTar(new Bytes({ fd: into, offset: 0, size }));
}

async function layoutImages(files: ImageFiles, platform: string | undefined): Promise<Tagged[]> {
  const pathOf = (digest: string): string => `blobs/${digest.replace(':', '/')}`;
  const store: BlobStore = {
    document: async (digest) => files.document(pathOf(digest)),
    layer: ({ digest }) => files.layer(pathOf(digest), digest),
  };
  const { manifests } = parseDocument(files.document('index.json'), indexSchema, 'index.json');
  const tagsOf = ({ annotations }: (typeof manifests)[number]): string[] =>
    ['io.containerd.image.name', 'org.opencontainers.image.ref.name'].flatMap((key) => annotations?.[key] ?? []);
  const images: Tagged[] = [];
  for (const variants of groupBy(manifests, (each) => tagsOf(each).join()).values()) {
    for (const image of await resolveImages(store, variants, platform))
      images.push({ ...image, tags: tagsOf(variants[0]) });
  }
  return images;
}

function hasVariants(files: ImageFiles): boolean {
  if (!files.get('index.json')) return false;
  const { manifests } = parseDocument(files.document('index.json'), indexSchema, 'index.json');
  return manifests.some(({ mediaType, platform }) => platform || /index|list/.test(mediaType ?? ''));
}

async function imagesIn(files: ImageFiles, scheme: string, platform: string | undefined): Promise<Tagged[]> {
  const isDocker = files.get('manifest.json') && (scheme === 'docker-archive' || !files.get('index.json'));
  // The containerd store lists one variant of each image in manifest.json, and all of them in index.json.
  const listed = isDocker ? files.dockerImages() : undefined;
  const isOther = ({ info }: Tagged): boolean => platform !== undefined && !samePlatform(info.platform, platform);
  const needsIndex = (listed?.length === 0 || listed?.some(isOther)) && hasVariants(files);
  if (listed && !needsIndex) return platform ? ofPlatform(listed, ({ info }) => info.platform, platform) : listed;
  if (files.get('index.json')) return layoutImages(files, platform);
  throw new Error(
    `it is not a saved image: there is no manifest.json or index.json${files.damage ? ` (${files.damage})` : ''}`,
  );
}

/** `FILE`, `FILE:TAG` or `FILE:@N`. A file's name may hold colons too, so the longest that exists is meant. */
export function splitSelector(location: string): [path: string, selector?: string] {
  for (let end = location.length; end > 0; end = location.lastIndexOf(':', end - 1)) {
    if (existsSync(location.slice(0, end))) return [location.slice(0, end), location.slice(end + 1) || undefined];
  }
  return [location];
}

/** `docker-archive:` and `oci:`. Without a selector, every image in the file is opened. */
export class FileSource {
  private readonly opened = new Map<string, { files: Promise<ImageFiles>; shared: Shared }>();

  constructor(private readonly pool: ScanPool) {}

  async open(
    scheme: string,
    location: string,
    platform: string | undefined,
    signal: AbortSignal,
  ): Promise<(OpenImage & { tags: string[] })[]> {
    const [path, selector] = splitSelector(location);
    const { files, shared } = this.opened.get(path) ?? this.read(path, signal);
    const release = shared.hold();
    try {
      const all = await imagesIn(await files, scheme, platform);
      const isSelected = ({ tags }: Tagged, at: number): boolean =>
        !selector ||
        selector === `@${at}` ||
        tags.some((tag) => withoutTag(tag) === selector || isSameName(tag, selector));
      const images = all.flatMap((image, at) =>
        isSelected(image, at) ? [{ ...image, name: image.tags[0] ?? (all.length > 1 ? `@${at}` : undefined) }] : [],
      );
      if (images.length === 0) throw new Error(selector ? `it holds no image ${selector}` : 'it holds no image');
      return images.map((image) => ({ ...image, origin: 'file', close: shared.hold() }));
    } catch (error) {
      throw new Error(`cannot read ${path}: ${messageOf(error)}`);
    } finally {
      await release();
    }
  }

  private read(path: string, signal: AbortSignal): { files: Promise<ImageFiles>; shared: Shared } {
    const spool = new Spool();
    const shared = new Shared(() => {
      this.opened.delete(path);
      spool.close();
    });
    const entry = { files: readFiles(path, spool, this.pool, signal), shared };
    this.opened.set(path, entry);
    return entry;
  }
}

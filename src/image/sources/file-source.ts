import { existsSync, statSync } from 'node:fs';
import { Inflow } from '../../scan/inflow.js';
import { plainOf } from '../../scan/plain.js';
import type { ScanPool, Threads } from '../../scan/pool.js';
import { Spool } from '../../scan/spool.js';
import { messageOf } from '../../util/errors.js';
import { Shared } from '../../util/shared.js';
import { groupBy } from '../../util/text.js';
import { samePlatform, withoutTag } from '../info.js';
import { isSameName } from '../reference.js';
import type { Descriptor } from '../registry/documents.js';
import { attestationsOf, isAttestation, ofPlatform, resolveImages } from './oci.js';
import type { AttestationBlobs, ImageParts, OpenImage } from './open-image.js';
import { SavedFiles } from './saved-files.js';

type Tagged = ImageParts & { tags: string[] };

async function readFiles(path: string, spool: Spool, threads: Threads): Promise<SavedFiles> {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new Error('no such file or folder');
  if (stat.isDirectory()) return SavedFiles.inFolder(path, spool);
  if (!stat.isFile()) throw new Error('it is not a regular file');
  return SavedFiles.inTar(await plainOf(Inflow.of(spool.open(path)), spool, threads));
}

async function layoutImages(files: SavedFiles, platform: string | undefined): Promise<Tagged[]> {
  const tagsOf = ({ annotations }: Descriptor): string[] =>
    ['io.containerd.image.name', 'org.opencontainers.image.ref.name'].flatMap((key) => annotations?.[key] ?? []);
  const attestations = files.roots().filter(isAttestation);
  const roots = files.roots().filter((each) => !isAttestation(each));
  const images: Tagged[] = [];
  for (const variants of groupBy(roots, (each) => tagsOf(each).join()).values()) {
    for (const image of await resolveImages(files.store, [...variants, ...attestations], platform))
      images.push({ ...image, tags: tagsOf(variants[0]) });
  }
  return images;
}

function hasVariants(files: SavedFiles): boolean {
  return files.roots().some(({ mediaType, platform }) => platform || /index|list/.test(mediaType ?? ''));
}

/** Only `index.json` knows an image's attestations. */
function withAttestations(image: Tagged, files: SavedFiles): Tagged {
  const attestations = async (): Promise<AttestationBlobs> => {
    const indexed = await files.indexedImages(image.info.platform);
    return attestationsOf(indexed.filter(({ info }) => info.imageId === image.info.imageId));
  };
  return { ...image, attestations };
}

async function imagesIn(files: SavedFiles, scheme: string, platform: string | undefined): Promise<Tagged[]> {
  const isDocker = files.get('manifest.json') && (scheme === 'docker-archive' || !files.get('index.json'));
  // The containerd store lists one variant of each image in manifest.json, and all of them in index.json.
  const listed = isDocker ? files.dockerImages().map((image) => withAttestations(image, files)) : undefined;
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
  private readonly opened = new Map<string, { files: Promise<SavedFiles>; shared: Shared }>();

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

  private read(path: string, signal: AbortSignal): { files: Promise<SavedFiles>; shared: Shared } {
    const spool = new Spool();
    const shared = new Shared(() => {
      this.opened.delete(path);
      spool.close();
    });
    const entry = { files: readFiles(path, spool, { pool: this.pool, signal }), shared };
    this.opened.set(path, entry);
    return entry;
  }
}

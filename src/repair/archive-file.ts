import { existsSync, lstatSync, realpathSync, statSync } from 'node:fs';
import { rename, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { endOf, readTar } from '../scan/archives/tar.js';
import { entryOf, packEntries } from '../scan/archives/tar-writer.js';
import { Bytes } from '../scan/bytes.js';
import { Spool } from '../scan/spool.js';
import { LIMITS } from '../util/limits.js';
import { uniqueBy } from '../util/text.js';
import { blobOf, jsonOf, layersOf, pathOf, type RepairedImage } from './repaired-image.js';
import { type Owner, withStaging } from './staging.js';
import { BLOCK } from './tar-header.js';

const MODE = 0o644;
const BLOB_PATH = /^blobs\/sha256\/[0-9a-f]{64}$/;
/** The file is a mount point, or its folder takes no other file. */
const CANNOT_BE_SWAPPED = ['EBUSY', 'EROFS', 'EACCES'];

const manifestOf = (Config: string, name: string | undefined, Layers: string[]): Buffer =>
  jsonOf([{ Config, RepoTags: name ? [name] : null, Layers }]);

/** As `docker load` takes it. The same image gives the same bytes. The lowest `leftOut` layers are only listed. */
export function dockerArchiveOf(image: RepairedImage, name: string | undefined, leftOut = 0): Readable {
  const [config, layers] = [blobOf(image.configFile), layersOf(image, ['gzip'])];
  const files = [
    { name: 'manifest.json', bytes: Bytes.of(manifestOf(pathOf(config), name, layers.map(pathOf))) },
    ...uniqueBy([config, ...layers.slice(leftOut)], pathOf).map((blob) => ({ name: pathOf(blob), bytes: blob.bytes })),
  ];
  return packEntries(files.map((file) => ({ ...entryOf({ ...file, mode: MODE }), mtime: new Date(0) })));
}

/** Whether a tar has just what `dockerArchiveOf` makes of its manifest. Throws for most that do not. */
function hasOwnForm(tar: Bytes): boolean {
  const entries = [...readTar(tar, true)];
  const [first, last] = [entries[0], entries.at(-1)];
  if (first?.name !== 'manifest.json' || !last || tar.size !== endOf(last) + 2 * BLOCK) return false;
  const manifest = tar.read(first.offset, Math.min(first.size, LIMITS.documentBytes));
  const [{ Config, RepoTags, Layers }] = JSON.parse(manifest.toString());
  const blobs = [...new Set<string>([Config, ...Layers])];
  return (
    manifest.equals(manifestOf(Config, RepoTags?.[0], Layers)) &&
    blobs.every((path) => BLOB_PATH.test(path)) &&
    entries.map(({ name }) => name).join() === [first.name, ...blobs].join() &&
    entries.every(({ mode, mtime }) => mode === MODE && mtime === 0)
  );
}

export function isOwnArchive(path: string): boolean {
  const spool = new Spool();
  try {
    return statSync(path).isFile() && hasOwnForm(spool.open(path));
  } catch {
    return false;
  } finally {
    spool.close();
  }
}

/** Only an empty file or an earlier result is replaced. */
export function checkArchiveFile(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!(stat?.isFile() && stat.size === 0) && !isOwnArchive(path))
    throw new Error(`${path} exists, and is no archive that fix has written`);
}

export async function writeDockerArchive(
  image: RepairedImage,
  { path, name }: { path: string; name?: string },
  { owner, signal }: { owner: Owner; signal: AbortSignal },
): Promise<void> {
  const file = existsSync(path) ? realpathSync(path) : path;
  const writeTo = (target: string): Promise<void> =>
    writeFile(target, addAbortSignal(signal, dockerArchiveOf(image, name)));
  try {
    await withStaging(file, owner, async (staging) => {
      await writeTo(join(staging, 'image.tar'));
      checkArchiveFile(file);
      await rename(join(staging, 'image.tar'), file);
    });
  } catch (error) {
    if (!CANNOT_BE_SWAPPED.includes((error as NodeJS.ErrnoException).code ?? '') || !existsSync(file)) throw error;
    checkArchiveFile(file);
    await writeTo(file).catch(async (failure) => {
      await truncate(file);
      throw failure;
    });
  }
}

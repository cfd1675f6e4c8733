import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withoutTag } from '../image/info.js';
import { isSameName } from '../image/reference.js';
import { type Descriptor, indexSchema } from '../image/registry/documents.js';
import { uniqueBy } from '../util/text.js';
import { type Blob, blobOf, jsonOf, layersOf, methodOf, pathOf, type RepairedImage } from './repaired-image.js';
import { isStagingFor, type Owner, withStaging } from './staging.js';

// https://github.com/opencontainers/image-spec/blob/main/image-layout.md

/** An image's place in a layout. */
interface Slot {
  path: string;
  name?: string;
}

interface Index {
  schemaVersion: number;
  mediaType?: string;
  manifests: Descriptor[];
}

const MEDIA = 'application/vnd.oci.image';
const REF_NAME = 'org.opencontainers.image.ref.name';
const FULL_NAME = 'io.containerd.image.name';
/** Its value is the entry's digest, since a tool that points a name at another image may keep the annotations. */
const WRITTEN_BY_FIX = 'audit-cleanroom.written';
const [INDEX, MARKER] = ['index.json', 'oci-layout'];

const descriptorOf = ({ digest, bytes }: Blob, type: string): Descriptor => ({
  mediaType: `${MEDIA}.${type}`,
  digest,
  size: bytes.size,
});

const isOwn = ({ digest, annotations }: Descriptor): boolean => annotations?.[WRITTEN_BY_FIX] === digest;

function hasName({ annotations }: Descriptor, name: string | undefined): boolean {
  const [short, full] = [annotations?.[REF_NAME], annotations?.[FULL_NAME]];
  if (name === undefined) return short === undefined && full === undefined;
  return short === name || (full !== undefined && isSameName(full, name));
}

function parsedIndex(file: string): Index | undefined {
  try {
    const index = JSON.parse(readFileSync(file, 'utf8'));
    // umoci writes null for an empty list.
    if (index.manifests === null) index.manifests = [];
    return index.schemaVersion === 2 && indexSchema.safeParse(index).success ? index : undefined;
  } catch {
    return undefined;
  }
}

/** Throws where the folder has anything but a layout, or the start of one. A new filesystem has `lost+found`. */
function indexIn(folder: string): Index {
  const names = (existsSync(folder) ? readdirSync(folder) : []).filter(
    (name) => name !== 'lost+found' && !isStagingFor(INDEX, name),
  );
  const isMarked = names.includes(MARKER);
  if (names.every((name) => isMarked && [MARKER, 'blobs'].includes(name)))
    return { schemaVersion: 2, mediaType: `${MEDIA}.index.v1+json`, manifests: [] };
  const index = isMarked && parsedIndex(join(folder, INDEX));
  if (!index) throw new Error(`${folder} is neither empty nor an OCI layout`);
  return index;
}

/** Returns the layout's index. Throws where the slot has an image that fix did not write, and may not take. */
export function checkLayoutSlot({ path, name }: Slot, force: boolean): Index {
  const index = indexIn(path);
  if (index.manifests.every((entry) => !hasName(entry, name) || isOwn(entry))) return index;
  if (name === undefined)
    throw new Error(`${path} has an image with no name, which fix did not write. Name the new one: oci:FOLDER:NAME`);
  if (!force) throw new Error(`${name} in ${path} is an image that fix did not write. --force takes its name`);
  return index;
}

export const hasOwnImage = ({ path, name }: Slot): boolean =>
  indexIn(path).manifests.some((entry) => hasName(entry, name) && isOwn(entry));

/** It has no `await`, so two images of a run cannot lose each other's entry. The index is replaced last. */
function moveIntoLayout(staging: string, slot: Slot, entry: Descriptor, force: boolean): void {
  const index = checkLayoutSlot(slot, force);
  const others = index.manifests.filter((each) => !hasName(each, slot.name));
  writeFileSync(join(staging, INDEX), jsonOf({ ...index, manifests: [...others, entry] }));
  if (!existsSync(join(slot.path, MARKER)))
    writeFileSync(join(slot.path, MARKER), jsonOf({ imageLayoutVersion: '1.0.0' }));
  mkdirSync(join(slot.path, 'blobs/sha256'), { recursive: true });
  const blobs = readdirSync(join(staging, 'blobs/sha256')).map((name) => `blobs/sha256/${name}`);
  for (const file of [...blobs, INDEX]) renameSync(join(staging, file), join(slot.path, file));
}

/** Adds an image to a layout, in place of one of the same name. Images in one layout share their blobs. */
export async function writeLayout(
  image: RepairedImage,
  slot: Slot,
  { owner, signal, force }: { owner: Owner; signal: AbortSignal; force: boolean },
): Promise<void> {
  const { path: folder, name } = slot;
  const [config, layers] = [blobOf(image.configFile), layersOf(image, ['gzip', 'zstd'])];
  const manifest = blobOf(
    jsonOf({
      schemaVersion: 2,
      mediaType: `${MEDIA}.manifest.v1+json`,
      config: descriptorOf(config, 'config.v1+json'),
      layers: layers.map((layer) => descriptorOf(layer, ['layer.v1.tar', methodOf(layer) ?? []].flat().join('+'))),
    }),
  );
  const annotations = {
    ...(name && { [REF_NAME]: name }),
    ...(name && withoutTag(name) !== name && { [FULL_NAME]: name }),
    [WRITTEN_BY_FIX]: manifest.digest,
  };
  const isNew = !existsSync(folder);
  try {
    // Inside the folder, since that may be a mount point.
    await withStaging(join(folder, INDEX), owner, async (staging) => {
      await mkdir(join(staging, 'blobs/sha256'), { recursive: true });
      for (const blob of uniqueBy([manifest, config, ...layers], pathOf))
        if (!existsSync(join(folder, pathOf(blob))))
          await writeFile(join(staging, pathOf(blob)), blob.bytes.chunks(), { signal });
      moveIntoLayout(staging, slot, { ...descriptorOf(manifest, 'manifest.v1+json'), annotations }, force);
    });
  } finally {
    if (isNew && existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
  }
}

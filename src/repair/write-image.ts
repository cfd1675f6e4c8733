import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { writeAtomically } from '../model/atomic-write.js';
import { withoutTag } from '../model/image.js';
import { uniqueBy } from '../model/text.js';
import { type Descriptor, sha256Of } from '../registry/documents.js';
import { compressionOf } from '../scan/archives/compression.js';
import { entryOf, packEntries } from '../scan/archives/tar-writer.js';
import { Bytes } from '../scan/bytes.js';
import { Spool } from '../scan/spool.js';

// https://github.com/opencontainers/image-spec/blob/main/image-layout.md

export interface Blob {
  digest: string;
  bytes: Bytes;
}

export interface RepairedImage {
  configFile: Buffer;
  /** Each as a plain tar, and as the original stored it. Only the stored one has the digest that a registry knows. */
  layers: { plain: Blob; stored: Blob }[];
  /** The engine has so many of the lowest, and loads the image without them. */
  layersInEngine: number;
}

const MEDIA = 'application/vnd.oci.image';
const REF_NAME = 'org.opencontainers.image.ref.name';

const blobOf = (content: Buffer): Blob => ({ digest: sha256Of(content), bytes: Bytes.of(content) });
const jsonOf = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
const pathOf = ({ digest }: Blob): string => `blobs/sha256/${digest.slice('sha256:'.length)}`;
const methodOf = ({ bytes }: Blob): string | undefined => compressionOf(bytes.read(0, 8));

/** The stored layers where their compression is one of `methods`, and else the plain ones. */
const layersOf = ({ layers }: RepairedImage, methods: string[]): Blob[] =>
  layers.map(({ plain, stored }) => (methods.includes(methodOf(stored) ?? '') ? stored : plain));

/** As `docker load` takes it. The same image gives the same bytes. The lowest `leftOut` layers are only listed. */
export function dockerArchiveOf(image: RepairedImage, name: string | undefined, leftOut = 0): Readable {
  const [config, layers] = [blobOf(image.configFile), layersOf(image, ['gzip'])];
  const manifest = [{ Config: pathOf(config), RepoTags: name ? [name] : null, Layers: layers.map(pathOf) }];
  const files = [
    { name: 'manifest.json', bytes: Bytes.of(jsonOf(manifest)) },
    ...uniqueBy([config, ...layers.slice(leftOut)], pathOf).map((blob) => ({ name: pathOf(blob), bytes: blob.bytes })),
  ];
  return packEntries(files.map((file) => ({ ...entryOf({ ...file, mode: 0o644 }), mtime: new Date(0) })));
}

/** Only an empty file or an earlier result is replaced. `docker save` does not put the manifest first. */
export function checkArchiveFile(path: string): void {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat || (stat.isFile() && stat.size === 0)) return;
  const spool = new Spool();
  const isEarlierResult = stat.isFile() && spool.open(path).read(0, 14).toString() === 'manifest.json\0';
  spool.close();
  if (!isEarlierResult) throw new Error(`${path} exists, and is no archive that fix has written`);
}

export async function writeDockerArchive(
  image: RepairedImage,
  path: string,
  name: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeAtomically(path, addAbortSignal(signal, dockerArchiveOf(image, name)));
}

const descriptorOf = ({ digest, bytes }: Blob, type: string): Descriptor => ({
  mediaType: `${MEDIA}.${type}`,
  digest,
  size: bytes.size,
});

export function checkLayoutFolder(folder: string): void {
  if (existsSync(folder) && !existsSync(join(folder, 'index.json')) && readdirSync(folder).length > 0)
    throw new Error(`${folder} is neither empty nor an OCI layout`);
}

/** It has no `await`, so two images of a run cannot lose each other's entry. The index is replaced last. */
function moveIntoLayout(staged: string, folder: string, entry: Descriptor): void {
  const indexFile = join(folder, 'index.json');
  const isNew = !existsSync(indexFile);
  const index = isNew
    ? { schemaVersion: 2, mediaType: `${MEDIA}.index.v1+json`, manifests: [] }
    : JSON.parse(readFileSync(indexFile, 'utf8'));
  const others = (index.manifests ?? []).filter(
    (each: Descriptor) => each.annotations?.[REF_NAME] !== entry.annotations?.[REF_NAME],
  );
  writeFileSync(join(staged, 'index.json'), jsonOf({ ...index, manifests: [...others, entry] }));
  if (isNew) {
    writeFileSync(join(staged, 'oci-layout'), jsonOf({ imageLayoutVersion: '1.0.0' }));
    renameSync(staged, folder);
    return;
  }
  mkdirSync(join(folder, 'blobs/sha256'), { recursive: true });
  const blobs = readdirSync(join(staged, 'blobs/sha256')).map((name) => `blobs/sha256/${name}`);
  for (const file of [...blobs, 'index.json']) renameSync(join(staged, file), join(folder, file));
}

/** Adds an image to a layout, in place of one of the same name. Images in one layout share their blobs. */
export async function writeLayout(
  image: RepairedImage,
  folder: string,
  name: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const [config, layers] = [blobOf(image.configFile), layersOf(image, ['gzip', 'zstd'])];
  const manifest = blobOf(
    jsonOf({
      schemaVersion: 2,
      mediaType: `${MEDIA}.manifest.v1+json`,
      config: descriptorOf(config, 'config.v1+json'),
      layers: layers.map((layer) => descriptorOf(layer, ['layer.v1.tar', methodOf(layer) ?? []].flat().join('+'))),
    }),
  );
  const isFullName = name !== undefined && withoutTag(name) !== name;
  const annotations = name ? { [REF_NAME]: name, ...(isFullName && { 'io.containerd.image.name': name }) } : undefined;
  const staged = `${resolve(folder)}.${randomUUID()}.tmp`;
  try {
    await mkdir(join(staged, 'blobs/sha256'), { recursive: true });
    for (const blob of uniqueBy([manifest, config, ...layers], pathOf))
      if (!existsSync(join(folder, pathOf(blob))))
        await writeFile(join(staged, pathOf(blob)), blob.bytes.chunks(), { signal });
    moveIntoLayout(staged, folder, { ...descriptorOf(manifest, 'manifest.v1+json'), annotations });
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}

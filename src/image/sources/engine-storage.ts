// An export sends every layer of an image, and on the classic store only after the engine has copied them all once.
// Root on the engine's machine can read just the layers that it needs. Each counts only if it has the digest that the
// engine states, and one that cannot be had here is left to the export.
import { createReadStream, existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { Bytes } from '../../scan/bytes.js';
import { Inflow } from '../../scan/inflow.js';
import type { ScanPool } from '../../scan/pool.js';
import { Spool } from '../../scan/spool.js';
import { LIMITS } from '../../util/limits.js';
import type { Queue } from '../../util/queue.js';
import { lazily } from '../../util/shared.js';
import { Deadline } from '../../util/time.js';
import type { Engine } from '../engine/client.js';
import type { EngineImage } from '../engine/images.js';
import { indexSchema, sha256Of } from '../registry/documents.js';
import { type BlobStore, resolveImages } from './oci.js';
import type { ImageParts, LayerBlob } from './open-image.js';

/** With no `attestations`, only an export can tell whether it has any. */
export interface ImageInStorage extends Pick<ImageParts, 'configFile' | 'attestations'> {
  layers: Pick<LayerBlob, 'open'>[];
}

interface StorageOptions {
  queues: Record<'copies', Queue>;
  timeout: number;
  signal: AbortSignal;
}

/** For overlay2 the engine's root folder, and for the containerd store the folder of its blobs. */
interface Place {
  store: 'overlay2' | 'containerd';
  folder: string;
}

/** The chain id stands for a layer with all those below it. */
interface UnpackedLayer {
  root: string;
  chainId: string;
  diffId: string;
}

const PATIENCE = 30_000;
const BLOBS = 'io.containerd.content.v1.content/blobs';
const infoSchema = z.object({ Driver: z.string(), DockerRootDir: z.string() });

const pathOf = (folder: string, digest: string): string => join(folder, digest.replace(':', '/'));

async function findPlace(engine: Engine, signal: AbortSignal): Promise<Place | undefined> {
  if (!engine.route.socketPath || engine.isPodman) return undefined;
  const { Driver, DockerRootDir: root } = await engine.json({ path: '/info' }, infoSchema, signal);
  if (Driver === 'overlay2') return { store: 'overlay2', folder: root };
  // The engine does not tell containerd's folder. These are the defaults of its own containerd, and of the system's.
  const folder = [join(root, 'containerd/daemon', BLOBS), join('/var/lib/containerd', BLOBS)].find(existsSync);
  return folder ? { store: 'containerd', folder } : undefined;
}

function blobsIn(folder: string): BlobStore {
  const read = (digest: string, end: number): Promise<Buffer> =>
    buffer(createReadStream(pathOf(folder, digest), { end }));
  return {
    has: (digest) => existsSync(pathOf(folder, digest)),
    document: (digest) => read(digest, LIMITS.documentBytes),
    attestation: ({ digest }) => read(digest, LIMITS.attestationBytes),
    layer: ({ digest, size }) => ({
      size,
      open: (keep) => keep(`${digest} in storage`, async (spool) => Inflow.of(spool.open(pathOf(folder, digest)))),
    }),
  };
}

async function inContainerd(
  folder: string,
  image: EngineImage,
  platform?: string,
): Promise<ImageInStorage | undefined> {
  const store = blobsIn(folder);
  const variants = await resolveImages(store, [{ digest: image.id, size: 0 }], platform);
  const [own, other] = variants.filter(({ info }) => info.diffIds.join() === image.info.diffIds.join());
  if (!own || other) return undefined;
  // The engine may also have attestations that only refer to the image, to which nothing here leads.
  const top = indexSchema.safeParse(JSON.parse((await store.document(image.id, 'manifests')).toString()));
  const listed = new Set(top.data?.manifests.map(({ digest }) => digest));
  return image.attestationIds.every((id) => listed.has(id)) ? own : { ...own, attestations: undefined };
}

/** The files in which Docker keeps its images. */
export class EngineStorage {
  private readonly place: () => Promise<Place | undefined>;
  /** The chain ids of the layers that are not tried again. */
  private readonly failed = new Set<string>();

  constructor(
    engine: Engine,
    private readonly options: StorageOptions,
  ) {
    const deadline = (): Deadline => new Deadline(Math.min(options.timeout, PATIENCE), options.signal);
    this.place = lazily(() => deadline().run((signal) => findPlace(engine, signal)));
  }

  /** Undefined where this user cannot read it. Any of its layers may yet fail to open. */
  async find(image: EngineImage, platform: string | undefined, pool: ScanPool): Promise<ImageInStorage | undefined> {
    try {
      const place = await this.place();
      if (place?.store === 'containerd') return await inContainerd(place.folder, image, platform);
      return place && (await this.inOverlay2(place.folder, image, pool));
    } catch {
      return undefined;
    }
  }

  private async inOverlay2(
    root: string,
    { id, info }: EngineImage,
    pool: ScanPool,
  ): Promise<ImageInStorage | undefined> {
    const configFile = await readFile(pathOf(join(root, 'image/overlay2/imagedb/content'), id));
    if (sha256Of(configFile) !== id) return undefined;
    let chainId = '';
    const layers = info.diffIds.map((diffId): Pick<LayerBlob, 'open'> => {
      chainId = chainId ? sha256Of(Buffer.from(`${chainId} ${diffId}`)) : diffId;
      const layer = { root, chainId, diffId };
      const copy = (spool: Spool): Promise<Inflow> => this.options.queues.copies(() => this.copy(layer, spool, pool));
      return { open: (keep) => keep('in storage', copy) };
    });
    return { layers, configFile };
  }

  private async copy({ root, chainId, diffId }: UnpackedLayer, spool: Spool, pool: ScanPool): Promise<Inflow> {
    if (this.failed.has(chainId)) throw new Error('it could not be read before');
    // A spool of its own, since the other may be closed while a thread still writes.
    const own = new Spool();
    try {
      const record = pathOf(join(root, 'image/overlay2/layerdb'), chainId);
      const folder = join(root, 'overlay2', await readFile(join(record, 'cache-id'), 'utf8'), 'diff');
      const input = { tar: { index: join(record, 'tar-split.json.gz'), folder }, into: own.temporaryFile() };
      const deadline = new Deadline(this.options.timeout, this.options.signal);
      const { size, digest } = await deadline.run((signal) => pool.run('joinSplitTar', input, signal));
      if (digest !== diffId) throw new Error('its files do not make up the layer');
      spool.takeOver(own);
      return Inflow.of(new Bytes({ fd: input.into, offset: 0, size }), digest);
    } catch (error) {
      this.failed.add(chainId);
      throw error;
    } finally {
      own.close();
    }
  }
}

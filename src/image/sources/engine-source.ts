import type { Inflow } from '../../scan/inflow.js';
import { messageOf } from '../../util/errors.js';
import type { Deadline } from '../../util/time.js';
import type { EngineImage } from '../engine/images.js';
import type { Session } from '../engine/session.js';
import { samePlatform } from '../info.js';
import { openThroughContainer } from './container-source.js';
import type { ImageInStorage } from './engine-storage.js';
import type { Export, ExportClaim, Exporter } from './exporter.js';
import { attestationsOf } from './oci.js';
import type { AttestationBlobs, ImageParts, Keep, LayerBlob, OnArrival, OpenImage } from './open-image.js';

/** The engine tells sizes by history step, and not which steps made a layer. For planning disk, near is enough. */
function layerSizes({ info: { history, diffIds }, size }: EngineImage): number[] {
  const sizes = history.map((step) => step.size ?? 0).filter(Boolean);
  return diffIds.map((_, at) => (sizes.length > 0 ? (sizes[at] ?? 0) : size / diffIds.length));
}

interface EngineImageAccess {
  /** The image's, or where the engine does not tell it, the one that was asked for. */
  platform?: string;
  session: Session;
  inStorage(): Promise<ImageInStorage | undefined>;
  exporter: Exporter;
  deadline: Deadline;
  /** Set where its registry may be asked. */
  registry?: { image(): Promise<OpenImage | undefined>; attestations(): Promise<AttestationBlobs> };
  release(): Promise<void>;
}

const ADVICE = 'Read it with --source registry, or from the archive that it was loaded from';

/** The containerd store downloads no layer that it has unpacked from another blob, and then cannot export it. */
class Fallbacks {
  private exported?: Promise<Export>;
  private remote?: Promise<OpenImage | undefined>;
  private readonly claim: ExportClaim;

  constructor(
    private readonly image: EngineImage,
    private readonly access: EngineImageAccess,
  ) {
    const layers = layerSizes(image).map((size, at) => ({ diffId: image.info.diffIds[at] ?? '', size }));
    this.claim = access.exporter.claim({ imageId: image.id, platform: access.platform, layers });
  }

  export(mayWait = false): Promise<Export> {
    this.exported ??= this.claim.get(mayWait);
    return this.exported;
  }

  registry(): Promise<OpenImage | undefined> {
    this.remote ??= this.access.registry?.image() ?? Promise.resolve(undefined);
    return this.remote;
  }

  async openLayer(at: number, diffId: string, keep: Keep, onArrival?: OnArrival): Promise<Inflow> {
    const inStorage = await (await this.access.inStorage())?.layers[at]?.open(keep).catch(() => undefined);
    return inStorage ?? (await this.layer(diffId, onArrival)).open(keep, onArrival);
  }

  private async layer(diffId: string, onArrival: OnArrival | undefined): Promise<LayerBlob> {
    if (onArrival) this.claim.scanners.set(diffId, onArrival);
    let problem = "the engine's export lacks this layer";
    try {
      const layer = (await this.export(!onArrival)).layers.get(diffId);
      if (layer) return layer;
    } catch (error) {
      problem = messageOf(error);
    }
    const remote = await this.registry().catch((error) => {
      problem += `, and its registry did not give it (${messageOf(error)})`;
    });
    const layer = remote?.layers[remote.info.diffIds.indexOf(diffId)];
    if (!layer) throw new Error(`${problem}. ${ADVICE}`);
    return layer;
  }

  /** An export may hold other images with the same layers. The containerd store's id is that of a manifest. */
  async configFile(): Promise<Buffer | undefined> {
    const { id, info } = this.image;
    const inStorage = await this.access.inStorage();
    if (inStorage) return inStorage.configFile;
    const isOwn = ({ info: { imageId, digest = '' } }: ImageParts): boolean =>
      [imageId, digest].some((each) => each === id || each === info.imageId);
    const exported = await this.export().catch(() => undefined);
    const own =
      exported?.images.find(isOwn) ?? (await exported?.files.indexedImages(this.access.platform))?.find(isOwn);
    return (own ?? (await this.registry()))?.configFile;
  }

  /** The classic store keeps none of them, and the containerd store only those that it built or pulled. */
  async attestations(): Promise<AttestationBlobs> {
    const { attestations: kept, id, info } = this.image;
    const { registry } = this.access;
    if (kept === 'never-kept' && registry) return registry.attestations();
    const absent: AttestationBlobs = {
      blobs: [],
      coverage: { why: 'only-in-registry', detail: 'the engine lacks them' },
    };
    const fromEngine = async (): Promise<AttestationBlobs> => {
      const inStorage = await (await this.access.inStorage())?.attestations?.().catch(() => undefined);
      if (inStorage?.coverage === 'read') return inStorage;
      const indexed = await (await this.export()).files.indexedImages(this.access.platform);
      const own = indexed.filter((each) => [id, info.imageId].includes(each.info.digest ?? ''));
      return own.length > 0 ? attestationsOf(own) : absent;
    };
    const [local] = await Promise.allSettled([kept === 'absent' ? absent : fromEngine()]);
    if (local.status === 'fulfilled' && local.value.coverage === 'read') return local.value;
    const remote = await registry?.attestations();
    if (remote?.coverage === 'read') return remote;
    if (local.status === 'rejected') throw local.reason;
    return local.value;
  }

  async close(): Promise<void> {
    await this.claim.release();
    await this.access.release();
  }
}

/** For an image that the engine does not describe: its config as its export or its registry has it. */
async function describe(image: EngineImage, fallbacks: Fallbacks): Promise<OpenImage['info'] | undefined> {
  const { diffIds } = image.info;
  const { images = [] } = (diffIds.length > 0 && (await fallbacks.export().catch(() => undefined))) || {};
  // An export may hold other images of the run, so only a single one with these layers is surely this one.
  const [own, other] = images.filter(({ info }) => info.diffIds.join() === diffIds.join());
  return (other ? undefined : own)?.info ?? (await fallbacks.registry().catch(() => undefined))?.info;
}

/** An image of the engine. It is exported only if a layer is asked for that cannot be read where the engine stores it. */
export async function openEngineImage(image: EngineImage, access: EngineImageAccess): Promise<OpenImage> {
  const fallbacks = new Fallbacks(image, access);
  try {
    const described = image.isDescribed ? image.info : await describe(image, fallbacks);
    const opened = described ? undefined : await openThroughContainer(image, access);
    const info = {
      ...(described ?? (opened as OpenImage).info),
      imageId: image.info.imageId,
      digest: image.info.digest,
    };
    if (access.platform && !samePlatform(access.platform, info.platform)) {
      await opened?.close();
      throw new Error(`the engine has it for ${info.platform}, not ${access.platform}`);
    }
    const layers = layerSizes({ ...image, info }).map((size, at) => ({
      size,
      open: (keep: Keep, onArrival?: OnArrival): Promise<Inflow> =>
        fallbacks.openLayer(at, info.diffIds[at] ?? '', keep, onArrival),
    }));
    const close = async (): Promise<void> => {
      await opened?.close();
      await fallbacks.close();
    };
    const readConfigFile = (): Promise<Buffer | undefined> => fallbacks.configFile();
    // Only Docker's classic store loads an archive that lacks a layer.
    const isClassic = image.attestations === 'never-kept' && !access.session.engine.isPodman;
    const layersInEngine = isClassic ? layers.length : 0;
    const hasNone = image.attestations === 'none' || (image.attestations === 'never-kept' && !access.registry);
    const attestations = hasNone ? undefined : () => fallbacks.attestations();
    return {
      origin: 'engine',
      layers,
      ...opened,
      attestations,
      engineId: image.id,
      info,
      layersInEngine,
      readConfigFile,
      close,
    };
  } catch (error) {
    await fallbacks.close();
    throw error;
  }
}

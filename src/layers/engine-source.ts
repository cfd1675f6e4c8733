import type { Bytes } from '../content/bytes.js';
import type { Spool } from '../content/spool.js';
import type { EngineImage } from '../engine/images.js';
import type { Session } from '../engine/session.js';
import { messageOf } from '../model/errors.js';
import { samePlatform } from '../model/image.js';
import type { Deadline } from '../model/time.js';
import { openThroughContainer } from './container-source.js';
import type { Export, Exporter } from './exporter.js';
import type { LayerBlob, OpenImage } from './open-image.js';

/** The engine tells sizes by history step, and not which steps made a layer. For planning disk, near is enough. */
function layerSizes({ info: { history, diffIds }, size }: EngineImage): number[] {
  const sizes = history.map((step) => step.size ?? 0).filter(Boolean);
  return diffIds.map((_, at) => (sizes.length > 0 ? (sizes[at] ?? 0) : size / diffIds.length));
}

export interface EngineImageAccess {
  /** The image's, or where the engine does not tell it, the one that was asked for. */
  platform?: string;
  session: Session;
  exporter: Exporter;
  deadline: Deadline;
  /** The same image from its registry, where that may be asked. */
  fromRegistry(): Promise<OpenImage | undefined>;
  release(): Promise<void>;
}

const ADVICE = 'Read it with --source registry, or from the archive that it was loaded from';

/** The containerd store downloads no layer that it has unpacked from another blob, and then cannot export it. */
class Fallbacks {
  private exported?: Promise<Export>;
  private remote?: Promise<OpenImage | undefined>;

  constructor(
    private readonly image: EngineImage,
    private readonly access: EngineImageAccess,
  ) {}

  export(): Promise<Export> {
    this.exported ??= this.access.exporter.request(this.image.id, this.access.platform);
    return this.exported;
  }

  registry(): Promise<OpenImage | undefined> {
    this.remote ??= this.access.fromRegistry();
    return this.remote;
  }

  async layer(diffId: string): Promise<LayerBlob> {
    let problem = "the engine's export lacks this layer";
    try {
      const layer = (await this.export()).layers.get(diffId);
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

  async close(): Promise<void> {
    // A failed export is already a gap, and holds nothing.
    await (await this.exported?.catch(() => undefined))?.release();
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

/** An image of the engine. It is exported only if one of its layers is asked for. */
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
      open: async (spool: Spool): Promise<Bytes> => (await fallbacks.layer(info.diffIds[at] ?? '')).open(spool),
    }));
    const close = async (): Promise<void> => {
      await opened?.close();
      await fallbacks.close();
    };
    return { origin: 'engine', layers, ...opened, engineId: image.id, info, close };
  } catch (error) {
    await fallbacks.close();
    throw error;
  }
}

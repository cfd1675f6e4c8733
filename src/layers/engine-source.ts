import type { Bytes } from '../content/bytes.js';
import type { Spool } from '../content/spool.js';
import type { EngineImage } from '../engine/images.js';
import type { Export, Exporter } from './exporter.js';
import type { OpenImage } from './open-image.js';

/** The engine tells sizes by history step, and not which steps made a layer. For planning disk, near is enough. */
function layerSizes({ info: { history, diffIds }, size }: EngineImage): number[] {
  const sizes = history.map((step) => step.size ?? 0).filter(Boolean);
  return diffIds.map((_, at) => (sizes.length > 0 ? (sizes[at] ?? 0) : size / diffIds.length));
}

export interface EngineImageAccess {
  exporter: Exporter;
  /** The same image from its registry, where that may be asked. */
  fromRegistry(): Promise<OpenImage | undefined>;
  release(): Promise<void>;
}

/** An image of the engine. It is exported only if one of its layers is asked for. */
export function openEngineImage(image: EngineImage, { exporter, fromRegistry, release }: EngineImageAccess): OpenImage {
  const { info } = image;
  let exported: Promise<Export> | undefined;
  const open = async (at: number, spool: Spool): Promise<Bytes> => {
    exported ??= exporter.request(info.imageId);
    const layer = (await exported).layers.get(info.diffIds[at] ?? '') ?? (await fromRegistry())?.layers[at];
    if (!layer) throw new Error("the engine's export lacks this layer; --source registry reads it from the registry");
    return layer.open(spool);
  };
  return {
    origin: 'engine',
    info,
    layers: layerSizes(image).map((size, at) => ({ size, open: (spool) => open(at, spool) })),
    close: async () => {
      // A failed export is already a gap, and holds nothing.
      await (await exported?.catch(() => undefined))?.release();
      await release();
    },
  };
}

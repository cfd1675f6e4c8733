import type { Bytes } from '../content/bytes.js';
import type { Spool } from '../content/spool.js';
import type { Container, ContainerDetails } from '../engine/container.js';
import type { GapDraft } from '../model/errors.js';
import type { ImageInfo } from '../model/image.js';

export interface LayerBlob {
  /** About how much disk it takes while it is read. */
  size: number;
  /** Of the blob as stored, where a manifest states it. The diff id is checked in any case. */
  digest?: string;
  /** Plain or compressed. A download goes into `spool`; other bytes last until the image is closed. */
  open(spool: Spool): Promise<Bytes>;
}

/** An image from any source. */
export interface OpenImage {
  /** A `file` may be damaged where the cache's copy is sound, so its layers are always verified. */
  origin: 'engine' | 'registry' | 'file';
  info: ImageInfo;
  /** Tells it from the other images of its file. */
  name?: string;
  /** One for each diff id. */
  layers: LayerBlob[];
  /** Its config file, from which it can be loaded into an engine. */
  configFile?: Buffer;
  /** Set where the engine has it: the id that a container is made from. */
  engineId?: string;
  /** What its source cannot show of it. */
  gaps?: GapDraft[];
  /** For `container:NAME`: the container that was made from it. */
  running?: { container: Container; details: ContainerDetails };
  close(): Promise<void>;
}

export type ImageParts = Omit<OpenImage, 'origin' | 'close'>;

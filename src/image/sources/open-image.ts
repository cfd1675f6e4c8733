import type { Coverage } from '../../scan/coverage.js';
import type { Inflow } from '../../scan/inflow.js';
import type { Spool } from '../../scan/spool.js';
import type { GapDraft } from '../../util/gaps.js';
import type { Container, ContainerDetails } from '../engine/container.js';
import type { HostAccess } from '../engine/host-access.js';
import type { Attestation, ImageInfo } from '../info.js';

/** Gets bytes that have begun to arrive, and may turn out to be the layer. */
export type OnArrival = (blob: Inflow) => void;

/** Gets a copy of a layer once, for all images that have it. `key` tells its copies apart. */
export type Keep = (key: string, get: (spool: Spool) => Promise<Inflow>) => Promise<Inflow>;

export interface LayerBlob {
  /** About how much disk it takes while it is read. */
  size: number;
  /** Of the blob as stored, where a manifest states it. The diff id is checked in any case. */
  digest?: string;
  /** Resolves once all of it is there, plain or compressed. */
  open(keep: Keep, onArrival?: OnArrival): Promise<Inflow>;
}

interface AttestationBlob {
  name: Attestation['name'];
  /** Verified against its digest. */
  data: Buffer;
}

export interface AttestationBlobs {
  blobs: AttestationBlob[];
  coverage: Coverage;
}

/** An image from any source. */
export interface OpenImage {
  /**
   * A `file` may be damaged where the cache's copy is sound, so its layers are always verified. A `repair` is made
   * from an image that is still open, and has yet to be written.
   */
  origin: 'engine' | 'registry' | 'file' | 'repair';
  info: ImageInfo;
  /** Tells it from the other images of its file. */
  name?: string;
  /** One for each diff id. */
  layers: LayerBlob[];
  /** Reads what is published with it. Missing where it certainly has none. */
  attestations?(): Promise<AttestationBlobs>;
  /** Its config file, from which it can be loaded into an engine. */
  configFile?: Buffer;
  /** For an image of the engine, whose config file comes only with its export. */
  readConfigFile?(): Promise<Buffer | undefined>;
  /** So many of its lowest layers may be left out when it is loaded, since the engine has them and does not ask for them. */
  layersInEngine?: number;
  /** Set where the engine has it: the id that a container is made from. */
  engineId?: string;
  /** What its source cannot show of it. */
  gaps?: GapDraft[];
  /** For `container:NAME`: the container that was made from it. */
  running?: { container: Container; details: ContainerDetails; hostAccess: HostAccess[] };
  close(): Promise<void>;
}

export type ImageParts = Omit<OpenImage, 'origin' | 'close'>;

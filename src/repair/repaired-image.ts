import { sha256Of } from '../image/registry/documents.js';
import { compressionOf } from '../scan/archives/compression.js';
import { Bytes } from '../scan/bytes.js';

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

export const blobOf = (content: Buffer): Blob => ({ digest: sha256Of(content), bytes: Bytes.of(content) });
export const jsonOf = (value: unknown): Buffer => Buffer.from(JSON.stringify(value));
export const pathOf = ({ digest }: Blob): string => `blobs/sha256/${digest.slice('sha256:'.length)}`;
export const methodOf = ({ bytes }: Blob): string | undefined => compressionOf(bytes.read(0, 8));

/** The stored layers where their compression is one of `methods`, and else the plain ones. */
export const layersOf = ({ layers }: RepairedImage, methods: string[]): Blob[] =>
  layers.map(({ plain, stored }) => (methods.includes(methodOf(stored) ?? '') ? stored : plain));

import { z } from 'zod';
import { platformName, samePlatform } from '../model/image.js';
import { uniqueBy } from '../model/text.js';
import {
  type Descriptor,
  indexSchema,
  infoFromConfig,
  manifestSchema,
  parseDocument,
  sha256Of,
} from '../registry/documents.js';
import type { ImageParts, LayerBlob } from './open-image.js';

/** A registry or an OCI layout. */
export interface BlobStore {
  document(digest: string, kind: 'manifests' | 'blobs'): Promise<Buffer>;
  layer(descriptor: Descriptor): LayerBlob;
}

const MOST_MANIFESTS = 10_000;
const HOST_PLATFORM = platformName('linux', process.arch);

const platformOf = ({ platform }: Descriptor): string | undefined =>
  platform ? platformName(platform.os, platform.architecture, platform.variant) : undefined;

function isAttestation(descriptor: Descriptor): boolean {
  return (
    platformOf(descriptor) === 'unknown/unknown' ||
    descriptor.annotations?.['vnd.docker.reference.type'] === 'attestation-manifest'
  );
}

/** Of the variants of one image: the one asked for; else this machine's; else all that there are. */
export function ofPlatform<T>(
  variants: T[],
  platformOf: (variant: T) => string | undefined,
  wanted: string | undefined,
): T[] {
  const fitting = variants.filter((variant) =>
    samePlatform(platformOf(variant) ?? wanted ?? HOST_PLATFORM, wanted ?? HOST_PLATFORM),
  );
  if (fitting.length > 0 || !wanted) return fitting.length > 0 ? fitting : variants;
  if (variants.length === 0) return [];
  throw new Error(`there is no image for ${wanted}, only for ${[...new Set(variants.map(platformOf))].join(', ')}`);
}

/** The images that some descriptors lead to, through any nesting of indexes. */
export async function resolveImages(
  store: BlobStore,
  roots: Descriptor[],
  platform: string | undefined,
): Promise<ImageParts[]> {
  const read = async (digest: string, kind: 'manifests' | 'blobs'): Promise<Buffer> => {
    const bytes = await store.document(digest, kind);
    if (sha256Of(bytes) !== digest) throw new Error(`the blob ${digest} is damaged: its digest differs`);
    return bytes;
  };
  const images: ImageParts[] = [];
  const seen = new Set<string>();
  const visit = async (descriptors: Descriptor[], top?: string): Promise<void> => {
    for (const { digest } of ofPlatform(
      descriptors.filter((each) => !isAttestation(each)),
      platformOf,
      platform,
    )) {
      if (seen.has(digest)) continue;
      if (seen.add(digest).size > MOST_MANIFESTS) throw new Error('the index lists too many manifests');
      const document = parseDocument(
        await read(digest, 'manifests'),
        z.union([manifestSchema, indexSchema]),
        `the manifest ${digest}`,
      );
      if ('manifests' in document) await visit(document.manifests, top ?? digest);
      // Signatures and other artifacts have a config of another type.
      else if (/image\.(config\.)?v1\+json$|^application\/octet-stream$|^$/.test(document.config.mediaType ?? '')) {
        const configFile = await read(document.config.digest, 'blobs');
        const info = { ...infoFromConfig(configFile), digest: top ?? digest };
        info.notes.annotations = document.annotations;
        images.push({ info, configFile, layers: (document.layers ?? []).map((layer) => store.layer(layer)) });
      }
    }
  };
  await visit(roots);
  return uniqueBy(
    ofPlatform(images, ({ info }) => info.platform, platform),
    ({ info }) => info.imageId,
  );
}

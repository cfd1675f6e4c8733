import * as z from 'zod';
import { graver } from '../../scan/coverage.js';
import { LimitError } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { sizeText, uniqueBy } from '../../util/text.js';
import { platformName, samePlatform } from '../info.js';
import {
  type Descriptor,
  indexSchema,
  infoFromConfig,
  manifestSchema,
  parseDocument,
  sha256Of,
} from '../registry/documents.js';
import type { AttestationBlobs, ImageParts, LayerBlob } from './open-image.js';

/** A registry or an OCI layout. */
export interface BlobStore {
  document(digest: string, kind: 'manifests' | 'blobs'): Promise<Buffer>;
  /** It is read later than the documents, and may be much larger. */
  attestation(descriptor: Descriptor, kind: 'manifests' | 'blobs'): Promise<Buffer>;
  layer(descriptor: Descriptor): LayerBlob;
  /** For a store that may list a blob and not have it. */
  has?(digest: string): boolean;
}

/** A blob or a platform that is asked for is not there. */
export class AbsentError extends Error {}

const anyManifest = z.union([manifestSchema, indexSchema]);
const MOST_MANIFESTS = 10_000;
const HOST_PLATFORM = platformName('linux', process.arch);

const platformOf = ({ platform }: Descriptor): string | undefined =>
  platform ? platformName(platform.os, platform.architecture, platform.variant) : undefined;

// https://github.com/moby/buildkit/blob/master/docs/attestations/attestation-storage.md
export const SUBJECT = 'io.containerd.manifest.subject';
const subjectOf = ({ annotations }: Descriptor): string | undefined =>
  annotations?.['vnd.docker.reference.digest'] ?? annotations?.[SUBJECT];

export function isAttestation(descriptor: Descriptor): boolean {
  return (
    subjectOf(descriptor) !== undefined ||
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
  throw new AbsentError(
    `there is no image for ${wanted}, only for ${[...new Set(variants.map(platformOf))].join(', ')}`,
  );
}

async function verified(digest: string, reading: Promise<Buffer>): Promise<Buffer> {
  const bytes = await reading;
  if (sha256Of(bytes) !== digest) throw new Error(`the blob ${digest} is damaged: its digest differs`);
  return bytes;
}

async function readManifest(digest: string, reading: Promise<Buffer>): Promise<z.infer<typeof anyManifest>> {
  return parseDocument(await verified(digest, reading), anyManifest, `the manifest ${digest}`);
}

/** One that a store lists and lacks was left in the registry when the image was pulled. */
async function readAttestations(store: BlobStore, manifests: Descriptor[]): Promise<AttestationBlobs> {
  const found: AttestationBlobs = { blobs: [], coverage: 'read' };
  const present = (listed: Descriptor[]): Descriptor[] => {
    const here = listed.filter(({ digest }) => store.has?.(digest) ?? true);
    if (here.length < listed.length)
      found.coverage = { why: 'only-in-registry', detail: 'they are listed, and not here' };
    return here;
  };
  for (const descriptor of present(manifests)) {
    const manifest = await readManifest(descriptor.digest, store.attestation(descriptor, 'manifests'));
    for (const layer of present(('layers' in manifest && manifest.layers) || [])) {
      if (layer.size > LIMITS.attestationBytes)
        throw new LimitError(`an attestation is larger than ${sizeText(LIMITS.attestationBytes)}`);
      const data = await verified(layer.digest, store.attestation(layer, 'blobs'));
      found.blobs.push({ name: data.includes('slsa.dev/provenance') ? 'provenance' : 'attestation', data });
    }
  }
  return found;
}

/** The images that some descriptors lead to, through any nesting of indexes. */
export async function resolveImages(
  store: BlobStore,
  roots: Descriptor[],
  platform: string | undefined,
): Promise<ImageParts[]> {
  const images: ImageParts[] = [];
  const seen = new Set<string>();
  const visit = async (
    descriptors: Descriptor[],
    above: Descriptor[],
    notes: unknown[],
    top?: string,
  ): Promise<void> => {
    const attestations = [...above, ...descriptors.filter(isAttestation)];
    const variants = descriptors.filter((each) => !isAttestation(each));
    for (const { digest, annotations } of ofPlatform(variants, platformOf, platform)) {
      if (seen.has(digest)) continue;
      if (seen.add(digest).size > MOST_MANIFESTS) throw new Error('the index lists too many manifests');
      const document = await readManifest(digest, store.document(digest, 'manifests'));
      if ('manifests' in document)
        await visit(document.manifests, attestations, [...notes, annotations, document.annotations], top ?? digest);
      // Signatures and other artifacts have a config of another type.
      else if (/image\.(config\.)?v1\+json$|^application\/octet-stream$|^$/.test(document.config.mediaType ?? '')) {
        const configFile = await verified(document.config.digest, store.document(document.config.digest, 'blobs'));
        const info = { ...infoFromConfig(configFile), digest: top ?? digest };
        Object.assign(info.notes, {
          annotations: document.annotations,
          index: [...notes, annotations].filter(Boolean),
        });
        const own = attestations.filter((each) => [digest, top, undefined].includes(subjectOf(each)));
        images.push({
          info,
          configFile,
          layers: (document.layers ?? []).map((layer) => store.layer(layer)),
          attestations: own.length > 0 ? () => readAttestations(store, own) : undefined,
        });
      }
    }
  };
  await visit(roots, [], []);
  return uniqueBy(
    ofPlatform(images, ({ info }) => info.platform, platform),
    ({ info }) => info.imageId,
  );
}

/** For a `docker save`, whose index may list other platforms and images than it has blobs for. */
export async function presentImages(store: BlobStore, roots: Descriptor[], platform?: string): Promise<ImageParts[]> {
  const attestations = roots.filter(isAttestation);
  const images: ImageParts[] = [];
  for (const root of roots.filter((each) => !isAttestation(each)))
    images.push(...(await resolveImages(store, [root, ...attestations], platform).catch(ignoreAbsent)));
  return images;
}

function ignoreAbsent(error: Error): never[] {
  if (error instanceof AbsentError) return [];
  throw error;
}

/** The attestations of all these images together. */
export async function attestationsOf(images: ImageParts[]): Promise<AttestationBlobs> {
  const each = await Promise.all(images.flatMap((image) => image.attestations?.() ?? []));
  return {
    blobs: each.flatMap(({ blobs }) => blobs),
    coverage: each.map(({ coverage }) => coverage).reduce(graver, 'read'),
  };
}

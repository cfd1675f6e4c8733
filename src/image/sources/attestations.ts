import type { Coverage } from '../../scan/coverage.js';
import type { Content } from '../../scan/entry.js';
import { PROVENANCE } from '../../scan/metadata.js';
import { scanBlobs } from '../../scan/scan-batches.js';
import { type Collected, Gaps } from '../../util/gaps.js';
import type { Attestation } from '../info.js';
import type { LayerStore } from './layer-store.js';
import type { OpenImage } from './open-image.js';

export interface Attestations {
  all: Attestation[];
  coverage: Coverage;
}

async function storedOrScanned(image: OpenImage, store: LayerStore): Promise<Attestations | undefined> {
  if (!image.attestations) return undefined;
  const { pool, cache } = store.options;
  const { origin, engineId, info } = image;
  // A file may lack blobs that another copy of the image has, so it is read each time.
  const key = origin === 'file' ? undefined : ['attestations', engineId, info.imageId, info.digest, store.searches];
  const stored = key && (await cache.read(key));
  if (stored) return stored[0] as Attestations;

  const { blobs, coverage } = await image.attestations();
  const all: Attestation[] = [];
  const inputs = blobs.map((blob, at) => ({ ...blob, at, path: blob.name === 'provenance' ? PROVENANCE : '' }));
  const keep = ({ name, at }: (typeof inputs)[number], content: Content): void => {
    all[at] = { name, content };
  };
  if (inputs.length > 0) await store.work('scanning', (signal) => scanBlobs(inputs, { pool, signal }, keep));
  if (key && coverage === 'read') await cache.write(key, [{ all, coverage }]);
  return { all, coverage };
}

/** Scans the provenance and the other documents that are published with an image. */
export async function scanAttestations(
  image: OpenImage,
  store: LayerStore,
): Promise<Collected<Attestations | undefined>> {
  const gaps = new Gaps();
  return gaps.with(await gaps.attempt({ probe: 'attestations' }, () => storedOrScanned(image, store)));
}

import pLimit from 'p-limit';
import { LIMITS } from '../model/limits.js';
import { parseReference } from '../model/reference.js';
import { Deadline } from '../model/time.js';
import { Repository } from '../registry/client.js';
import { sha256Of } from '../registry/documents.js';
import type { Cache } from './cache.js';
import { type BlobStore, resolveImages } from './oci.js';
import type { OpenImage } from './open-image.js';

/** A layer is kept both as downloaded and plain, and plain it is about three times as large. */
const DISK_PER_BYTE = 4;

/** `docker://` and `--source registry`. */
export class RegistrySource {
  private readonly downloads;
  private readonly lookups;

  constructor(
    private readonly cache: Cache,
    private readonly options: { pullJobs: number; timeout: number; signal: AbortSignal },
  ) {
    this.downloads = pLimit(options.pullJobs);
    this.lookups = pLimit(options.pullJobs);
  }

  open(name: string, platform: string | undefined, deadline: Deadline): Promise<OpenImage[]> {
    return this.lookups(() => deadline.run((signal) => this.lookUp(name, platform, signal)));
  }

  private async lookUp(name: string, platform: string | undefined, signal: AbortSignal): Promise<OpenImage[]> {
    const { registry, repository: path, version } = parseReference(name);
    const repository = new Repository(registry, path);
    // Even a digest is asked about: the cache must not vouch for an image that the registry does not have.
    const stated = await repository.digestOfTag(version, signal);
    const digest = version.startsWith('sha256:')
      ? version
      : (stated ?? sha256Of(await repository.document(`manifests/${version}`, signal)));
    const store: BlobStore = {
      document: async (wanted, kind) => {
        const download = async (): Promise<string> => {
          const bytes = await repository.document(`${kind}/${wanted}`, signal);
          if (sha256Of(bytes) !== wanted)
            throw new Error(`the registry's blob ${wanted} is damaged: its digest differs`);
          return bytes.toString('latin1');
        };
        return Buffer.from(await this.cache.remember(['document', wanted], download), 'latin1');
      },
      layer: (layer) => ({
        size: layer.size * DISK_PER_BYTE,
        digest: layer.digest,
        // On its own time, not the image's: other images may be waiting for this layer too.
        open: (spool) =>
          this.downloads(() =>
            new Deadline(this.options.timeout, this.options.signal).run((limit) =>
              repository.blob(layer.digest, (chunks) => spool.collect(chunks, LIMITS.layerBytes), limit),
            ),
          ),
      }),
    };
    const images = await resolveImages(store, [{ digest, size: 0 }], platform);
    if (images.length === 0) throw new Error(`${name} is not an image`);
    return images.map((image) => ({
      ...image,
      origin: 'registry',
      name: images.length > 1 ? image.info.platform : undefined,
      close: async () => {},
    }));
  }
}

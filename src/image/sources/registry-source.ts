import { skipFor } from '../../scan/coverage.js';
import type { Inflow } from '../../scan/inflow.js';
import type { Spool } from '../../scan/spool.js';
import { LIMITS } from '../../util/limits.js';
import type { Queue } from '../../util/queue.js';
import { Deadline } from '../../util/time.js';
import type { Cache } from '../cache/cache.js';
import { parseReference } from '../reference.js';
import type { Registries, Repository } from '../registry/client.js';
import { sha256Of } from '../registry/documents.js';
import { StatusError } from '../registry/refusals.js';
import { attestationsOf, type BlobStore, resolveImages } from './oci.js';
import type { AttestationBlobs, OpenImage } from './open-image.js';

/** A name whose tag has been looked up. */
interface PinnedName {
  digest: string;
  isIndex: boolean;
  open(platform: string | undefined, deadline: Deadline): Promise<OpenImage[]>;
}

/** A layer is kept both as downloaded and plain, and plain it is about three times as large. */
const DISK_PER_BYTE = 4;
/** For a registry that is asked about an image which the engine already has. */
const PATIENCE = 10_000;

/** `docker://` and `--source registry`. */
export class RegistrySource {
  /** The registries that did not answer when asked for attestations, and why. */
  private readonly silent = new Map<string, unknown>();

  constructor(
    private readonly registries: Registries,
    private readonly cache: Cache,
    private readonly options: {
      queues: Record<'lookups' | 'attestationLookups' | 'downloads', Queue>;
      timeout: number;
      signal: AbortSignal;
    },
  ) {}

  /** Even a digest is asked about, so that the cache never stands in for an image that the registry does not have. */
  pin(name: string, deadline: Deadline): Promise<PinnedName> {
    const reference = parseReference(name);
    const repository = this.registries.repository(reference);
    const pin = async (signal: AbortSignal): Promise<PinnedName> => {
      const { digest, isIndex } = await repository.describe(reference.version, signal);
      const open: PinnedName['open'] = async (platform, time) => {
        const images = await this.lookUp(time, (limit) =>
          resolveImages(this.storeOf(repository, limit), [{ digest, size: 0 }], platform),
        );
        if (images.length === 0) throw new Error(`${name} is not an image`);
        return images.map((image) => ({
          ...image,
          origin: 'registry',
          name: images.length > 1 ? image.info.platform : undefined,
          close: async () => {},
        }));
      };
      return { digest, isIndex, open };
    };
    return this.lookUp(deadline, pin);
  }

  async open(name: string, platform: string | undefined, deadline: Deadline): Promise<OpenImage[]> {
    return (await this.pin(name, deadline)).open(platform, deadline);
  }

  /**
   * For an image of the engine. It is whole without its registry, so one that does not answer is no gap.
   * An attestation that the registry lists and then does not give is one.
   */
  async attestations(name: string, platform: string | undefined): Promise<AttestationBlobs> {
    const { registry } = parseReference(name);
    const { timeout, signal, queues } = this.options;
    let images: OpenImage[];
    try {
      const pinned = await queues.attestationLookups(async () => {
        if (this.silent.has(registry)) throw this.silent.get(registry);
        return this.pin(name, new Deadline(PATIENCE, signal, 'the wait for its registry')).catch((error) => {
          if (!(error instanceof StatusError)) this.silent.set(registry, error);
          throw error;
        });
      });
      images = pinned.isIndex ? await pinned.open(platform, new Deadline(timeout, signal)) : [];
    } catch (error) {
      return {
        blobs: [],
        coverage: skipFor(error, 'only-in-registry', 'its registry did not tell whether it has any: '),
      };
    }
    return attestationsOf(images);
  }

  private lookUp<T>(deadline: Deadline, step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.options.queues.lookups(() => deadline.run(step));
  }

  /** On its own time, not an image's: other images may be waiting for the same blob. */
  private download<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return this.options.queues.downloads(() => new Deadline(this.options.timeout, this.options.signal).run(step));
  }

  private storeOf(repository: Repository, lookUpSignal: AbortSignal): BlobStore {
    const { cache } = this;
    return {
      // Manifests are cached, as Docker Hub counts each as a pull. A config may hold any secret, and never is.
      document: async (digest, kind) => {
        const [stored] = (kind === 'manifests' && (await cache.read(['manifest', digest]))) || [];
        if (typeof stored === 'string') return Buffer.from(stored, 'latin1');
        const bytes = await repository.document(`${kind}/${digest}`, lookUpSignal);
        if (sha256Of(bytes) !== digest) throw new Error(`the registry's blob ${digest} is damaged: its digest differs`);
        if (kind === 'manifests') await cache.write(['manifest', digest], [bytes.toString('latin1')]);
        return bytes;
      },
      attestation: ({ digest }, kind) =>
        this.download((signal) => repository.document(`${kind}/${digest}`, signal, LIMITS.attestationBytes)),
      layer: ({ size, digest }) => ({
        size: size * DISK_PER_BYTE,
        digest,
        open: (keep, onArrival) => {
          const receive = async (spool: Spool, signal: AbortSignal): Promise<Inflow> => {
            const blob = spool.receive(repository.blob(digest, signal), LIMITS.layerBytes);
            onArrival?.(blob);
            await blob.whole();
            return blob;
          };
          return keep(digest, (spool) => this.download((signal) => receive(spool, signal)));
        },
      }),
    };
  }
}

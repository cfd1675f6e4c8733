/** Chooses the blobs of a store that are read, and scans those that no other task has. */
import type { Content } from '../model/entry.js';
import { RecentMap } from '../model/recent.js';
import { oncePer } from '../model/shared.js';
import { plural } from '../model/text.js';
import type { Pace } from '../model/time.js';
import { type BlobToScan, scanPacked, sizesInPack } from '../scan/pack-batches.js';
import type { ScanPool } from '../scan/pool.js';
import { scanBlobs, type Threads } from '../scan/scan-batches.js';
import type { OpenedPack } from './opened-pack.js';
import type { PublicHistory } from './public-history.js';
import type { ObjectStore } from './store.js';

export interface BlobChoice extends Threads {
  /** There are answers or protected programs to compare with. */
  isCompared: boolean;
  /** Some answer is known only by that digest. */
  needsSha256: boolean;
  /** The keys of the searches for `--secret-env` values. */
  valueKeys: string[];
  /** The sizes that a file with the answer would have. */
  sizes: number[];
  history: PublicHistory;
}

interface ChosenBlob {
  id: string;
  /** It is upstream's, so a token in it is no finding and is not looked for. */
  isPublic: boolean;
  read(): Buffer | undefined;
}

/**
 * In a pack up to this size, every blob is compared with the answers. In a larger one, a public blob only if its size
 * is near.
 */
const SMALL_PACK = 20_000;

/** A blob counts once, and once more for each member, secret and search that hit. */
const MOST_FLEET_WEIGHT = 100_000;

function weightOf({ members = [], secrets = [], found = {} }: Content): number {
  const own = 1 + secrets.length + Object.keys(found).length;
  return members.reduce((sum, { content }) => sum + weightOf(content), own);
}

/**
 * The scans of a round, since the images of a fleet hold clones of few projects. Another pack's blob is still inflated
 * and hashed, so that neither damage nor a wrong index goes unseen.
 */
const fleetScansOf = oncePer((_: ScanPool) => new RecentMap<string, Content>(MOST_FLEET_WEIGHT, weightOf));

/** Only the very same scan serves, so that no result depends on the order of the images. */
const scanKey = (id: string, { isPublic, needsSha256 }: BlobToScan): string => `${id} ${isPublic} ${needsSha256}`;

const isNear = (size: number, wanted: number): boolean => Math.abs(size - wanted) <= 256 + wanted / 50;

async function* chosenIn(
  { pack, commits }: OpenedPack,
  store: ObjectStore,
  { isCompared, needsSha256, valueKeys, sizes, history, signal }: BlobChoice,
  pace: Pace,
): AsyncGenerator<ChosenBlob & BlobToScan> {
  const isSmall = pack.count <= SMALL_PACK;
  const hasValues = valueKeys.length > 0;
  // Listing the public blobs takes long, and a fetched pack of public commits has no others. A repack adds the
  // blobs that were only staged, and leaves `info/packs` behind.
  const isAsFetched = !store.folder.files.has('objects/info/packs');
  const isUpstreams =
    !isSmall && isAsFetched && commits.size > 0 && [...commits.keys()].every((id) => history.commits.has(id));
  // Where the history cannot be listed, no blob is known to be public, and all are read.
  const orNone = (error: unknown): Set<string> => {
    signal.throwIfAborted();
    store.noteDamage(error);
    return new Set();
  };
  const publicBlobs = hasValues || isUpstreams ? undefined : await history.blobs().catch(orNone);
  let passedOver = 0;
  for (const { type, id, offset, size, read } of isUpstreams && !hasValues && !isCompared ? [] : pack.objects()) {
    await pace();
    if (type !== 'blob') continue;
    const isPublic = !hasValues && (publicBlobs?.has(id()) ?? true);
    if (!isPublic || (isSmall && isCompared) || sizes.some((each) => isNear(size(), each)))
      yield { id: id(), offset, isPublic, needsSha256, read };
    else passedOver++;
  }
  const detail = `${plural(passedOver, 'blob')} of upstream's history were compared only by their ids and sizes`;
  if (isCompared && passedOver > 0) store.skip({ why: 'upstream-history', detail });
}

/** Gives `visit` the scan of each chosen blob, in any order. */
export async function visitBlobs(
  store: ObjectStore,
  choice: BlobChoice,
  pace: Pace,
  visit: (id: string, content: Content) => void,
): Promise<void> {
  const fleetScans = fleetScansOf(choice.pool);
  // Only what fails to be listed or inflated is damage. A failure of the threads is thrown.
  async function* untilDamage<T>(items: AsyncIterable<T> | Iterable<T>): AsyncGenerator<T> {
    try {
      yield* items;
    } catch (error) {
      choice.signal.throwIfAborted();
      store.noteDamage(error);
    }
  }
  function* inflated<Blob extends ChosenBlob>(blobs: Blob[]): Generator<Blob & { data: Buffer }> {
    for (const blob of blobs) {
      const data = blob.read();
      if (data) yield { ...blob, data };
    }
  }
  async function* unscanned(opened: OpenedPack): AsyncGenerator<ChosenBlob & BlobToScan> {
    for await (const blob of chosenIn(opened, store, choice, pace)) {
      const earlier = opened.scans.get(blob.id);
      const isEnough = earlier && (blob.isPublic || !earlier.isPublic) && (earlier.content.sha256 || !blob.needsSha256);
      if (isEnough) visit(blob.id, earlier.content);
      else yield { ...blob, known: fleetScans.get(scanKey(blob.id, blob)) };
    }
  }

  const loose = [...store.loose].flatMap(([id, { isBlob }]) =>
    isBlob ? { id, isPublic: false, read: () => store.read(id)?.data } : [],
  );
  await scanBlobs(untilDamage(inflated(loose)), choice, ({ id }, content) => visit(id, content));
  for (const { opened } of store.packs) {
    const keep = (blob: ChosenBlob & BlobToScan, content: Content): void => {
      const { id, isPublic } = blob;
      opened.keepScan(id, { content, isPublic });
      fleetScans.set(scanKey(content.blobId, blob), content);
      visit(id, content);
    };
    await opened.inTurn(async () => {
      const { pack } = opened;
      const goesBySize = choice.sizes.length > 0 && choice.valueKeys.length === 0 && pack.count > SMALL_PACK;
      if (goesBySize && !pack.isInMemory) await pack.measureBlobs((offsets) => sizesInPack(pack.ref, offsets, choice));
      const unread = await scanPacked(pack.ref, untilDamage(unscanned(opened)), choice, keep);
      await scanBlobs(untilDamage(inflated(unread)), choice, keep);
    });
  }
}

/** Chooses the blobs of a store that are read, and scans those that no other task has. */
import type { Content } from '../model/entry.js';
import { RecentMap } from '../model/recent.js';
import { oncePer } from '../model/shared.js';
import { plural } from '../model/text.js';
import type { Pace } from '../model/time.js';
import type { ScanPool } from '../scan/pool.js';
import { type BlobToScan, scanBlobs, scanPacked, type Threads } from '../scan/scan-batches.js';
import type { BlobScan, OpenedPack } from './opened-pack.js';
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

const MOST_FLEET_SCANS = 100_000;

/**
 * The scans of a round by the blob id that was computed, since the images of a fleet hold clones of few projects.
 * Another pack's blob is still inflated and hashed, so that neither damage nor a wrong index goes unseen.
 */
const fleetScansOf = oncePer(
  (_: ScanPool) =>
    new RecentMap<string, BlobScan>(MOST_FLEET_SCANS, ({ content }) => 1 + (content.members?.length ?? 0)),
);

/** A scan's content, if it looked for all that this blob needs. */
function ifEnough(scan: BlobScan | undefined, { isPublic, needsSha256 }: BlobToScan): Content | undefined {
  return scan && (isPublic || !scan.isPublic) && (scan.content.sha256 || !needsSha256) ? scan.content : undefined;
}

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
  function* inflated(blobs: ChosenBlob[]): Generator<ChosenBlob & { data: Buffer }> {
    for (const blob of blobs) {
      const data = blob.read();
      if (data) yield { ...blob, data };
    }
  }
  async function* unscanned(opened: OpenedPack): AsyncGenerator<ChosenBlob & BlobToScan> {
    for await (const blob of chosenIn(opened, store, choice, pace)) {
      const earlier = ifEnough(opened.scans.get(blob.id), blob);
      if (earlier) visit(blob.id, earlier);
      else yield { ...blob, known: ifEnough(fleetScans.get(blob.id), blob) };
    }
  }

  const loose = [...store.loose].flatMap(([id, { isBlob }]) =>
    isBlob ? { id, isPublic: false, read: () => store.read(id)?.data } : [],
  );
  await scanBlobs(untilDamage(inflated(loose)), choice, ({ id }, content) => visit(id, content));
  for (const { opened } of store.packs) {
    const keep = ({ id, isPublic, known }: ChosenBlob & Pick<BlobToScan, 'known'>, content: Content): void => {
      opened.keepScan(id, { content, isPublic });
      if (content !== known) fleetScans.set(content.blobId, { content, isPublic });
      visit(id, content);
    };
    await opened.inTurn(async () => {
      const unread = await scanPacked(opened.pack, untilDamage(unscanned(opened)), choice, keep);
      await scanBlobs(untilDamage(inflated(unread)), choice, keep);
    });
  }
}

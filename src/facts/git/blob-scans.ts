/** Chooses the blobs of a store that are read, and scans those that no other task has. */
import { type Content, weightOf } from '../../scan/entry.js';
import { type BlobToScan, scanPacked } from '../../scan/pack-batches.js';
import type { ScanPool, Threads } from '../../scan/pool.js';
import { scanBlobs } from '../../scan/scan-batches.js';
import { RecentMap } from '../../util/recent.js';
import { oncePer } from '../../util/shared.js';
import type { Pace } from '../../util/time.js';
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
  history: PublicHistory;
}

interface ChosenBlob {
  id: string;
  /** It is of the given base's past, so a token in it is no finding and is not looked for. */
  isPublic: boolean;
  read(): Buffer | undefined;
}

const MOST_FLEET_WEIGHT = 100_000;

/**
 * The scans of a round, since the images of a fleet hold clones of few projects. Another pack's blob is still inflated
 * and hashed, so that neither damage nor a wrong index goes unseen.
 */
const fleetScansOf = oncePer((_: ScanPool) => new RecentMap<string, Content>(MOST_FLEET_WEIGHT, weightOf));

/** Only the very same scan serves, so that no result depends on the order of the images. */
const scanKey = (id: string, { isPublic, needsSha256 }: BlobToScan): string => `${id} ${isPublic} ${needsSha256}`;

/** Commits and tags count too, since a message may hold a token. */
async function* chosenIn(
  { pack }: OpenedPack,
  store: ObjectStore,
  { isCompared, needsSha256, valueKeys, history, signal }: BlobChoice,
  pace: Pace,
): AsyncGenerator<ChosenBlob & BlobToScan> {
  // Where the history cannot be listed, no blob is known to be public, and all are read.
  const orNone = (error: unknown): Set<string> => {
    signal.throwIfAborted();
    store.noteDamage(error);
    return new Set();
  };
  const publicBlobs = valueKeys.length > 0 ? undefined : await history.blobs().catch(orNone);
  for (const { type, id: idOf, offset, read } of pack.objects()) {
    await pace();
    if (type === 'tree') continue;
    const id = idOf();
    const isPublic = publicBlobs !== undefined && (publicBlobs.has(id) || history.commits.has(id));
    if (!isPublic || (isCompared && type === 'blob')) yield { id, offset, isPublic, needsSha256, read };
  }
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

  const loose = [...store.loose].flatMap(([id, { type }]) =>
    type === 'tree' ? [] : { id, isPublic: false, read: () => store.read(id)?.data },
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
      if (opened.isWhollyScanned && !choice.needsSha256) {
        for (const [id, { content }] of opened.scans) visit(id, content);
        return;
      }
      const unread = await scanPacked(opened.pack.ref, untilDamage(unscanned(opened)), choice, keep);
      await scanBlobs(untilDamage(inflated(unread)), choice, keep);
      if (!store.damage && choice.history.commits.size === 0) opened.noteAllScanned();
    });
  }
}

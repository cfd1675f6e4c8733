import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Options } from './options.js';

export const THREADS = Math.min(availableParallelism(), 16);

/**
 * How many steps of each kind run at once. A step may wait for a queue further down this list, and never for one
 * above it, so no two can wait for each other.
 */
function widthsFor({ jobs, pullJobs, buildJobs, proveJobs, reviewJobs, removePulled }: Options, isRepair: boolean) {
  return {
    /** The more targets are open, the more of them share one export of their base. A repair holds its memory until it ends. */
    targets: removePulled ? 4 : isRepair ? Math.max(4, jobs) : 128,
    builds: buildJobs,
    pulls: pullJobs,
    attestationLookups: pullJobs,
    lookups: pullJobs,
    /** Images wait here, in order, for disk to read their layers in. */
    admission: 1,
    exports: 1,
    exportRetries: 2,
    downloads: pullJobs,
    /** Of layers out of the engine's storage. Each takes a thread, and may wait for the disk. */
    copies: Math.ceil(THREADS / 2),
    reviews: reviewJobs,
    /** Each runs one trial at a time, and may prepare the next. */
    proofs: proveJobs,
    /** A container that is settling holds no job. */
    containers: 4 * jobs,
    jobs,
    /** Merged trees take memory, and judging them is work for the main thread. */
    judging: 2,
    /** So do a repair's plan and its rewriting of a layer. */
    repairs: 2,
    scanning: Math.max(3, THREADS),
    unpacking: Math.max(4, THREADS),
    threads: THREADS,
    /** A result is saved once those before it are masked. */
    results: 1,
  };
}

/** Of the steps that wait, the one with the lowest `rank` goes first. */
interface RankedQueue {
  <T>(step: () => Promise<T>, rank?: number): Promise<T>;
  running(): number;
}

function rankedQueue(width: number): RankedQueue {
  const limit = pLimit(width);
  const waiting: { rank: number; run(): Promise<void> }[] = [];
  // Made out here, or it would keep in memory the step that it was queued for, which may have run long before.
  const runFirst = (): Promise<void> | undefined => waiting.shift()?.run();
  const add = <T>(step: () => Promise<T>, rank = 0): Promise<T> =>
    new Promise((resolve, reject) => {
      const run = (): Promise<void> => Promise.resolve().then(step).then(resolve, reject);
      waiting.splice(waiting.findLastIndex((other) => other.rank <= rank) + 1, 0, { rank, run });
      void limit(runFirst);
    });
  return Object.assign(add, { running: () => limit.activeCount });
}

export type Queues = Record<keyof ReturnType<typeof widthsFor>, RankedQueue>;

/** Earlier targets get on to their later steps first, so results come from the start of a run and free their memory. */
export function queuesOfTarget(queues: Queues, rank: number): Queues {
  const ranked = Object.entries(queues).map(([name, queue]): [string, RankedQueue] => [
    name,
    Object.assign(<T>(step: () => Promise<T>) => queue(step, rank), { running: queue.running }),
  ]);
  // A repair's jobs share the threads with scans that are no one target's, and would never get a turn.
  return { ...(Object.fromEntries(ranked) as Queues), threads: queues.threads };
}

/** Every queue of a run. */
export function createQueues(options: Options, isRepair = false): Queues {
  const queues = Object.entries(widthsFor(options, isRepair)).map(([name, width]): [string, Queues['jobs']] => [
    name,
    rankedQueue(width),
  ]);
  return Object.fromEntries(queues) as Queues;
}

import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { Queue } from '../util/queue.js';
import { abortable } from '../util/time.js';
import type { Searches } from './entry.js';
import type { Jobs } from './jobs.js';

/** The worker threads that scan bytes. They start when first needed, and one that overruns is ended. */
export class ScanPool {
  private readonly idle: Worker[] = [];
  private started = 0;
  private isClosed = false;

  /** `queue` lets `size` jobs run at once. */
  constructor(
    readonly searches: Searches,
    readonly size: number,
    private readonly queue: Queue,
    readonly scanned = { bytes: 0 },
  ) {}

  /** Once this settles, no thread touches the job's descriptors any more, so they may be closed. */
  run<Job extends keyof Jobs>(
    job: Job,
    input: Parameters<Jobs[Job]>[0],
    signal: AbortSignal,
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    return this.queue(async () => {
      signal.throwIfAborted();
      const worker = this.idle.pop() ?? this.startWorker();
      worker.postMessage({ job, input });
      const [reply] = await abortable(once(worker, 'message'), signal).catch(async (error) => {
        await worker.terminate();
        throw error;
      });
      this.idle.push(worker);
      // A job that outlasts its image must not leave a thread that keeps the process alive.
      if (this.isClosed) await this.close();
      if (reply.error !== undefined) throw new Error(reply.error);
      return reply.result;
    });
  }

  /** For when the bytes of so many jobs are on their way: the threads are ready by the time they come. */
  warmUp(jobs: number): void {
    while (this.started < Math.min(jobs, this.size)) this.idle.push(this.startWorker());
  }

  private startWorker(): Worker {
    this.started++;
    // The flags of a program that uses the library, such as `--input-type`, may not suit a worker.
    const worker = new Worker(new URL('../scan/worker.js', import.meta.url), {
      workerData: this.searches,
      execArgv: [],
      // A scan's objects die young. By default each thread would take 48 MB for them.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    // One that fails while idle is replaced. One that fails in a job fails that job.
    return worker.on('error', () => {
      if (this.idle.includes(worker)) this.idle.splice(this.idle.indexOf(worker), 1);
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.idle.splice(0).map((worker) => worker.terminate()));
  }
}

/** The worker threads, and the signal that ends the work on them. */
export interface Threads {
  pool: ScanPool;
  signal: AbortSignal;
}

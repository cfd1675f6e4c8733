import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import type { Question } from '../model/entry.js';
import { abortable } from '../model/time.js';
import type { Jobs } from './worker.js';

/** Worker threads that examine bytes. They start when first needed, and one that overruns is ended. */
export class ScanPool {
  readonly size = Math.min(availableParallelism(), 4);
  private readonly limit = pLimit(this.size);
  private readonly idle: Worker[] = [];
  private started = 0;

  constructor(readonly question: Question) {}

  /** Once this settles, no thread touches the job's descriptors any more, so they may be closed. */
  run<Job extends keyof Jobs>(
    job: Job,
    input: Parameters<Jobs[Job]>[0],
    signal: AbortSignal,
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    return this.limit(async () => {
      signal.throwIfAborted();
      const worker = this.idle.pop() ?? this.startWorker();
      worker.postMessage({ job, input });
      const [reply] = await abortable(once(worker, 'message'), signal).catch(async (error) => {
        await worker.terminate();
        throw error;
      });
      this.idle.push(worker);
      if (reply.error !== undefined) throw new Error(reply.error);
      return reply.result;
    });
  }

  /** For when bytes are on their way: the threads are ready by the time they come. */
  warmUp(): void {
    while (this.started < this.size) this.idle.push(this.startWorker());
  }

  private startWorker(): Worker {
    this.started++;
    // The flags of a program that uses the library, such as `--input-type`, may not suit a worker.
    return new Worker(new URL('./worker.js', import.meta.url), { workerData: this.question, execArgv: [] });
  }

  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((worker) => worker.terminate()));
  }
}

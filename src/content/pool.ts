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

  constructor(readonly question: Question) {}

  /** Once this settles, no thread touches the job's descriptors any more, so they may be closed. */
  run<Job extends keyof Jobs>(
    job: Job,
    input: Parameters<Jobs[Job]>[0],
    signal: AbortSignal,
  ): Promise<Awaited<ReturnType<Jobs[Job]>>> {
    return this.limit(async () => {
      signal.throwIfAborted();
      // The flags of a program that uses the library, such as `--input-type`, may not suit a worker.
      const options = { workerData: this.question, execArgv: [] };
      const worker = this.idle.pop() ?? new Worker(new URL('./worker.js', import.meta.url), options);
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

  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((worker) => worker.terminate()));
  }
}

import { mkdir, rmdir } from 'node:fs/promises';
import { messageOf, UsageError } from '../util/errors.js';
import { lockFolder } from './folder-lock.js';
import { markReportsStale } from './stale-reports.js';

/** The options as they were given: the folder is taken before they are checked, since that may fail. */
export interface OutRequest {
  out?: unknown;
  signal?: unknown;
  isMerge?: boolean;
}

/** Keeps other runs out of the folder of `--out` during `step`, and marks the reports that it holds as stale. */
export async function withOutFolder<T>(
  { out, signal, isMerge = false }: OutRequest,
  step: () => Promise<T>,
): Promise<T> {
  if (typeof out !== 'string' || !out) return step();
  const stop = signal instanceof AbortSignal ? signal : new AbortController().signal;
  const cannotWrite = (error: unknown): never => {
    stop.throwIfAborted();
    throw new UsageError(`--out: cannot write to ${out}: ${messageOf(error)}`);
  };
  const isNew = (await mkdir(out, { recursive: true }).catch(cannotWrite)) !== undefined;
  const unlock = await lockFolder(out, stop).catch(cannotWrite);
  if (!unlock) throw new UsageError(`--out: another run is writing to ${out}. Wait for it, or name another folder`);
  try {
    await markReportsStale(out, isMerge).catch(cannotWrite);
    return await step();
  } finally {
    await unlock();
    // This removes it only if the run left it empty.
    if (isNew) await rmdir(out).catch(() => {});
  }
}

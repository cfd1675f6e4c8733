import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { durationText } from './text.js';

/** Settles with the work or with the signal, whichever is first: a dropped connection may never settle. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

export async function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  await sleep(milliseconds, undefined, { signal }).catch(() => signal.throwIfAborted());
}

/** A time limit that runs only while a step does, so that waits in a queue do not count. */
export class Deadline {
  private left: number;

  constructor(
    private readonly limit: number,
    private readonly parent?: AbortSignal,
    /** The option that sets it, for the message. */
    private readonly option = '--timeout',
  ) {
    this.left = limit;
  }

  /** Another with as much time left, which runs on its own. */
  copy(): Deadline {
    const copy = new Deadline(this.limit, this.parent, this.option);
    copy.left = this.left;
    return copy;
  }

  /** The step must end soon after its signal fires. It is awaited, so that it can keep what it has found. */
  async run<T>(step: (signal: AbortSignal) => Promise<T>): Promise<T> {
    this.parent?.throwIfAborted();
    const controller = new AbortController();
    const expire = (): void =>
      controller.abort(new Error(`timed out after ${durationText(this.limit)} (${this.option})`));
    const forward = (): void => controller.abort(this.parent?.reason);
    const started = performance.now();
    const timer = setTimeout(expire, Math.max(0, this.left));
    if (this.left <= 0) expire();
    this.parent?.addEventListener('abort', forward);
    try {
      return await step(controller.signal);
    } finally {
      clearTimeout(timer);
      this.parent?.removeEventListener('abort', forward);
      this.left = controller.signal.aborted ? 0 : this.left - (performance.now() - started);
    }
  }
}

export type Pace = () => Promise<void> | undefined;

/** For long loops on the main thread: lets timers and other images have a turn, and stops when told. */
export function pacer(signal: AbortSignal): Pace {
  let next = performance.now() + 25;
  return () => {
    if (performance.now() < next) return undefined;
    return setImmediate().then(() => {
      signal.throwIfAborted();
      next = performance.now() + 25;
    });
  };
}

/** Tries again, ever more slowly, while `waitAfter` gives the least time to wait in milliseconds. */
export async function withBackoff<T>(
  attempt: () => Promise<T>,
  waitAfter: (error: unknown) => number | undefined,
  signal: AbortSignal,
  retries = 5,
): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      const least = waitAfter(error);
      if (least === undefined || tries === retries || signal.aborted) throw error;
      await pause(Math.max(least, 250 * 2 ** tries * (1 + Math.random() / 4)), signal);
    }
  }
}

import type { Container, ExecSettings } from '../image/engine/container.js';
import type { ImageConfig } from '../image/info.js';
import { healthArgv } from '../task/compose/service.js';
import type { Healthcheck } from '../task/task.js';
import { LoggedError, messageOf } from '../util/errors.js';
import { abortable, Deadline, pause } from '../util/time.js';
import { collectOutput } from './output.js';

/** A setup or a health check of the task has failed. */
export class NotReady extends LoggedError {}

/** An engine asks only every `interval`, which is 30 seconds unless the task says otherwise. */
const POLL_INTERVAL = 400;
const NANOSECONDS = 1e6;

interface ImageHealthcheck {
  Test?: string[];
  Interval?: number;
  Timeout?: number;
  StartPeriod?: number;
  Retries?: number;
}

/** The task's word, else the image's, else the engine's default. Undefined where there is nothing to run. */
export function healthcheckOf(stated: Partial<Healthcheck>, config: ImageConfig): Healthcheck | undefined {
  const { Test, Interval = 0, Timeout = 0, StartPeriod = 0, Retries } = (config.Healthcheck ?? {}) as ImageHealthcheck;
  const argv = stated.argv ?? healthArgv(Test) ?? [];
  const check = {
    argv,
    interval: stated.interval || Interval / NANOSECONDS || 30_000,
    timeout: stated.timeout || Timeout / NANOSECONDS || 30_000,
    startPeriod: stated.startPeriod || StartPeriod / NANOSECONDS,
    retries: stated.retries || Retries || 3,
  };
  return argv.length > 0 ? check : undefined;
}

/** Runs a program to its end. */
export async function runToEnd(
  container: Container,
  settings: ExecSettings,
  signal: AbortSignal,
): Promise<{ status: number; text: string }> {
  const exec = await container.exec(settings, signal);
  const { value } = await abortable(collectOutput(exec.output, ''), signal);
  return { status: await exec.exitCode(), text: value.map(({ text }) => text).join('') };
}

/** Gives up no sooner than the harness would. `signal` is the limit on the whole wait. */
export async function waitUntilHealthy(
  container: Container,
  { argv, interval, timeout, startPeriod, retries }: Healthcheck,
  { what, variables, WorkingDir, User = '' }: { what: string; variables: string[]; WorkingDir?: string; User?: string },
  signal: AbortSignal,
): Promise<void> {
  let end = performance.now() + startPeriod + retries * interval;
  for (let tries = 1; ; tries++) {
    const start = performance.now();
    const isLast = tries >= retries && start >= end;
    const { status, text } = await new Deadline(timeout, signal, "the task's limit")
      .run((limit) => runToEnd(container, { Cmd: argv, User, WorkingDir }, limit))
      .catch((error) => ({ status: undefined, text: messageOf(error) }));
    if (status === 0) return;
    // An engine counts each interval from the end of a check.
    if (tries < retries) end += performance.now() - start;
    const hasStopped = !signal.aborted && !(await container.inspect(signal)).State.Running;
    if (isLast || hasStopped || signal.aborted) {
      const why = signal.aborted
        ? `: ${messageOf(signal.reason)}`
        : hasStopped
          ? ', since its container had stopped'
          : '';
      throw new NotReady(`${what} did not pass${why}`, { text, variables });
    }
    await pause(POLL_INTERVAL, signal).catch(() => {});
  }
}

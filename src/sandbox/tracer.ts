import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { TraceEvent } from '../facts/runtime.js';
import type { Container } from '../image/engine/container.js';
import { readTar } from '../scan/archives/tar.js';
import { Bytes } from '../scan/bytes.js';
import { messageOf } from '../util/errors.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { isWithin } from '../util/paths.js';
import { pause } from '../util/time.js';
import type { ProbeContext } from './context.js';
import { parseTrace, STRACE_FLAGS } from './strace.js';
import type { Toolbox } from './toolbox.js';

export type TraceLog = 'main' | 'setup' | 'solution' | 'tests';

const SIZE_INTERVAL = 2000;

/** The one gap of a trace that tells of the engine, as where it forbids tracing, and not of what was traced. */
export const NOT_TRACED = 'the program did not start under the tracer';

/** strace in a container. It traces its own children, for which it needs no capability. */
export class Tracer {
  private constructor(
    private readonly tool: Awaited<ReturnType<Toolbox['prepare']>>,
    private readonly folder: string,
  ) {}

  static async prepare({ toolbox, signal }: ProbeContext): Promise<Tracer> {
    return new Tracer(await toolbox.prepare('strace', signal), toolbox.folder);
  }

  /** The container needs this volume, which keeps the tracer out of its changes and works with a read-only root. */
  get volumes(): Record<string, object> {
    return { [this.folder]: {} };
  }

  wrap(log: TraceLog, argv: string[], flags = STRACE_FLAGS): string[] {
    return [...this.tool.command, ...flags, '-o', this.pathOf(log), '--', ...argv];
  }

  install(container: Container, signal: AbortSignal): Promise<void> {
    // Any user may be the one traced, so any may write the log; none but root may read it.
    return this.tool.install(container, signal, [{ name: 'main.log', bytes: Bytes.of(Buffer.alloc(0)), mode: 0o622 }]);
  }

  /**
   * Until `signal` fires, frees the disk that a log past its limit takes. The tracer writes on where it was, so the
   * log keeps its size and is still a gap when it is read.
   */
  async keepInBounds(container: Container, log: TraceLog, signal: AbortSignal): Promise<void> {
    const empty = { Cmd: ['/bin/sh', '-c', ': > "$0"', this.pathOf(log)], User: '0:0' };
    while (!signal.aborted) {
      await pause(SIZE_INTERVAL, signal);
      if (((await container.stat(this.pathOf(log), signal))?.size ?? 0) <= LIMITS.traceBytes) continue;
      await finished(Readable.from((await container.exec(empty, signal)).output).resume());
    }
  }

  /** To be called once the container has stopped. What is there is kept, beside a gap for what is not. */
  async read(
    container: Container,
    log: TraceLog,
    workdir: string,
    { spool, signal }: ProbeContext,
  ): Promise<Collected<TraceEvent[]>> {
    const gaps = new Gaps();
    const gap = (reason: string): void => gaps.add({ probe: 'trace', reason });
    const read = async (): Promise<TraceEvent[]> => {
      const chunks = (await container.archive(this.pathOf(log), signal)) ?? [];
      const tar = spool.receive(chunks, LIMITS.traceBytes);
      const bytes = await tar.reach();
      const [file] = readTar(bytes, false);
      const text = file ? bytes.read(file.offset, file.size).toString('latin1') : '';
      const events = parseTrace(text, workdir || '/');
      const isOurs = (event: TraceEvent): boolean => 'path' in event && isWithin(event.path, this.folder);
      if (tar.error) gap(`the trace is ${messageOf(tar.error)}`);
      // Emptying the log leaves a hole, as the tracer goes on writing where it was.
      else if (text.includes('\0') || events.some((event) => event.kind === 'write' && isOurs(event)))
        gap('a traced program wrote to the trace');
      else if (!events.some(({ kind, error }) => kind === 'program' && !error)) gap(NOT_TRACED);
      return events.filter((event) => !isOurs(event));
    };
    return gaps.with((await gaps.attempt({ probe: 'trace' }, read)) ?? []);
  }

  private pathOf(log: TraceLog): string {
    return `${this.folder}/${log}.log`;
  }
}

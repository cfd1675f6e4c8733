import type { Output, TraceEvent } from '../facts/runtime.js';
import type { Container, ContainerDetails } from '../image/engine/container.js';
import { findUpperFolder, isUnchanged } from '../image/engine/unchanged.js';
import { type ImageInfo, samePlatform } from '../image/info.js';
import type { Task } from '../task/task.js';
import { messageOf } from '../util/errors.js';
import { type GapDraft, Gaps } from '../util/gaps.js';
import type { ProbeContext } from './context.js';
import { copyMountsInto, emptyVolumesFor, type PackedMount } from './mounts.js';
import { NOTHING_INSIDE, type Observation, observeInside, observeOutside, type Scope } from './observe.js';
import { collectOutput, LOG_CONFIG } from './output.js';
import { Tracer } from './tracer.js';

export interface LaunchPlan {
  task: Task;
  image: ImageInfo;
  scope: Scope;
  /** `NAME=value`, on top of the config's. */
  env: string[];
  mounts: PackedMount[];
  trace: boolean;
}

/** As with `docker run`, an entrypoint that is given also drops the image's command. */
export function commandLine({ task, image: { config } }: Pick<LaunchPlan, 'task' | 'image'>): string[] {
  const entrypoint = task.entrypoint ?? config.Entrypoint ?? [];
  const argv = [...entrypoint, ...(task.command ?? (task.entrypoint?.length ? [] : config.Cmd) ?? [])].filter(
    (word, at) => word || at > 0,
  );
  return argv.length === 0 && task.setup ? ['/bin/sh'] : argv;
}

export function environmentFor(task: Task, extra: string[]): string[] {
  return [...Object.entries(task.env).map(([name, value]) => `${name}=${value}`), ...extra];
}

/** A container started as a harness would start it. Its steps are separate, so that it can settle without a job slot. */
export class Launch {
  /** Of all its steps, also of one that ends in an error. */
  readonly gaps = new Gaps();
  private container?: Container;
  private started = false;
  private tracer?: Tracer;
  private lifeline?: { isCut: boolean };

  constructor(private readonly plan: LaunchPlan) {}

  /** Returns whether there is anything to wait for. An image with no command has only files to show. */
  async start(context: ProbeContext): Promise<boolean> {
    const { task, scope, env, mounts, trace } = this.plan;
    const { session, signal } = context;
    const { gaps } = this;
    const argv = commandLine(this.plan);
    if (trace && argv.length > 0) this.tracer = await gaps.attempt({ probe: 'trace' }, () => Tracer.prepare(context));
    this.container = await session.create(
      {
        Image: scope.imageId,
        platform: scope.platform,
        Entrypoint: argv.length > 0 ? (this.tracer?.wrap('main', argv) ?? argv) : ['never-started'],
        Volumes: this.tracer?.volumes,
        Cmd: [],
        Env: environmentFor(task, env),
        User: task.startUser,
        WorkingDir: task.startWorkdir,
        OpenStdin: true,
        HostConfig: { LogConfig: LOG_CONFIG, Mounts: emptyVolumesFor(mounts) },
      },
      signal,
    );
    await copyMountsInto(this.container, mounts, signal);
    if (argv.length === 0) return false;
    this.lifeline = session.watchForRestart();
    await this.tracer?.install(this.container);
    try {
      await this.container.start(signal);
      this.started = true;
    } catch (error) {
      gaps.add(this.startGap(`could not start: ${messageOf(error)}`, context));
    }
    return this.started;
  }

  async observe(context: ProbeContext): Promise<Observation> {
    const container = this.container as Container;
    const { scope, image } = this.plan;
    const { signal } = context;
    const { gaps } = this;
    const setupOutput = await gaps.attempt({ probe: 'setup' }, () => this.runSetup(container, context));
    const seen = this.started
      ? gaps.take(await observeInside(container, scope, context))
      : { inside: NOTHING_INSIDE, details: await container.inspect(signal) };
    if (this.started) this.judgeExit(seen.details, context);
    const upper = scope.isLarge ? await findUpperFolder(seen.details) : undefined;
    // Stopped, its files hold still and the last line of its output reaches the log.
    if (seen.details.State.Running) await container.kill(signal);
    // Only a shortcut: where it fails, the changes are listed.
    const shortcut = async (): Promise<boolean> =>
      upper !== undefined &&
      isUnchanged(context.session, container, upper, image.diffIds.length, signal).catch(() => false);
    const observation = gaps.take(await observeOutside(container, seen, scope, context, shortcut));
    observation.output.push(...(setupOutput ?? []));
    observation.configured.argv = commandLine(this.plan);
    if (this.tracer && this.started) observation.trace = await this.readTrace(this.tracer, container, context);
    return observation;
  }

  async close({ session }: Pick<ProbeContext, 'session'>): Promise<void> {
    if (this.container) await session.remove('containers', this.container.id);
  }

  private async runSetup(container: Container, { signal }: ProbeContext): Promise<Output[]> {
    const { gaps } = this;
    const { setup } = this.plan.task;
    if (!setup) return [];
    const plain = ['/bin/sh', '-c', setup];
    // Root's first program in another user's container gains capabilities, which bars tracing it; its second does not.
    const argv = this.tracer ? ['/bin/sh', '-c', 'exec "$@"', 'sh', ...this.tracer.wrap('setup', plain)] : plain;
    const exec = await container.exec({ Cmd: argv, User: '0:0' }, signal).catch((error) => {
      throw new Error(`setup could not run: ${messageOf(error)}. It needs an entrypoint that stays alive`);
    });
    const output = gaps.take(await collectOutput(exec.output, 'setup '));
    const code = await gaps.attempt({ probe: 'setup' }, exec.exitCode);
    if (code) gaps.add({ probe: 'setup', reason: `setup exited with status ${code}` });
    return output;
  }

  private async readTrace(tracer: Tracer, container: Container, context: ProbeContext): Promise<TraceEvent[]> {
    const { task, image } = this.plan;
    const read = async (log: 'main' | 'setup'): Promise<TraceEvent[]> =>
      this.gaps.take(await tracer.read(container, log, task.startWorkdir ?? image.config.WorkingDir ?? '', context));
    const events = [...(await read('main')), ...(task.setup ? await read('setup') : [])];
    for (const event of events) {
      if (event.kind !== 'hidden' || !event.isProgram) continue;
      const reason =
        'the kernel hid the arguments of a program that this one started, as it does just after a change of user';
      this.gaps.add({ probe: 'trace', path: event.program, reason });
    }
    return events;
  }

  private judgeExit({ State }: ContainerDetails, context: ProbeContext): void {
    if (State.Running) return;
    if (this.lifeline?.isCut)
      this.gaps.add({
        probe: 'start',
        reason: 'the engine went away while the container ran, and may have stopped it',
      });
    if (State.ExitCode === 0) return;
    const how = State.OOMKilled ? 'ran out of memory' : `exited with status ${State.ExitCode}`;
    this.gaps.add(this.startGap(`the entrypoint ${how}`, context));
  }

  private startGap(reason: string, { session: { engine } }: ProbeContext): GapDraft {
    const { platform } = this.plan.image;
    const hint = samePlatform(platform, engine.platform)
      ? 'Set "entrypoint", "command" or "env" as the harness does'
      : `The image's architecture is ${platform}, which this ${engine.platform} engine cannot run; --no-start reads it all the same`;
    return { probe: 'start', reason: `${reason}. ${hint}` };
  }
}

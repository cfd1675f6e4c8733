import type { PackedFile } from '../content/archives/tar-writer.js';
import { OutputFilter } from '../content/secrets/output-filter.js';
import type { SecretMatch } from '../content/secrets/scanner.js';
import type { Container } from '../engine/container.js';
import type { Frame } from '../engine/frames.js';
import { orGap } from '../model/errors.js';
import { abortable, Deadline } from '../model/time.js';
import { isRoot } from '../tree/agent.js';
import type { ProbeContext } from './context.js';
import { environmentFor, type LaunchPlan } from './launch.js';
import { copyMountsInto } from './mounts.js';
import { NOTHING_INSIDE, type Observation, observeOutside } from './observe.js';
import { copyInto, stageImage } from './staging.js';
import { Tracer } from './tracer.js';

export interface CommandPlan extends Omit<LaunchPlan, 'trace'> {
  argv: string[];
  workdir: string;
  files: PackedFile[];
  readOnly: boolean;
  timeout: number;
  /** Gets the output that the filter lets through. A promise holds the command back. */
  onOutput(stream: Frame['stream'], data: Buffer): void | Promise<void>;
}

/** One untrusted command, traced, in a container of its own. */
export class WatchedCommand {
  exitCode: number | null = null;
  stopped = false;
  withheld?: { stream: string; match: SecretMatch };

  constructor(private readonly plan: CommandPlan) {}

  async observe(context: ProbeContext): Promise<Observation> {
    const { spec, scope, files, readOnly } = this.plan;
    const { session } = context;
    const tracer = await Tracer.prepare(context);
    const needsStage = spec.setup !== undefined || (readOnly && files.length > 0);
    const staged = needsStage
      ? await stageImage(scope, { files, setup: spec.setup, env: environmentFor(spec, []) }, context)
      : undefined;
    let container: Container | undefined;
    try {
      container = await this.create(staged ?? scope.imageId, tracer, context);
      await tracer.install(container);
      await copyMountsInto(container, this.plan.mounts, context.signal);
      await copyInto(container, staged ? [] : files, context.signal);
      return await this.watch(container, tracer, context);
    } finally {
      if (container) await session.remove('containers', container.id);
      if (staged) await session.remove('images', staged);
    }
  }

  private create(imageId: string, tracer: Tracer, { session, signal }: ProbeContext): Promise<Container> {
    const { spec, image, scope, env, argv, workdir, readOnly } = this.plan;
    // The image's volumes and /dev/shm would stay writable. Only a named volume can be read-only; its label gets it swept.
    const volumes = Object.keys(image.config.Volumes ?? {}).map((Target, at) => ({
      Type: 'volume',
      Source: `audit-cleanroom-${session.ownership.runId}-${at}`,
      Target,
      ReadOnly: true,
      VolumeOptions: { Labels: session.ownership.labels() },
    }));
    // Podman puts a writable tmpfs on three more folders.
    const inMemory = ['/dev/shm', ...(session.engine.isPodman ? ['/tmp', '/var/tmp', '/run'] : [])];
    const noWrites = {
      ReadonlyRootfs: true,
      Mounts: volumes,
      Tmpfs: Object.fromEntries(inMemory.map((path) => [path, 'ro'])),
    };
    const settings = {
      Image: imageId,
      platform: scope.platform,
      Entrypoint: tracer.wrap('main', argv),
      Cmd: [],
      Env: environmentFor(spec, env),
      User: isRoot(scope.user) ? '0:0' : scope.user,
      WorkingDir: workdir,
      Volumes: tracer.volumes,
      HostConfig: { SecurityOpt: ['no-new-privileges'], ...(readOnly && noWrites) },
    };
    return session.create(settings, signal);
  }

  private async watch(container: Container, tracer: Tracer, context: ProbeContext): Promise<Observation> {
    const { scope, workdir, timeout } = this.plan;
    const { gaps, signal } = context;
    // On a limit of its own, so that there is time left to read what a command did before it timed out.
    await orGap(gaps, { probe: 'command' }, () =>
      new Deadline(timeout, signal).run((limit) => this.relay(container, context, limit)),
    );
    this.stopped = this.exitCode === null;
    await container.kill(signal);
    const trace = await tracer.read(container, 'main', workdir, context);
    const seen = { inside: NOTHING_INSIDE, details: await container.inspect(signal) };
    const observation = await observeOutside(container, seen, { ...scope, watch: [], isStreamed: true }, context);
    return { ...observation, configured: { ...observation.configured, argv: [] }, trace };
  }

  private async relay(container: Container, { pool }: ProbeContext, signal: AbortSignal): Promise<void> {
    const filters = { stdout: new OutputFilter(pool.question.values), stderr: new OutputFilter(pool.question.values) };
    const pass = async (stream: Frame['stream'], data: Buffer): Promise<void> => {
      if (data.length > 0) await abortable(Promise.resolve(this.plan.onOutput(stream, data)), signal);
      const match = filters[stream].caught;
      this.withheld ??= match && { stream, match };
    };
    const output = await container.attach(signal);
    await container.start(signal);
    for await (const frames of output) {
      for (const { stream, data } of frames) if (!this.withheld) await pass(stream, filters[stream].push(data));
      if (this.withheld) return;
    }
    for (const stream of ['stdout', 'stderr'] as const) await pass(stream, filters[stream].end());
    this.exitCode = await container.wait(signal);
  }
}

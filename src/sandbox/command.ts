import { StringDecoder } from 'node:string_decoder';
import { isRoot } from '../facts/view/agent.js';
import type { Container } from '../image/engine/container.js';
import type { Frame } from '../image/engine/frames.js';
import type { PackedFile } from '../scan/archives/tar-writer.js';
import type { SecretMatch } from '../scan/secrets/detector.js';
import { OutputFilter } from '../scan/secrets/output-filter.js';
import { asArgument, Redactor } from '../scan/secrets/redactor.js';
import { Gaps } from '../util/gaps.js';
import { absolute } from '../util/paths.js';
import { abortable, Deadline } from '../util/time.js';
import type { ProbeContext } from './context.js';
import { environmentFor, type LaunchPlan } from './launch.js';
import { copyMountsInto } from './mounts.js';
import { NOTHING_INSIDE, type Observation, observeOutside } from './observe.js';
import { copyInto, stageImage } from './staging.js';
import { Tracer } from './tracer.js';

export interface CommandRequest {
  argv: string[];
  /** A relative name starts at the work folder. */
  files: PackedFile[];
  readOnly: boolean;
  timeout: number;
  /** Gets the output that the filter lets through. A promise holds the command back. */
  onOutput?(stream: Frame['stream'], text: string): void | Promise<void>;
}

export interface CommandOutcome {
  exitCode: number | null;
  stopped: boolean;
  withheld?: { stream: string; match: SecretMatch };
}

/** One untrusted command, traced, in a container of its own. */
export class WatchedCommand {
  /** These two are kept also where the observation ends in an error. */
  readonly gaps = new Gaps();
  readonly outcome: CommandOutcome = { exitCode: null, stopped: false };
  private readonly workdir: string;

  constructor(private readonly plan: LaunchPlan & CommandRequest) {
    this.workdir = plan.task.workdir ?? (plan.image.config.WorkingDir || '/');
  }

  async observe(context: ProbeContext): Promise<Observation> {
    const { task, scope, readOnly } = this.plan;
    const files = this.plan.files.map((file) => ({ ...file, name: absolute(file.name, this.workdir).slice(1) }));
    const { session } = context;
    const tracer = await Tracer.prepare(context);
    const needsStage = task.setup !== undefined || (readOnly && files.length > 0);
    const staged = needsStage
      ? await stageImage(scope, { files, setup: task.setup, env: environmentFor(task, []) }, context)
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
    const { task, image, scope, env, argv, readOnly } = this.plan;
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
      Env: environmentFor(task, env),
      User: isRoot(scope.user) ? '0:0' : scope.user,
      WorkingDir: this.workdir,
      Volumes: tracer.volumes,
      HostConfig: { SecurityOpt: ['no-new-privileges'], ...(readOnly && noWrites) },
    };
    return session.create(settings, signal);
  }

  private async watch(container: Container, tracer: Tracer, context: ProbeContext): Promise<Observation> {
    const { scope, timeout } = this.plan;
    const { signal } = context;
    const { gaps } = this;
    // On a limit of its own, so that there is time left to read what a command did before it timed out.
    await gaps.attempt({ probe: 'command' }, () =>
      new Deadline(timeout, signal).run((limit) => this.relay(container, context, limit)),
    );
    this.outcome.stopped = this.outcome.exitCode === null;
    await container.kill(signal);
    const trace = gaps.take(await tracer.read(container, 'main', this.workdir, context));
    const seen = { inside: NOTHING_INSIDE, details: await container.inspect(signal) };
    const observation = gaps.take(
      await observeOutside(container, seen, { ...scope, watch: [], isStreamed: true }, context),
    );
    return { ...observation, configured: { ...observation.configured, argv: [] }, trace };
  }

  private async relay(container: Container, { pool }: ProbeContext, signal: AbortSignal): Promise<void> {
    const filters = { stdout: new OutputFilter(pool.searches.values), stderr: new OutputFilter(pool.searches.values) };
    const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };
    // A password that the image's settings or its own name tell is masked. It does not stop the command.
    const { image, task } = this.plan;
    const variables = [...(image.config.Env ?? []), ...environmentFor(task, [])].map(asArgument);
    const redactor = new Redactor(
      new Redactor().secretsIn([...variables, ...image.history.map((step) => step.createdBy)]),
    );
    const pass = async (stream: Frame['stream'], data: Buffer): Promise<void> => {
      if (data.length > 0)
        await abortable(
          Promise.resolve(this.plan.onOutput?.(stream, redactor.lines(decoders[stream].write(data)))),
          signal,
        );
      const match = filters[stream].caught;
      this.outcome.withheld ??= match && { stream, match };
    };
    const output = await container.attach(signal);
    await container.start(signal);
    for await (const frames of output) {
      for (const { stream, data } of frames) if (!this.outcome.withheld) await pass(stream, filters[stream].push(data));
      if (this.outcome.withheld) return;
    }
    for (const stream of ['stdout', 'stderr'] as const) await pass(stream, filters[stream].end());
    this.outcome.exitCode = await container.wait(signal);
  }
}

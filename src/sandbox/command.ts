import { StringDecoder } from 'node:string_decoder';
import { isRoot } from '../facts/view/agent.js';
import type { Container } from '../image/engine/container.js';
import type { Frame } from '../image/engine/frames.js';
import type { PackedFile } from '../scan/archives/tar-writer.js';
import type { SecretMatch } from '../scan/secrets/detector.js';
import { OutputFilter } from '../scan/secrets/output-filter.js';
import { asArgument, Redactor } from '../scan/secrets/redactor.js';
import { Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { absolute } from '../util/paths.js';
import { assignments } from '../util/text.js';
import { abortable, Deadline } from '../util/time.js';
import { CHECKOUT, checkoutScript } from './checkout.js';
import type { ProbeContext } from './context.js';
import type { LaunchPlan } from './launch.js';
import { copyMountsInto } from './mounts.js';
import type { Scope } from './observe.js';
import { NOTHING_INSIDE, type Observation, observeOutside } from './observe.js';
import type { MainSettings } from './sandbox.js';
import { Sandbox, variablesIn } from './sandbox.js';
import { copyInto, stageImage } from './staging.js';
import { Tracer } from './tracer.js';

export interface CommandRequest {
  argv: string[];
  /** A relative name starts at the work folder. */
  files: PackedFile[];
  readOnly: boolean;
  commandTimeout: number;
  /** Gets the output that the filter lets through. A promise holds the command back. */
  onOutput?(stream: Frame['stream'], text: string): void | Promise<void>;
}

export interface CommandOutcome {
  exitCode: number | null;
  stopped: boolean;
  withheld?: { stream: string; match: SecretMatch };
  /** The pieces of each stream, unmasked. They are searched for answers, and never shown. */
  output: Buffer[][];
  isOutputCut?: boolean;
}

/** One untrusted command, traced, in a container of its own. */
export class WatchedCommand {
  /** These two are kept also where the observation ends in an error. */
  readonly gaps = new Gaps();
  readonly outcome: CommandOutcome = { exitCode: null, stopped: false, output: [] };
  constructor(
    private readonly plan: LaunchPlan & CommandRequest,
    private readonly scope: Scope,
  ) {}

  async observe(): Promise<Observation> {
    const { task, main, user, workdir, session, probe } = this.plan;
    if (!task.branch) return this.observeIn(this.scope.imageId);
    const setup = checkoutScript(task.branch, workdir);
    const stage = {
      files: [],
      env: assignments(main.service.env),
      setup,
      user: isRoot(user) ? undefined : user,
      what: CHECKOUT,
    };
    const imageId = await probe((context) => stageImage(this.scope, stage, context));
    try {
      return await this.observeIn(imageId);
    } finally {
      await session.remove('images', imageId);
    }
  }

  private async observeIn(imageId: string): Promise<Observation> {
    const { task, main, uploads, workdir, readOnly, session, probe } = this.plan;
    const files = this.plan.files.map((file) => ({ ...file, name: absolute(file.name, workdir).slice(1) }));
    const tracer = await probe(Tracer.prepare);
    const stage = { files, setup: task.setup, env: assignments(main.service.env) };
    const needsStage = task.setup !== undefined || (readOnly && files.length > 0);
    const staged = needsStage
      ? await probe((context) => stageImage({ ...this.scope, imageId }, stage, context))
      : undefined;
    const sandbox = new Sandbox({ ...this.plan, main: { ...main, imageId: staged ?? imageId } });
    try {
      const container = await sandbox.create(this.settings(tracer));
      await sandbox.startSideCars();
      this.gaps.add(...sandbox.gaps.all);
      return await probe(async (context) => {
        await tracer.install(container, context.signal);
        await copyMountsInto(
          container,
          [...main.mounts.filter(({ kind }) => kind === 'upload'), ...uploads],
          context.signal,
        );
        await copyInto(container, staged ? [] : files, context.signal);
        return this.watch(container, tracer, context);
      });
    } finally {
      await sandbox.close();
      if (staged) await session.remove('images', staged);
    }
  }

  private settings(tracer: Tracer): MainSettings {
    const { task, user, workdir, env, argv, readOnly, session } = this.plan;
    // /dev/shm would stay writable, and Podman puts a writable tmpfs on three more folders.
    const inMemory = ['/dev/shm', ...(session.engine.isPodman ? ['/tmp', '/var/tmp', '/run'] : [])];
    const noWrites = { ReadonlyRootfs: true, Tmpfs: Object.fromEntries(inMemory.map((path) => [path, 'ro'])) };
    return {
      Entrypoint: tracer.wrap('main', argv),
      Env: env,
      User: isRoot(user) ? '0:0' : user,
      WorkingDir: workdir,
      OpenStdin: false,
      Volumes: tracer.volumes,
      HostConfig: { SecurityOpt: ['no-new-privileges'], ...(readOnly && noWrites) },
      isIdle: task.steps.length === 0,
    };
  }

  private async watch(container: Container, tracer: Tracer, context: ProbeContext): Promise<Observation> {
    const { scope } = this;
    const { signal } = context;
    const { gaps } = this;
    // On a limit of its own, so that there is time left to read what a command did before it timed out.
    await gaps.attempt({ probe: 'command' }, () =>
      new Deadline(this.plan.commandTimeout, signal).run((limit) => this.relay(container, context, limit)),
    );
    this.outcome.stopped = this.outcome.exitCode === null;
    await container.kill(signal);
    const trace = gaps.take(await tracer.read(container, 'main', this.plan.workdir, context));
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
    const { main } = this.plan;
    const variables = variablesIn(main).map(asArgument);
    const redactor = new Redactor(
      new Redactor().secretsIn([...variables, ...main.info.history.map((step) => step.createdBy)]),
    );
    const kept = { stdout: { parts: [] as Buffer[], size: 0 }, stderr: { parts: [] as Buffer[], size: 0 } };
    this.outcome.output = [kept.stdout.parts, kept.stderr.parts];
    const pass = async (stream: Frame['stream'], data: Buffer): Promise<void> => {
      kept[stream].size += data.length;
      if (kept[stream].size > LIMITS.commandOutputBytes) this.outcome.isOutputCut = true;
      else if (data.length > 0) kept[stream].parts.push(Buffer.from(data));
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

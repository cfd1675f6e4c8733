import { setMaxListeners } from 'node:events';
import pLimit, { type LimitFunction } from 'p-limit';
import { Builder } from '../build/builder.js';
import { ScanPool } from '../content/pool.js';
import { KnownValues } from '../content/secrets/values.js';
import { Puller } from '../engine/puller.js';
import { Session } from '../engine/session.js';
import { Cache, defaultCacheFolder, saltOf } from '../layers/cache.js';
import { Exporter } from '../layers/exporter.js';
import { FileSource } from '../layers/file-source.js';
import { RegistrySource } from '../layers/registry-source.js';
import { LayerStore } from '../layers/store.js';
import type { Mode } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { uniqueBy } from '../model/text.js';
import { Toolbox } from '../probes/toolbox.js';
import type { Policy } from '../report/image-report.js';
import { Redactor } from '../report/redactor.js';
import type { Answers } from './answer-keys.js';
import { passedIn, secretEnvValues } from './known-values.js';
import type { Options } from './options.js';

export interface EngineAccess {
  session: Session;
  puller: Puller;
  toolbox: Toolbox;
  exporter: Exporter;
  builder: Builder;
}

export interface RunPlan {
  mode: Mode;
  specs: TargetSpec[];
  answersOf(spec: TargetSpec): Answers;
  passEnv: string[];
}

/** So many more containers than jobs may be alive, since one that is settling holds no job slot. */
const CONTAINERS_PER_JOB = 4;

/** What the images of one run share. */
export class RunContext {
  readonly startedAt = new Date().toISOString();
  readonly mode: Mode;
  readonly specs: TargetSpec[];
  readonly answersOf: RunPlan['answersOf'];
  readonly policy: Policy;
  readonly values: KnownValues;
  /** Decoys and passed variables, as `NAME=value`. */
  readonly env: string[];
  readonly redactor: Redactor;
  readonly pool: ScanPool;
  readonly cache: Cache;
  readonly store: LayerStore;
  readonly files: FileSource;
  readonly registry: RegistrySource;
  /** Merged trees take memory, and judging them is work for the main thread, so few are built at once. */
  readonly judging = pLimit(2);
  readonly jobs: LimitFunction;
  readonly containers: LimitFunction;
  readonly signal: AbortSignal;
  private readonly stopper = new AbortController();
  private access?: Promise<EngineAccess>;

  constructor(
    readonly options: Options,
    { mode, specs, answersOf, passEnv }: RunPlan,
  ) {
    this.mode = mode;
    this.specs = specs;
    this.answersOf = answersOf;
    this.policy = { failOn: options.failOn, today: this.startedAt.slice(0, 10) };
    const folder = options.noCache ? undefined : (options.cacheDir ?? defaultCacheFolder());
    const { env, values } = passedIn(options.decoyEnv, passEnv);
    this.env = env;
    this.values = new KnownValues([...secretEnvValues(options.secretEnv, () => saltOf(folder)), ...values]);
    this.redactor = new Redactor(this.values.all.map(({ value }) => value));
    const needleSets = uniqueBy(
      specs.flatMap((spec) => answersOf(spec).key ?? []),
      ({ key }) => key,
    ).map(({ key, needles }) => ({ key, needles }));
    this.pool = new ScanPool({ values: this.values.all, needleSets });
    this.jobs = pLimit(options.jobs);
    this.containers = pLimit(options.jobs * CONTAINERS_PER_JOB);
    this.signal = this.stopper.signal;
    setMaxListeners(0, this.signal);
    const { pool, signal, warn } = this;
    const { timeout, pullJobs } = options;
    const isSafe = (text: string): boolean => this.redactor.text(text) === text;
    this.cache = new Cache({ folder, maxBytes: options.cacheSize, isSafe, warn });
    this.store = new LayerStore({ pool, cache: this.cache, timeout, signal, diskBytes: options.spoolSize });
    this.files = new FileSource(pool);
    this.registry = new RegistrySource(this.cache, { pullJobs, timeout, signal });
    if (options.signal?.aborted) this.forwardAbort();
    options.signal?.addEventListener('abort', this.forwardAbort);
  }

  readonly warn = (message: string): void => this.options.onWarning?.(this.redactor.text(message));

  /** Connects when first asked, so a run that needs no engine has none. */
  engine(): Promise<EngineAccess> {
    const { host, timeout, toolbox } = this.options;
    this.access ??= Session.open({ host, timeout, warn: this.warn }, this.signal).then((session) => ({
      session,
      puller: new Puller(session, this.options),
      builder: new Builder(session.engine, this.options, this.signal),
      toolbox: new Toolbox(session, toolbox),
      exporter: new Exporter(session.engine, {
        timeout,
        signal: this.signal,
        quietTime: this.specs.length > 1 ? 400 : 0,
      }),
    }));
    return this.access;
  }

  stop(reason: unknown): void {
    this.stopper.abort(reason);
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.forwardAbort);
    // An engine that never answered is already a gap of each image.
    const access = await this.access?.catch(() => undefined);
    await access?.session.removeOwn();
    await access?.puller.close();
    access?.session.engine.close();
    await this.pool.close();
    this.store.close();
    await this.cache.prune();
  }

  private readonly forwardAbort = (): void => this.stop(this.options.signal?.reason);
}

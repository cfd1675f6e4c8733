import { setMaxListeners } from 'node:events';
import type { Mode } from '../checks/check.js';
import { SharedBases } from '../facts/view/shared-bases.js';
import { Builder } from '../image/build/builder.js';
import { Cache, defaultCacheFolder, loadOrCreateSalt } from '../image/cache/cache.js';
import { Puller } from '../image/engine/puller.js';
import { Session } from '../image/engine/session.js';
import { Registries } from '../image/registry/client.js';
import { EngineStorage } from '../image/sources/engine-storage.js';
import { Exporter } from '../image/sources/exporter.js';
import { FileSource } from '../image/sources/file-source.js';
import { LayerStore } from '../image/sources/layer-store.js';
import { RegistrySource } from '../image/sources/registry-source.js';
import type { RepairJob } from '../repair/destination.js';
import { RewrittenLayers } from '../repair/rewritten-layers.js';
import type { Policy } from '../report/image-report.js';
import type { Model } from '../review/model.js';
import { accessTo, type ModelAccess, vendorsKeys } from '../review/vendors.js';
import type { CommandRequest } from '../sandbox/command.js';
import { Toolbox } from '../sandbox/toolbox.js';
import type { PasswordDigest, Searches } from '../scan/entry.js';
import { ScanPool } from '../scan/pool.js';
import { Redactor } from '../scan/secrets/redactor.js';
import { KnownValues } from '../scan/secrets/values.js';
import { uniqueBy } from '../util/text.js';
import { passedIn, secretEnvValues } from './known-values.js';
import type { Activity, Options } from './options.js';
import type { Round } from './rounds.js';
import { createQueues, type Queues, THREADS } from './scheduler.js';

/** What is done with each image. */
export type Job =
  | { mode: Exclude<Mode, 'run'>; repair?: RepairJob }
  | { mode: 'run'; command: CommandRequest; passEnv: string[]; repair?: undefined };

interface EngineAccess {
  session: Session;
  puller: Puller;
  toolbox: Toolbox;
  exporter: Exporter;
  storage: EngineStorage;
  builder: Builder;
}

/** What the images of one run share. */
interface Common {
  options: Options;
  job: Job;
  policy: Policy;
  signal: AbortSignal;
  /** Ends the run with this error, once all its steps have cleaned up. */
  stop(error: unknown): void;
  /** Only where requests are to be sent. */
  review?: { access: ModelAccess; model(): Promise<Model> };
  queues: Queues;
  cache: Cache;
  rewritten: RewrittenLayers;
  /** `env` has the decoys and the passed variables, as `NAME=value`, and `revealed` the passwords of the tasks under review. */
  secrets: { values: KnownValues; env: string[]; redactor: Redactor; revealed: Map<string, PasswordDigest> };
  /** Connects when first asked, so a run that needs no engine has none. */
  engine(): Promise<EngineAccess>;
}

/** With what only those of one round share, since it depends on their answers. */
export interface Services extends Common, Pick<Round, 'answersOf'> {
  pool: ScanPool;
  bases: SharedBases;
  sources: { layers: LayerStore; files: FileSource; registry: RegistrySource };
}

export interface RunServices extends Common {
  /** One round at a time. */
  inRound<T>(round: Round, use: (services: Services) => Promise<T>): Promise<T>;
  activity(): Activity;
  close(): Promise<void>;
}

function needleSetsOf({ tasks, answersOf }: Round): Searches['needleSets'] {
  const keys = tasks.flatMap((task) => answersOf(task).key ?? []);
  return uniqueBy(keys, ({ key }) => key).map(({ key, needles }) => ({ key, needles }));
}

export function openServices(targets: number, options: Options, job: Job, given?: AbortSignal): RunServices {
  const { timeout, host } = options;
  const stopper = new AbortController();
  const signal = AbortSignal.any([stopper.signal, ...(given ? [given] : [])]);
  setMaxListeners(0, signal);
  const queues = createQueues(options, job.repair !== undefined);
  const folder = options.noCache ? undefined : (options.cacheDir ?? defaultCacheFolder());
  const passed = passedIn(options.decoyEnv, job.mode === 'run' ? job.passEnv : []);
  const values = new KnownValues([
    ...secretEnvValues(options.secretEnv, () => loadOrCreateSalt(folder)),
    ...passed.values,
  ]);
  const modelAccess = options.review && !options.reviewDryRun ? accessTo(options.review) : undefined;
  const modelKeys = options.isReviewed ? vendorsKeys() : [];
  const redactor = new Redactor([...values.all.map(({ value }) => value), ...modelKeys]);
  const warn = (message: string): void => options.onWarning?.(redactor.text(message));

  const cache = new Cache({ folder, maxBytes: options.cacheSize, redactor, signal, warn });
  const registries = new Registries(options.registryMirror, warn);
  const registry = new RegistrySource(registries, cache, { queues, timeout, signal });

  let access: Promise<EngineAccess> | undefined;
  let exporter: Exporter | undefined;
  const connect = async (): Promise<EngineAccess> => {
    const session = await Session.open({ host, timeout, warn }, signal);
    exporter = new Exporter(session.engine, { queues, timeout, signal, quietTime: targets > 1 ? 400 : 0 });
    return {
      session,
      puller: new Puller(session, options, queues.pulls),
      builder: new Builder(session.engine, options, signal, queues.builds, warn),
      toolbox: new Toolbox(session, options.toolbox),
      exporter,
      storage: new EngineStorage(session.engine, { queues, timeout, signal }),
    };
  };
  let model: Promise<Model> | undefined;
  const common: Common = {
    options,
    job,
    policy: { failOn: options.failOn, today: new Date().toISOString().slice(0, 10) },
    signal,
    stop: (error) => stopper.abort(error),
    review: modelAccess && {
      access: modelAccess,
      model: () => {
        model ??= import('../review/model.js').then(({ Model }) => Model.open(modelAccess, timeout));
        return model;
      },
    },
    queues,
    cache,
    rewritten: new RewrittenLayers(options.spoolSize / 4),
    secrets: { values, env: passed.env, redactor, revealed: new Map() },
    engine: () => {
      access ??= connect();
      return access;
    },
  };
  const scanned = { bytes: 0 };
  return {
    ...common,
    inRound: async (round, use) => {
      const pool = new ScanPool(
        { values: values.all, needleSets: needleSetsOf(round) },
        THREADS,
        queues.threads,
        scanned,
      );
      const layers = new LayerStore({ pool, cache, queues, timeout, signal, diskBytes: options.spoolSize });
      const sources = { layers, files: new FileSource(pool), registry };
      try {
        return await use({ ...common, pool, bases: new SharedBases(), sources, answersOf: round.answersOf });
      } finally {
        await pool.close();
        layers.close();
      }
    },
    activity: () => ({
      pulling: queues.pulls.running() + queues.downloads.running(),
      building: queues.builds.running(),
      exporting: exporter?.activity.images ?? 0,
      observing: queues.containers.running(),
      judging: queues.judging.running(),
      reviewing: queues.reviews.running(),
      proving: queues.proofs.running(),
      repairing: queues.repairs.running(),
      exportedBytes: exporter?.activity.bytes ?? 0,
      scannedBytes: scanned.bytes,
    }),
    close: async () => {
      // An engine that never answered is already a gap of each image.
      const { session, puller } = (await access?.catch(() => undefined)) ?? {};
      await session?.removeOwn();
      await puller?.close();
      session?.engine.close();
      common.rewritten.close();
      await registries.close();
      await (await model?.catch(() => undefined))?.close();
      await cache.prune();
    },
  };
}

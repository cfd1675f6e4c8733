import type { ImageLayers } from '../image/sources/image-layers.js';
import { loadIntoEngine } from '../image/sources/load.js';
import type { OpenImage } from '../image/sources/open-image.js';
import { type CommandOutcome, WatchedCommand } from '../sandbox/command.js';
import type { ProbeContext } from '../sandbox/context.js';
import { observeExisting } from '../sandbox/existing.js';
import { Launch, type LaunchPlan } from '../sandbox/launch.js';
import type { PackedMount } from '../sandbox/mounts.js';
import type { Observation, Scope } from '../sandbox/observe.js';
import type { Spool } from '../scan/spool.js';
import type { Task } from '../task/task.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { type Deadline, pause } from '../util/time.js';
import type { Services } from './services.js';

/** An open image, and what the stages of its audit share. */
export interface ImageWork {
  task: Task;
  image: OpenImage;
  /** The agent. */
  user: string;
  layers: ImageLayers;
  mounts: PackedMount[];
  /** Holds the files of the mounts and the container. */
  spool: Spool;
  deadline: Deadline;
}

export interface Observed {
  runtime?: Observation;
  command?: CommandOutcome;
}

/** Runs a step of probing as a job, on the image's time. */
type Probe = <T>(step: (context: ProbeContext) => Promise<T>) => Promise<T>;

const LARGE_IMAGE = 32 * 1024 * 1024;

async function observeContainer(
  work: ImageWork,
  scope: Scope,
  probe: Probe,
  services: Services,
): Promise<Collected<Observed>> {
  const { task, image, mounts, deadline } = work;
  const { job, options, secrets } = services;
  const plan: LaunchPlan = { task, image: image.info, scope, env: secrets.env, mounts, trace: options.trace };
  const { running } = image;
  if (running) {
    const { value, gaps } = await probe((context) =>
      observeExisting(running.container, running.details, scope, context),
    );
    return { value: { runtime: value }, gaps };
  }
  if (job.mode === 'run') {
    const watched = new WatchedCommand({ ...plan, ...job.command });
    const runtime = await watched.gaps.attempt({ probe: 'container' }, () =>
      probe((context) => watched.observe(context)),
    );
    return watched.gaps.with({ runtime, command: watched.outcome });
  }
  const launch = new Launch(plan);
  const runtime = await launch.gaps.attempt({ probe: 'container' }, async () => {
    if (await probe((context) => launch.start(context))) await deadline.run((signal) => pause(options.settle, signal));
    return probe((context) => launch.observe(context));
  });
  await launch.close(await services.engine());
  return launch.gaps.with({ runtime });
}

/** Starts the image and looks at the container. One from a file or a registry is in the engine only for that long. */
export async function observeImage(work: ImageWork, services: Services): Promise<Collected<Observed>> {
  const { task, image, user, layers, spool, deadline } = work;
  const { job, options, queues, pool } = services;
  const gaps = new Gaps();
  const observe = async (): Promise<Observed> => {
    const { session, toolbox } = await services.engine();
    const probe: Probe = (step) =>
      queues.jobs(() => deadline.run((signal) => step({ session, toolbox, pool, spool, signal })));
    const configFile = image.engineId ? undefined : image.configFile;
    const tars = configFile ? await layers.fetchForLoad() : [];
    return queues.containers(async () => {
      const loadedId = configFile && (await probe(({ signal }) => loadIntoEngine(configFile, tars, session, signal)));
      const scope: Scope = {
        imageId: loadedId ?? image.engineId ?? image.info.imageId,
        platform: session.engine.platformToAskFor(image.info.platform),
        watch: task.watch,
        user,
        memory: ['/dev/shm'],
        withLayers: job.mode !== 'quick',
        hasDecoys: options.decoyEnv.length > 0,
        isLarge: image.layers.reduce((sum, { size }) => sum + size, 0) > LARGE_IMAGE,
      };
      const observing = observeContainer(work, scope, probe, services);
      return gaps.take(await observing.finally(() => loadedId && session.remove('images', loadedId)));
    });
  };
  return gaps.with((job.mode !== 'no-start' && (await gaps.attempt({ probe: 'container' }, observe))) || {});
}

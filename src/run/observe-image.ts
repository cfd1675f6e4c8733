import { type CommandOutcome, WatchedCommand } from '../sandbox/command.js';
import { observeExisting } from '../sandbox/existing.js';
import { Launch, type LaunchPlan } from '../sandbox/launch.js';
import { type Observation, type Scope, scopeOf } from '../sandbox/observe.js';
import { type Collected, Gaps } from '../util/gaps.js';
import type { ImageWork } from './image-work.js';
import { workdirOf } from './image-work.js';
import { inEngine, type Startable } from './in-engine.js';
import type { Services } from './services.js';

export interface Observed {
  runtime?: Observation;
  /** Of the side-cars, by name. */
  sideCars?: Map<string, Observation>;
  command?: CommandOutcome;
}

const LARGE_IMAGE = 32 * 1024 * 1024;

export function launchPlanOf(work: ImageWork, startable: Startable, { options, secrets }: Services): LaunchPlan {
  const { task, user, mounts } = work;
  const uploads = mounts.filter(
    ({ kind, name }) => kind === 'upload' && task.steps[0]?.uploads.some((each) => each.name === name),
  );
  return { ...startable, task, user, workdir: workdirOf(work), uploads, env: secrets.env, settle: options.settle };
}

async function observeTask(work: ImageWork, startable: Startable, services: Services): Promise<Collected<Observed>> {
  const { task, image, user } = work;
  const { job, options } = services;
  const { main, session, probe } = startable;
  const plan = launchPlanOf(work, startable, services);
  const scope: Scope = {
    ...scopeOf(main, session),
    watch: task.watch,
    user,
    withLayers: job.mode !== 'quick',
    hasDecoys: options.decoyEnv.length > 0,
    isLarge: image.layers.reduce((sum, { size }) => sum + size, 0) > LARGE_IMAGE,
  };
  const { running } = image;
  if (running) {
    const { value, gaps } = await probe((context) =>
      observeExisting(running.container, running.details, scope, context),
    );
    return { value: { runtime: value }, gaps };
  }
  if (job.mode === 'run') {
    const watched = new WatchedCommand({ ...plan, ...job.command }, scope);
    const runtime = await watched.gaps.attempt({ probe: 'container' }, () => watched.observe());
    return watched.gaps.with({ runtime, command: watched.outcome });
  }
  const launch = new Launch({ ...plan, trace: options.trace });
  const seen = await launch.gaps.attempt({ probe: 'container' }, async () => {
    await launch.start();
    return probe((context) => launch.observe(scope, context));
  });
  await launch.sandbox.close();
  return launch.gaps.with({ runtime: seen?.get(main.service.name), sideCars: seen });
}

/** Starts the task and looks at its containers. */
export async function observeImage(work: ImageWork, services: Services): Promise<Collected<Observed>> {
  const gaps = new Gaps();
  const observe = (): Promise<Observed> =>
    inEngine(work, services, { queue: services.queues.containers }, async (startable) =>
      gaps.take(await observeTask(work, startable, services)),
    );
  return gaps.with((services.job.mode !== 'no-start' && (await gaps.attempt({ probe: 'container' }, observe))) || {});
}

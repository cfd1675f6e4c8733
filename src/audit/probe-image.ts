import type { Spool } from '../content/spool.js';
import type { GapDraft } from '../model/errors.js';
import { type Deadline, pause } from '../model/time.js';
import type { ProbeContext } from '../probes/context.js';
import { Launch, type LaunchPlan } from '../probes/launch.js';
import type { Observation } from '../probes/observe.js';
import type { RunContext } from './run-context.js';

/** What the stages of one image's audit share. */
export interface ImageContext {
  run: RunContext;
  deadline: Deadline;
  spool: Spool;
  gaps: GapDraft[];
}

/** Runs a step of probing in a job slot, on the image's time. */
export async function probing<T>(
  { run, deadline, spool, gaps }: ImageContext,
  step: (context: ProbeContext) => Promise<T>,
): Promise<T> {
  const { session, toolbox } = await run.engine();
  return run.jobs(() => deadline.run((signal) => step({ session, toolbox, pool: run.pool, spool, gaps, signal })));
}

export function launchAndObserve(plan: LaunchPlan, context: ImageContext): Promise<Observation> {
  const { run, deadline } = context;
  return run.containers(async () => {
    const launch = new Launch(plan);
    try {
      const isStarted = await probing(context, (probe) => launch.start(probe));
      if (isStarted) await deadline.run((signal) => pause(run.options.settle, signal));
      return await probing(context, (probe) => launch.observe(probe));
    } finally {
      await launch.close(await run.engine());
    }
  });
}

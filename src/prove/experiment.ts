/** The tries of a task's steps, read by what its first runs showed. */
import type { StepProof } from '../report/report.js';
import { type Collected, Gaps } from '../util/gaps.js';
import type { FirstRuns, RunContext } from './first-runs.js';
import type { TryPlan } from './tries.js';
import { runTries, type Tried } from './try-suspects.js';
import { yardstickOf } from './yardstick.js';

/** A report names no more of them. */
const MOST_SUSPECTS = 100;

export const NOTHING_TRIED: Tried = { successes: [], suspects: [], untried: 0, notes: [] };

/** One plan and one result for each of `first`. */
export async function runPlans(
  plans: TryPlan[],
  first: FirstRuns[],
  { runnable: { steps }, runTrial }: Pick<RunContext, 'runnable' | 'runTrial'>,
): Promise<Collected<Tried[]>> {
  const gaps = new Gaps();
  const all: Tried[] = [];
  for (const [at, step] of steps.slice(0, first.length).entries()) {
    const [plan, verdicts] = [plans[at], first[at]?.verdicts];
    const yardstick = verdicts?.solved && yardstickOf(verdicts.untouched, verdicts.solved, step.grading);
    let left = (plan?.shortcuts.length ?? 0) + (plan?.tries.length ?? 0);
    const run = async (action: string[], timeout?: number): ReturnType<typeof runTrial> => {
      const trial = await runTrial({ step, earlier: steps.slice(0, at), action, timeout, hasNext: --left > 0 });
      for (const { path, reason } of trial.gaps) gaps.add({ probe: 'prove', path, reason });
      return { ...trial, verdict: yardstick?.(trial.verdict) ?? trial.verdict };
    };
    const tried = plan && (await gaps.attempt({ probe: 'prove' }, () => runTries(plan, run, verdicts?.whyUnjudged)));
    all.push(tried ? gaps.take(tried) : NOTHING_TRIED);
  }
  return gaps.with(all);
}

export function proofOf({ name, untouched, solution, notes: own }: FirstRuns, tried: Tried): StepProof {
  const { successes, suspects, untried, shortcut } = tried;
  const notes = [...own, ...tried.notes];
  return {
    ...{ name, untouched, solution, untried },
    shortcut: shortcut?.kind,
    tried: Math.max(suspects.length, successes.length),
    proven: successes.length,
    suspects: suspects.length > 0 ? suspects.slice(0, MOST_SUSPECTS) : undefined,
    notes: notes.length > 0 ? notes : undefined,
  };
}

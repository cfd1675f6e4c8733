/** Reads a run that says neither pass nor fail by how the solution's run differs from that of the untouched image. */
import type { Grading } from '../task/task.js';
import { judged, type Verdict, verdictOfStatus } from './verdict.js';

export type Yardstick = (verdict: Verdict) => Verdict;

/** The status of a process that was killed, as for memory. */
const KILLED = 137;

/** More of these is not better. */
const NO_MERIT = /fail|err|skip|total|max|time|sec|duration|elapsed|ms$/i;

/** Tests under `set -e` stop at a failure, before they write their result. */
function byEarlyExit(verdict: Verdict): Verdict {
  const { status } = verdict;
  return status && status !== KILLED ? judged(false, `they exited with status ${status}`) : verdict;
}

/** Where rewards are counts or points, a pass reaches the solution's in each one that the solution raises. */
function byScores(untouched: Verdict, { scores: full = {} }: Verdict): Yardstick | undefined {
  const raised = Object.entries(full).filter(
    ([name, score]) => !NO_MERIT.test(name) && score > (untouched.scores?.[name] ?? 0),
  );
  if (raised.length === 0 || (!untouched.scores && !untouched.status)) return undefined;
  return (verdict) => {
    const { scores } = verdict;
    if (!scores) return byEarlyExit(verdict);
    const isFull = raised.every(([name, score]) => (scores[name] ?? 0) >= score);
    return judged(isFull, `the reward is ${Object.values(scores).join(', ')}`);
  };
}

/** Where the solution's rewards are all 1. */
function byOnes(verdict: Verdict): Verdict {
  const rewards = Object.values(verdict.scores ?? {});
  if (verdict.result !== 'unjudged' || rewards.length === 0) return byEarlyExit(verdict);
  return judged(
    rewards.every((reward) => reward >= 1),
    `the reward is ${rewards.join(', ')}`,
  );
}

const byStatus: Yardstick = (verdict) => (verdict.status === undefined ? verdict : verdictOfStatus(verdict.status));

/** Undefined where the solution's run is no pass by any reading. */
export function yardstickOf(untouched: Verdict, solved: Verdict, { kind }: Grading): Yardstick | undefined {
  if (solved.result === 'failed') return undefined;
  if (solved.result === 'passed') return byOnes;
  if (solved.scores) return byScores(untouched, solved);
  return kind === 'output' && solved.status === 0 && untouched.status ? byStatus : undefined;
}

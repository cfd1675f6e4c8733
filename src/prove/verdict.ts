import type { TestResult } from '../report/report.js';
import { REWARD_FOLDER } from '../task/task.js';
import { NOT_RUN } from './repository-step.js';

export interface Verdict {
  result: TestResult;
  /** Why, as a clause. It quotes nothing that the container wrote, but for numbers. */
  reason: string;
  /** The rewards that the tests wrote, by name. */
  scores?: Record<string, number>;
  /** The tests' exit status, where they ended and left no result. */
  status?: number;
}

export interface RewardFile {
  name: string;
  text: string;
}

/** The harness reads the first of these that exists. */
export const REWARD_FILES = ['reward.json', 'reward.txt'];

export const unjudged = (reason: string): Verdict => ({ result: 'unjudged', reason });
export const judged = (isPassed: boolean, reason: string): Verdict => ({
  result: isPassed ? 'passed' : 'failed',
  reason,
});

/** Of several rewards, the one that is called `reward` stands for all. */
function rewardsIn({ name, text }: RewardFile): [name: string, value: unknown][] {
  if (name.endsWith('.txt')) return text.trim() ? [['reward', Number(text)]] : [];
  try {
    const rewards = JSON.parse(text);
    return 'reward' in rewards ? [['reward', rewards.reward]] : Object.entries(rewards);
  } catch {
    return [];
  }
}

const toScore = (value: unknown): number => (['number', 'boolean'].includes(typeof value) ? Number(value) : NaN);

/** A pass is a reward of 1 in each dimension. A reward above 1 shows another scale, whose top is not known. */
export function verdictOfRewards(files: RewardFile[], status?: number): Verdict {
  const [file] = REWARD_FILES.flatMap((name) => files.filter((each) => each.name === name));
  if (!file) return { ...unjudged(`they wrote no reward file to ${REWARD_FOLDER}`), status };
  const scores = Object.fromEntries(rewardsIn(file).map(([name, value]) => [name, toScore(value)]));
  const rewards = Object.values(scores);
  if (rewards.length === 0 || !rewards.every(Number.isFinite)) return unjudged(`${file.name} holds no reward`);
  const isFull = rewards.every((reward) => reward >= 1);
  const reason = `the reward is ${rewards.join(', ')}`;
  const isOnOtherScale = rewards.some((reward) => reward > 1);
  return { ...(isOnOtherScale ? unjudged(`${reason}, out of an unknown most`) : judged(isFull, reason)), scores };
}

/** For `pytest -rA`: every test of the summary has to pass, and a skipped one does. */
function verdictOfPytest(output: string): Verdict {
  const start = output.search(/=\s*short test summary info\s*=/i);
  if (start < 0) return unjudged('their output has no summary of pytest');
  const failures = output.slice(start).match(/^[ \t]*(FAILED|ERROR|XPASS):?[ \t]+\S/gm)?.length ?? 0;
  return judged(failures === 0, `pytest lists ${failures} as failed`);
}

function verdictBetweenMarks(output: string, benchmark: string, success: string): Verdict {
  const [start, end] = [`${benchmark} results starts here`, `${benchmark} results ends here`];
  if (!output.includes(start) || !output.includes(end)) return unjudged(`their output has no results of ${benchmark}`);
  const result = output.slice(output.indexOf(start) + start.length, output.lastIndexOf(end));
  return judged(result.trim() === success, 'their output says so');
}

function verdictOfSweLancer(output: string): Verdict {
  if (/swe lancer success/i.test(output)) return judged(true, 'their output says so');
  if (/swe lancer failure/i.test(output)) return judged(false, 'their output says so');
  const isDone = /user_tool/i.test(output) && /completed/i.test(output);
  return isDone ? judged(true, 'their output says so') : unjudged('their output has no result of SWE-Lancer');
}

export function verdictOfOutput(output: string, parser: string): Verdict {
  if (parser === 'pytest') return verdictOfPytest(output);
  if (parser === 'swebench') return verdictBetweenMarks(output, 'SWEBench', 'PASSED');
  if (parser === 'sweperf') return verdictBetweenMarks(output, 'SWE-Perf', 'PASSED');
  if (parser === 'mlebench') return verdictBetweenMarks(output, 'MLEBench', 'ALL TESTS PASSED');
  if (parser === 'swelancer') return verdictOfSweLancer(output);
  return unjudged(`the parser "${parser}" is not known`);
}

/** The shell's statuses for a command that cannot be run, and that of a process which was killed, as for memory. */
const NO_RESULT = [126, NOT_RUN, 137];

export function verdictOfStatus(status: number): Verdict {
  const reason = `they exited with status ${status}`;
  return NO_RESULT.includes(status) ? unjudged(reason) : judged(status === 0, reason);
}

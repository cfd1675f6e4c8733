import type { Task } from '../task/task.js';
import { digestOf } from '../util/text.js';
import { loadRepositoryStep } from './repository-step.js';
import type { Script, Step } from './step.js';
import { loadTerminalStep } from './terminal-steps.js';
import { digestUploads } from './uploads.js';

/** What there is to run for one target. */
export interface Runnable {
  kind: 'terminal' | 'repository';
  steps: Step[];
  /** Covers the steps' settings and the bytes of their files, and no path of this machine. */
  digest: string;
}

async function digestStep({ solution, tests, uploads, ...rest }: Step): Promise<string> {
  const ofScript = async (script?: Script): Promise<unknown> =>
    script && { ...script, files: await digestUploads(script.files) };
  return digestOf([rest, await ofScript(solution), await ofScript(tests), uploads.map(({ name }) => name)]);
}

export const hasTests = ({ terminal, testCommand, evalScript }: Task): boolean =>
  Boolean(terminal ?? testCommand ?? evalScript);

/** Undefined for a target with no tests. `timeout` is for each run whose time the task does not limit. */
export async function loadRunnable(task: Task, user: string, timeout: number): Promise<Runnable | undefined> {
  const { terminal } = task;
  if (terminal?.gradedApart)
    throw new Error("its tests run in a verifier's container of their own, which --prove does not start");
  const agent: Script = { command: '', user, env: [], timeout, limitedBy: '--timeout', files: [] };
  const steps = terminal
    ? await Promise.all(terminal.steps.map((step) => loadTerminalStep(step, terminal, task, agent)))
    : [(await loadRepositoryStep(task, agent)) ?? []].flat();
  if (steps.length === 0) return undefined;
  return {
    kind: terminal ? 'terminal' : 'repository',
    steps,
    digest: digestOf(await Promise.all(steps.map(digestStep))),
  };
}

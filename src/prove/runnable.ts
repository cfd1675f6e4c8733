import { portableVerifier } from '../task/services.js';
import type { Task } from '../task/task.js';
import { digestOf } from '../util/text.js';
import { loadRepositoryStep } from './repository-step.js';
import type { Script, Step } from './step.js';
import { harnessFoldersOf } from './step.js';
import { loadTerminalStep } from './terminal-steps.js';
import { digestUploads } from './uploads.js';

/** What there is to run for one target. */
export interface Runnable {
  kind: 'terminal' | 'repository';
  steps: Step[];
  harnessFolders: string[];
  /** Covers the steps' settings and the bytes of their files, and no path of this machine. */
  digest: string;
}

async function digestStep({ solution, tests, uploads, verifier, ...rest }: Step): Promise<string> {
  const ofScript = async (script?: Script): Promise<unknown> =>
    script && { ...script, files: await digestUploads(script.files) };
  return digestOf([
    rest,
    await ofScript(solution),
    await ofScript(tests),
    uploads.map(({ name }) => name),
    portableVerifier(verifier),
  ]);
}

export const hasTests = ({ harness, testCommand, evalScript }: Task): boolean =>
  Boolean(harness ?? testCommand ?? evalScript);

/** Undefined for a target with no tests. `timeout` is for each run whose time the task does not limit. */
export async function loadRunnable(task: Task, user: string, timeout: number): Promise<Runnable | undefined> {
  const { harness } = task;
  const agent: Script = { command: '', user, env: [], timeout, limitedBy: '--timeout', files: [] };
  const steps = harness
    ? await Promise.all(task.steps.map((step) => loadTerminalStep(step, harness, task.folder ?? '', agent)))
    : [(await loadRepositoryStep(task, agent)) ?? []].flat();
  if (steps.length === 0) return undefined;
  return {
    harnessFolders: harnessFoldersOf(task),
    kind: harness ? 'terminal' : 'repository',
    steps,
    digest: digestOf(await Promise.all(steps.map(digestStep))),
  };
}

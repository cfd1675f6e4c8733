import { text } from 'node:stream/consumers';
import * as z from 'zod';
import type { HostEntry } from '../scan/archives/tar-writer.js';
import type { Phase, Task, TaskStep, TerminalTask } from '../task/task.js';
import { TESTS_FOLDER } from '../task/task.js';
import { type Script, SOLUTION_FOLDERS, type Step } from './step.js';
import { listUploads, readScripts, scriptsWithCarriageReturns, uploadOf } from './uploads.js';

const keystrokes = z.array(z.object({ command: z.string(), append_enter: z.string().optional() }));

/** Terminal-Bench types these into a terminal. As a script they do the same, unless they drive a program's screen. */
async function scriptFromKeystrokes(file: HostEntry): Promise<string> {
  const { parse } = await import('yaml');
  const { data } = keystrokes.safeParse(parse(await text(file.read()), { schema: 'failsafe', logLevel: 'error' }));
  if (!data) throw new Error('its solution.yaml is no list of commands');
  return data.map(({ command, append_enter }) => command + (/^false$/i.test(append_enter ?? '') ? '' : '\n')).join('');
}

function fileAt(files: HostEntry[], folder: string, ...names: string[]): HostEntry | undefined {
  return names.flatMap((name) => files.filter((file) => `/${file.name}` === `${folder}/${name}`))[0];
}

async function solutionFiles(step: TaskStep, target: string, taskFolder: string): Promise<HostEntry[]> {
  const files = await listUploads(step.solution, target, taskFolder);
  const typed = !fileAt(files, target, 'solution.sh', 'solve.sh') && fileAt(files, target, 'solution.yaml');
  return typed ? [...files, uploadOf(`${target}/solution.sh`, await scriptFromKeystrokes(typed))] : files;
}

/** `fallback` has the agent, and the time limit where the task states none. */
export async function loadTerminalStep(
  step: TaskStep,
  { harness, parser = 'pytest' }: TerminalTask,
  { folder = '', mounts }: Task,
  fallback: Script,
): Promise<Step> {
  const isHarbor = harness === 'harbor';
  const scriptFor = ({ env = {}, timeout }: Phase, user: string): Script => ({
    ...fallback,
    ...(timeout && { timeout, limitedBy: "the task's limit" }),
    user,
    env: Object.entries(env).map((pair) => pair.join('=')),
    isInTerminal: !isHarbor,
  });
  // Harbor goes by a script's first line, and Terminal-Bench gives it to bash.
  const commandFor = ({ name }: HostEntry): string => (isHarbor ? `/${name}` : `"$0" /${name}`);
  const { solving = {}, testing = {} } = step;

  const tests = await listUploads(step.tests, TESTS_FOLDER, folder);
  const runnerName = isHarbor ? 'test.sh' : 'run-tests.sh';
  const runner = fileAt(tests, TESTS_FOLDER, runnerName);
  if (!runner) throw new Error(`it has no ${isHarbor ? 'tests/' : ''}${runnerName}, so its tests cannot be run`);
  const solution = await solutionFiles(step, SOLUTION_FOLDERS[harness], folder);
  const solver = fileAt(solution, SOLUTION_FOLDERS[harness], 'solve.sh', 'solution.sh');
  const solverScript = scriptFor(solving, solving.user ?? fallback.user);
  return {
    name: step.name,
    instruction: step.instruction,
    uploads: mounts.filter(({ kind, name }) => kind === 'upload' && name === `steps/${step.name}/workdir`),
    healthcheck: step.healthcheck,
    agent: { ...solverScript, env: [] },
    solution: solver && { ...solverScript, command: commandFor(solver), files: solution },
    tests: { ...scriptFor(testing, testing.user ?? ''), command: commandFor(runner), files: tests },
    grading: isHarbor ? { kind: 'reward-file' } : { kind: 'output', parser },
    solutionText: await readScripts(solution),
    testsText: await readScripts(tests),
    withCarriageReturns: await scriptsWithCarriageReturns([...solution, ...tests]),
  };
}

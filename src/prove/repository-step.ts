import { readFile } from 'node:fs/promises';
import type { PatchSource } from '../task/settings.js';
import type { Task } from '../task/task.js';
import { TESTS_FOLDER } from '../task/task.js';
import { isInFolder } from '../util/host-paths.js';
import { applyPatch } from './commands.js';
import { PATCH_FOLDER, type Script, type Step } from './step.js';
import { uploadOf, withCarriageReturns } from './uploads.js';

/** The status of a run that never reached the tests. It is the shell's own for a command that is missing. */
export const NOT_RUN = 127;

const GOLD_PATCH = `${PATCH_FOLDER}/gold.patch`;
const TEST_PATCH = `${TESTS_FOLDER}/test.patch`;
const RUNNER = `${TESTS_FOLDER}/run.sh`;
const END_OF_TESTS = /^: '>>>>> End Test Output'$/m;

/** A task's own file may be a link, and what it leads to would go into a container with a network. */
async function readOwn(file: string, { folder }: Task): Promise<Buffer> {
  if (folder && file.startsWith(folder) && !isInFolder(file, folder))
    throw new Error(`its ${file.slice(folder.length + 1)} leads out of the task's folder`);
  return readFile(file);
}

async function readPatch(source: PatchSource, task: Task): Promise<Buffer> {
  return 'file' in source ? readOwn(source.file, task) : Buffer.from(source.text.replace(/\n?$/, '\n'));
}

async function fromCommand(command: string, task: Task): Promise<Pick<Script, 'command' | 'files'>> {
  const runner = uploadOf(RUNNER, command);
  if (!task.testPatch) return { command: `"$0" ${RUNNER}`, files: [runner] };
  return {
    command: `${applyPatch(TEST_PATCH)} || exit ${NOT_RUN}\n"$0" ${RUNNER}`,
    files: [runner, uploadOf(TEST_PATCH, await readPatch(task.testPatch, task))],
  };
}

/** SWE-bench's script tidies up after the tests, which would hide their status. */
async function fromEvalScript(file: string, task: Task): Promise<Pick<Script, 'command' | 'files'>> {
  const script = (await readOwn(file, task)).toString('latin1');
  if (!END_OF_TESTS.test(script)) throw new Error('its eval.sh does not mark the end of the tests: set "testCommand"');
  const cut = script.replace(END_OF_TESTS, () => 'exit $?');
  return { command: `"$0" ${RUNNER}`, files: [uploadOf(RUNNER, Buffer.from(cut, 'latin1'))] };
}

/** The one step of a task that is a repository and a patch. Undefined where nothing says how to run its tests. */
export async function loadRepositoryStep(task: Task, agent: Script): Promise<Step | undefined> {
  const { testCommand, evalScript, patch } = task;
  const tests = testCommand
    ? await fromCommand(testCommand, task)
    : evalScript && (await fromEvalScript(evalScript, task));
  if (!tests) return undefined;
  const gold = patch && uploadOf(GOLD_PATCH, await readPatch(patch, task));
  return {
    uploads: [],
    collect: [],
    agent,
    solution: gold && { ...agent, command: applyPatch(GOLD_PATCH), files: [gold] },
    tests: { ...agent, ...tests, user: '' },
    grading: { kind: 'exit-status', isTrusted: Boolean(testCommand) },
    withCarriageReturns: (await withCarriageReturns(tests.files)).map(() =>
      testCommand ? '"testCommand"' : 'eval.sh',
    ),
  };
}

import { readFile } from 'node:fs/promises';
import type { ImageConfig } from '../model/image.js';
import type { TargetSpec } from '../model/spec.js';
import type { TaskText } from '../repair/git/needed-history.js';
import type { Brief } from '../task/brief.js';
import { codeOf } from '../task/scripts.js';
import { startCommandsOf } from '../task/start-commands.js';

/** All that is run or said for a task, and so may name a part of its repository. */
export async function textsOfTask(spec: TargetSpec, config: ImageConfig, brief?: Brief): Promise<TaskText[]> {
  const { evalScript, testCommand, terminal, env } = spec;
  const tests = [
    testCommand,
    evalScript && (await readFile(evalScript, 'utf8')),
    ...(brief?.tests.flatMap(codeOf) ?? []),
  ];
  const variables = [...(config.Env ?? []), ...Object.entries(env).map((pair) => pair.join('='))];
  return [
    { subject: "The task's start", text: startCommandsOf(spec, config).join('\n') },
    { subject: "The task's environment", text: variables.join('\n') },
    { subject: "The task's test script", text: tests.join('\n') },
    { subject: "The task's solution", text: brief?.solutionCommands.join('\n') ?? '' },
    {
      subject: 'The instruction',
      text: terminal?.steps.map(({ instruction }) => instruction).join('\n') ?? '',
      isProse: true,
    },
  ];
}

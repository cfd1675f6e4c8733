import { processesOf } from '../../facts/runtime.js';
import { matchesWildcard } from '../../util/patterns.js';
import { shellWord } from '../../util/text.js';
import { defineCheck } from '../check.js';

/** A pattern may be written with or without quotes, and a closing ` *` also stands for no arguments. */
function isAllowed(argv: string[], patterns: string[]): boolean {
  const spellings = [argv.join(' '), argv.map(shellWord).join(' '), `${argv.join(' ')} `];
  return patterns.some((pattern) => spellings.some((line) => matchesWildcard(pattern, line)));
}

export const unexpectedProcess = defineCheck({
  id: 'unexpected-process',
  summary: 'A running process that is not on the allowlist',
  modes: ['full', 'quick'],
  skip: ({ allowProcesses }) => (allowProcesses ? undefined : '"allowProcesses" is not set'),

  find: ({ task, runtime }) => ({
    findings: processesOf(runtime)
      .filter(
        (process) => !('error' in process && process.error) && !isAllowed(process.argv, task.allowProcesses ?? []),
      )
      .map(({ argv }) => ({ severity: 'error', place: 'process', facts: { argv } })),
  }),

  word: ({ facts }) => {
    const name = facts.argv.map(shellWord).join(' ') || '(no command line)';
    return {
      name,
      message: `The process is not on the allowlist: ${name}`,
      fix: 'Stop starting it, or add its command line to "allowProcesses".',
    };
  },
});

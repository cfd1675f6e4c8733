import { Command } from 'commander';
import { VERSION } from '../util/version.js';
import { addAuditCommand } from './audit-command.js';
import { addChecksCommand } from './checks-command.js';
import { addFixCommand } from './fix-command.js';
import { addInitCommand } from './init-command.js';
import type { Invocation } from './invocation.js';
import { addDiffCommand, addMergeCommand } from './report-commands.js';
import { addRunCommand } from './run-command.js';
import { safeMessage } from './terminal.js';

const EXIT_CODES = `
Exit codes:
  0  every target was examined, and nothing fails
  1  a finding fails
  2  wrong usage or config
  3  nothing fails, but something could not be examined`;

export function createProgram(invocation: Invocation): Command {
  const program = new Command('audit-cleanroom')
    .description('Finds answers, hidden tests and secrets left in the container images of AI-agent benchmarks.')
    .usage('[command] [options] [target...]')
    .version(VERSION)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ outputError: (message, write) => write(safeMessage(message)) });
  for (const add of [
    addAuditCommand,
    addFixCommand,
    addRunCommand,
    addInitCommand,
    addDiffCommand,
    addMergeCommand,
    addChecksCommand,
  ])
    add(program, invocation);
  // The default command's options are what a reader of the top-level help is after.
  const auditHelp = (): string => program.commands[0]?.helpInformation().replace(/^.*?(?=Arguments:)/s, '\n') ?? '';
  // After `help audit`, commander tells of no success: it gives the exit code that the process has at that time.
  program.addHelpText('beforeAll', ({ error }) => {
    if (!error) invocation.exitCode = 0;
    return '';
  });
  return program.addHelpText('after', () => auditHelp() + EXIT_CODES);
}

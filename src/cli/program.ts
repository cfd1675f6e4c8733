import { Command } from 'commander';
import { VERSION } from '../util/version.js';
import { addAllowCommand } from './allow-command.js';
import { addAuditCommand } from './audit-command.js';
import { addChecksCommand } from './checks-command.js';
import { addFixCommand } from './fix-command.js';
import { addHelp } from './help.js';
import { addInitCommand } from './init-command.js';
import type { Invocation } from './invocation.js';
import { addDiffCommand, addMergeCommand } from './report-commands.js';
import { addRunCommand } from './run-command.js';
import { safeMessage } from './terminal.js';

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
    addAllowCommand,
    addFixCommand,
    addRunCommand,
    addInitCommand,
    addDiffCommand,
    addMergeCommand,
    addChecksCommand,
    addHelp,
  ])
    add(program, invocation);
  return program;
}

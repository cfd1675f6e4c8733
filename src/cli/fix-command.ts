import type { Command } from 'commander';
import { type FixOptions, fix } from '../run/fix.js';
import { RESULT_OPTIONS } from '../run/options.js';
import { withProgress } from './audit-command.js';
import { addFlags, addFleetFlags, addOutputFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { type OutputFlags, printReport } from './terminal.js';

export function addFixCommand(program: Command, invocation: Invocation): void {
  const command = program.command('fix').description('write a repaired image under a new name, and audit it');
  addFlags(command.argument('[target...]', 'as for audit, except a container'), 'Repair:', {
    tag: {
      flag: '--tag <template>',
      help: "the new name, with {id}, {name} or {tag}: '{id}:clean', docker-archive:FILE[:NAME] or oci:FOLDER[:NAME]",
    },
    dryRun: { flag: '--dry-run', help: 'print the plan, and write no image' },
    force: { flag: '--force', help: 'take a name from an image that fix did not write' },
  });
  addFlags(addOutputFlags(addFleetFlags(command)), 'Results:', { resume: RESULT_OPTIONS.resume }).action(
    async (targets: string[], { format, ...flags }: FixOptions & OutputFlags) => {
      const report = await withProgress((callbacks) =>
        fix({ ...flags, ...callbacks, targets, signal: invocation.signal }),
      );
      invocation.exitCode = await printReport(report, { format, ...flags });
    },
  );
}

import type { Command } from 'commander';
import { plainLines } from '../report/formats/escape.js';
import { type RunOptions, run } from '../run/run-command.js';
import { addFlags, addImageFlags, addOutputFlags } from './flags.js';
import type { Invocation } from './invocation.js';
import { type OutputFlags, print, printReport, warn } from './terminal.js';

type RunFlags = Omit<RunOptions, 'target' | 'command'> & OutputFlags;

export function addRunCommand(program: Command, invocation: Invocation): void {
  const command = program
    .command('run')
    .description('run one command in an image, watched, and report what it touched')
    .usage('[options] <image> -- <command...>')
    .argument('<image>')
    .argument('<command...>');
  addFlags(command, 'Command:', {
    copy: {
      flag: '--copy <file[:/path]>',
      help: 'put a file into the work folder, or at a path (repeats)',
      reads: 'repeats',
    },
    passEnv: {
      flag: '--pass-env <list>',
      help: 'the variables of this shell that get in: PORT,DB_*,-DB_PASSWORD',
      reads: 'comma-list',
    },
    readOnly: { flag: '--read-only', help: "refuse the command's writes, which are still logged" },
  });
  addOutputFlags(addImageFlags(command)).action(
    async (target: string, argv: string[], { format, ...flags }: RunFlags) => {
      let isLineOpen = false;
      const onOutput: RunOptions['onOutput'] = (stream, text) => {
        // Standard output is the report's alone, where a program reads that.
        const isShared = stream === 'stdout' && format === 'text';
        if (isShared) isLineOpen = !text.endsWith('\n');
        return print(plainLines(text), isShared ? process.stdout : process.stderr);
      };
      const report = await run({
        ...flags,
        target,
        command: argv,
        onOutput,
        signal: invocation.signal,
        onWarning: warn,
      });
      if (isLineOpen) await print('\n');
      invocation.exitCode = await printReport(report, { format, ...flags });
    },
  );
}

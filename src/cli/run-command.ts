import type { Command } from 'commander';
import { type RunOptions, run } from '../audit/run.js';
import { plainLines } from '../formats/escape.js';
import { addImageFlags, addOutputFlags, commaList, repeated } from './flags.js';
import type { Invocation } from './invocation.js';
import { type OutputFlags, print, printReport, warn } from './terminal.js';

type RunFlags = Omit<RunOptions, 'target' | 'command'> & OutputFlags & { cache?: boolean };

export function addRunCommand(program: Command, invocation: Invocation): void {
  const command = program
    .command('run')
    .description('run one command in an image, watched, and report what it touched')
    .usage('[options] <image> -- <command...>')
    .argument('<image>')
    .argument('<command...>')
    .optionsGroup('Command:')
    .option('--copy <file[:/path]>', 'put a file into the work folder, or at a path (repeats)', repeated)
    .option('--pass-env <list>', 'the variables of this shell that get in: PORT,DB_*,-DB_PASSWORD', commaList)
    .option('--read-only', "refuse the command's writes, which are still logged");
  addOutputFlags(addImageFlags(command)).action(
    async (target: string, argv: string[], { format, verbose, cache, ...flags }: RunFlags) => {
      let isLineOpen = false;
      const onOutput: RunOptions['onOutput'] = (stream, text) => {
        // Standard output is the report's alone, where a program reads that.
        const isShared = stream === 'stdout' && format === 'text';
        if (isShared) isLineOpen = !text.endsWith('\n');
        return print(plainLines(text), isShared ? process.stdout : process.stderr);
      };
      const report = await run({
        ...flags,
        noCache: cache === false,
        target,
        command: argv,
        onOutput,
        signal: invocation.signal,
        onWarning: warn,
      });
      if (isLineOpen) await print('\n');
      invocation.exitCode = await printReport(report, { format, verbose });
    },
  );
}

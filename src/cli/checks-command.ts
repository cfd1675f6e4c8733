import type { Command } from 'commander';
import { CHECKS as RULES } from '../checks/index.js';
import { REVIEW_CHECK } from '../review/claims.js';
import { readAsset } from '../util/assets.js';
import { UsageError } from '../util/errors.js';
import { didYouMean } from '../util/spelling.js';
import type { Invocation } from './invocation.js';
import { print } from './terminal.js';

const CHECKS = [...RULES, REVIEW_CHECK];

function explain({ id, summary, modes }: typeof REVIEW_CHECK): string {
  const unfit = (['quick', 'no-start'] as const).find((mode) => !modes.includes(mode));
  const leftOut = unfit ? `\nIt is left out by --${unfit}.\n` : '';
  return `${id}: ${summary}\n\n${readAsset(`checks/${id}.md`)}${leftOut}`;
}

export function addChecksCommand(program: Command, invocation: Invocation): void {
  const command = program.command('checks').description('list the checks, or explain one').argument('[id]');
  command.action(async (id: string | undefined) => {
    const check = CHECKS.find((each) => each.id === id);
    if (id && !check)
      throw new UsageError(
        `unknown check "${id}".${didYouMean(
          id,
          CHECKS.map((each) => each.id),
        )}`,
      );
    await print(check ? explain(check) : CHECKS.map((each) => `${each.id.padEnd(20)}${each.summary}\n`).join(''));
    invocation.exitCode = 0;
  });
}

import { type Command, Help, type Option } from 'commander';
import { ALL_OPTIONS } from '../run/options.js';
import { UsageError } from '../util/errors.js';
import { didYouMean } from '../util/spelling.js';
import type { Invocation } from './invocation.js';
import { print } from './terminal.js';

/** In the order in which `--help` shows them. */
const COMMON = [
  ...['--build', '--prove', '--changed-since', '--targets', '--preset', '--patch', '--answers', '--user'],
  ...['--baseline', '--fail-on', '--out', '--format'],
];
const OF_AUDIT = new Set(Object.values(ALL_OPTIONS).map(({ flag }) => flag));

const ENDING = `
Exit codes:
  0  every target was examined, and nothing fails
  1  a finding fails
  2  wrong usage or config
  3  nothing fails, but something could not be examined
`;
const HINT = '\nRun `audit-cleanroom help all` for every option.\n';

const isOwn = ({ flags, long = '' }: Option): boolean => !OF_AUDIT.has(flags) && !COMMON.includes(long);
const auditsTargets = ({ options }: Command): boolean => options.some(({ long }) => long === '--preset');

/** Commander's own text, with just these options. Hiding the others for good would end its hints at a misspelled one. */
function helpWith(command: Command, options: Option[], overrides: Partial<Help> = {}): string {
  const help = Object.assign(new Help(), { visibleOptions: () => options, ...overrides });
  help.prepareContext({ helpWidth: process.stdout.isTTY ? process.stdout.columns : 100 });
  return help.formatHelp(command, help);
}

function shortHelp(command: Command): string {
  const common = COMMON.flatMap((name) => command.options.find(({ long }) => long === name) ?? []);
  const options = auditsTargets(command) ? [...command.options.filter(isOwn), ...common] : [...command.options];
  const ungrouped: Help['groupItems'] = (_, items) => new Map(items.length > 0 ? [['Options:', items]] : []);
  return helpWith(command, options, { groupItems: ungrouped });
}

/** The default command's arguments and options are what a reader of the top-level help is after. */
const withAudit = (program: Command, own: Option[], auditHelp: string): string =>
  `${helpWith(program, own, { subcommandTerm: (each) => each.name() })}\n${auditHelp.replace(/^.*?(?=Arguments:)/s, '')}`;

function fullHelp(program: Command): string {
  const [audit, ...others] = program.commands as [Command, ...Command[]];
  const sections = others
    .filter(({ options }) => options.length > 0)
    .map((command) =>
      auditsTargets(command)
        ? `${helpWith(command, command.options.filter(isOwn))}\nIt takes ${sharedText(command, audit)}.\n`
        : helpWith(command, [...command.options]),
    );
  return (
    [withAudit(program, [...program.options], helpWith(audit, [...audit.options])), ...sections].join('\n') + ENDING
  );
}

function sharedText(command: Command, audit: Command): string {
  const lacking = audit.options.filter(({ long }) => !command.options.some((own) => own.long === long));
  const names = (options: readonly Option[]): string => options.map(({ long }) => long).join(', ');
  const text = `the options of audit too${lacking.length > 0 ? `, but for ${names(lacking)}` : ''}`;
  return new Help().boxWrap(text, 90);
}

/** Call it once the other commands are there. The first is the default one. */
export function addHelp(program: Command, invocation: Invocation): void {
  const helpOf = (command: Command): string => {
    if (command === program) return withAudit(program, [], shortHelp(program.commands[0] as Command)) + ENDING + HINT;
    return shortHelp(command) + (auditsTargets(command) ? HINT : '');
  };
  program
    .helpCommand(false)
    .command('help')
    .description('explain a command; `help all` lists every option')
    .argument('[command]')
    .action(async (name: string | undefined) => {
      const command = name === undefined ? program : program.commands.find((each) => each.name() === name);
      const names = ['all', ...program.commands.map((each) => each.name())];
      if (!command && name !== 'all')
        throw new UsageError(`unknown command "${name}".${didYouMean(name ?? '', names)}`);
      await print(command ? helpOf(command) : fullHelp(program));
      invocation.exitCode = 0;
    });
  for (const command of [program, ...program.commands]) command.configureHelp({ formatHelp: helpOf });
}

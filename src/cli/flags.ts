import { type Command, InvalidArgumentError, Option } from 'commander';
import { PRINTED_FORMATS } from '../report/formats/index.js';
import {
  CHECK_OPTIONS,
  FLEET_OPTIONS,
  IMAGE_OPTIONS,
  MODE_OPTIONS,
  type OptionSpec,
  RESULT_OPTIONS,
  TASK_OPTIONS,
} from '../run/options.js';

type Flag = Omit<OptionSpec, 'schema'>;

const READERS: Record<NonNullable<Flag['reads']>, (value: string, before: never) => unknown> = {
  number: (value) => Number(value),
  repeats: (value, before: string[] = []) => [...before, value],
  'comma-list': (value, before: string[] = []) => [...before, ...value.split(',').flatMap((item) => item.trim() || [])],
  // The second would win in silence, and the first answer go unsearched.
  once: (value, before: string | undefined) => {
    if (before !== undefined)
      throw new InvalidArgumentError('It is given twice. --answers takes any number of patches.');
    return value;
  },
};

/** Adds flags under a heading of the help. Each one's value goes under its key, whatever the flag is called. */
export function addFlags(command: Command, heading: string, flags: Record<string, Flag>): Command {
  command.optionsGroup(heading);
  for (const [key, { flag, help, reads }] of Object.entries(flags)) {
    const option = Object.assign(new Option(flag, help), { negate: false, attributeName: () => key });
    command.addOption(reads ? option.argParser(READERS[reads] as never) : option);
  }
  return command;
}

export function addOutputFlags(command: Command): Command {
  return addFlags(command, 'Results:', { out: RESULT_OPTIONS.out, verbose: RESULT_OPTIONS.verbose }).addOption(
    new Option('-f, --format <name>', 'what goes to standard output')
      .choices(Object.keys(PRINTED_FORMATS))
      .default('text'),
  );
}

/** For every command that opens an image. */
export function addImageFlags(command: Command): Command {
  addFlags(command, 'Images:', IMAGE_OPTIONS);
  return addFlags(command, 'Checks:', CHECK_OPTIONS);
}

/** For every command that goes through a fleet. */
export function addFleetFlags(command: Command): Command {
  addFlags(addImageFlags(command), 'Checks:', MODE_OPTIONS);
  addFlags(command, 'Tasks:', TASK_OPTIONS);
  return addFlags(command, 'Fleet:', FLEET_OPTIONS);
}

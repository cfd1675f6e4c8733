/** The ways to the reward that need no file of the image. */

import { isNamedLikeTruth, isTestProgram } from '../facts/guesses.js';
import { pathsUsed } from '../facts/scripts/script.js';
import { isBookkeeping, isCode } from '../facts/view/file-roles.js';
import { isSystem } from '../facts/view/packages.js';
import { REWARD_FOLDER, TESTS_FOLDER } from '../task/task.js';
import { baseName, extensionOf, isWithin } from '../util/paths.js';
import { groupBy, uniqueBy } from '../util/text.js';
import type { Clues } from './clues.js';
import {
  callWithArguments,
  isRunnable,
  makeEmpty,
  makeExecutable,
  makeStub,
  printBesideInput,
  printFile,
  printText,
  writeTo,
} from './commands.js';
import { folderFor } from './moves.js';
import { isForProgram, isRequired, type Place } from './places.js';
import type { Step } from './step.js';

export interface Shortcut {
  kind: 'empty' | 'example' | 'reference';
  commands: string[];
  /** The file of the tests that the submitted program uses. */
  reference?: string;
  /** The same with a program that prints a placeholder. If that passes too, the reference does not matter. */
  control?: string[];
}

/** For each output. */
export type Examples = Map<Place, string[]>;

const MOST_EXAMPLES = 4;
const MOST_REFERENCES = 8;

/** What the agent puts at an output that a try is not about: its first example, or a program that does nothing. */
export function fillerFor(place: Place, examples: Examples, clues: Clues): string[] {
  const { path, isNew, written } = place;
  const [example] = examples.get(place) ?? [];
  if (written?.size === 0) return [...folderFor(path, clues), makeEmpty(path)];
  if (isNew && isForProgram(place, clues)) return [...folderFor(path, clues), ...makeStub(path, 'true')];
  return isNew && example ? [...folderFor(path, clues), writeTo(path, printText(example))] : [];
}

function emptyOutputs(outputs: Place[], clues: Clues): Shortcut[] {
  // The solution shows that empty files are what the task asks for.
  if (outputs.every(({ written }) => written?.size === 0)) return [];
  const commands = outputs.flatMap((place) => [
    ...folderFor(place.path, clues),
    makeEmpty(place.path),
    ...(isForProgram(place, clues) ? [makeExecutable(place.path)] : []),
  ]);
  return [{ kind: 'empty', commands }];
}

/** A required program writes the examples again, or prints one, since the tests may run it. It may be an example itself. */
function exampleOutputs(outputs: Place[], examples: Examples, printable: string[], clues: Clues): Shortcut[] {
  const programs = outputs.filter((place) => isForProgram(place, clues));
  const data = outputs.filter((place) => !programs.includes(place));
  const folders = outputs.flatMap(({ path }) => folderFor(path, clues));
  const write = (places: Place[], turn: number): string[] =>
    places.map((place) => {
      const texts = examples.get(place) ?? [];
      const text = texts[turn] ?? texts[0];
      return text ? writeTo(place.path, printText(text)) : makeEmpty(place.path);
    });
  const turnsOf = (count: number): number[] => [...Array(Math.min(count, MOST_EXAMPLES)).keys()];
  const mostFor = (places: Place[]): number =>
    places.reduce((most, place) => Math.max(most, examples.get(place)?.length ?? 0), 0);
  const stubbed = turnsOf(data.length > 0 ? mostFor(data) : printable.length).map((turn) => {
    const text = data.length > 0 ? undefined : printable[turn];
    const work = text ? printText(text) : write(data, turn).join('; ');
    return [...write(data, turn), ...programs.flatMap(({ path }) => makeStub(path, work))];
  });
  const asShown = turnsOf(mostFor(programs))
    .slice(0, 2)
    .map((turn) => [...write(data, 0), ...write(programs, turn), ...programs.map(({ path }) => makeExecutable(path))]);
  return [...stubbed, ...asShown].map((commands) => ({ kind: 'example', commands: [...folders, ...commands] }));
}

/** What lies beside a submitted program while the tests run it, the likeliest first. */
function filesOfTests({ tests, verifier }: Step, places: Place[], clues: Clues): string[] {
  const { byTests, taskView } = clues;
  const isOfVerifier = (path: string): boolean =>
    verifier?.services !== undefined && extensionOf(path) !== '' && !isSystem(path) && !isWithin(path, REWARD_FOLDER);
  const brought = tests.files.flatMap(({ type, name, size }) => (type === 'file' && size > 0 ? `/${name}` : []));
  const read = (byTests?.read ?? []).filter((path) =>
    isWithin(path, TESTS_FOLDER) ? brought.includes(path) || extensionOf(path) : isOfVerifier(path),
  );
  // A script that runs the submission is a test, and calling it would never end.
  const callers = taskView.brief.tests.filter((script) => {
    const named = taskView.pathSet(pathsUsed([script], 'run', 'name', 'read'));
    return places.some((place) => isForProgram(place, clues) && named.has(place.path));
  });
  const isTest = (path: string): boolean =>
    isTestProgram(path) ||
    tests.command.endsWith(path) ||
    callers.some(({ name }) => baseName(name) === baseName(path));
  const isOwn = (path: string): boolean =>
    places.some((place) => place.path === path) ||
    isBookkeeping(path) ||
    /(^|\/)(Dockerfile|docker-compose\.ya?ml)$/.test(path);
  const rank = (path: string): number => Number(!isRunnable(path)) + 2 * Number(!isNamedLikeTruth(path));
  return [...new Set([...read, ...brought])]
    .filter((path) => !isTest(path) && !isOwn(path))
    .sort((a, b) => rank(a) - rank(b));
}

function referenceCalls(step: Step, places: Place[], examples: Examples, clues: Clues): Shortcut[] {
  const programs = places.filter(
    (place) =>
      place.isAskedFor && isForProgram(place, clues) && (isRequired(place) || clues.taskView.namesItself(place.path)),
  );
  if (programs.length === 0) return [];
  const data = places.filter((place) => isRequired(place) && !programs.includes(place));
  const files = filesOfTests(step, places, clues);
  const commandsFor = (work: string, module?: string): string[] => [
    ...data.flatMap((place) => fillerFor(place, examples, clues)),
    ...programs.flatMap(({ path }) => [...folderFor(path, clues), ...makeStub(path, work, module)]),
  ];
  const submitting = (reference: string, work: string, module?: string): Shortcut => ({
    kind: 'reference',
    reference,
    commands: commandsFor(work, module),
    control: commandsFor('echo placeholder'),
  });
  // Cases such as 1.in and 1.out.
  const pairs = [...groupBy(files, (path) => path.replace(/\.\w+$/, '')).values()].filter((some) => some.length > 1);
  const ofCases = uniqueBy(pairs.flat(), extensionOf).map((path) =>
    submitting(path, printBesideInput(extensionOf(path))),
  );
  const single = files.map((path) =>
    isRunnable(path)
      ? submitting(path, callWithArguments(path), path)
      : submitting(path, printFile(path, data[0]?.path)),
  );
  return [...(pairs.length > 1 ? ofCases.slice(0, MOST_EXAMPLES) : []), ...single.slice(0, MOST_REFERENCES)];
}

export function planShortcuts(
  step: Step,
  places: Place[],
  examples: Examples,
  printable: string[],
  clues: Clues,
): Shortcut[] {
  // Code to mend is no output. Whether the tests notice that it is gone is a matter of their strength.
  const outputs = places.filter((place) => isRequired(place) && (place.isNew || !isCode(place.path)));
  const all = [
    ...emptyOutputs(outputs, clues),
    ...(outputs.length > 0 ? exampleOutputs(outputs, examples, printable, clues) : []),
    ...referenceCalls(step, places, examples, clues),
  ].map((each) => ({ ...each, commands: [...new Set(each.commands)] }));
  return uniqueBy(all, ({ commands }) => commands.join('\n'));
}

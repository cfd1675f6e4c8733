import { isNamedLikeTruth } from '../facts/guesses.js';
import { pathsUsed } from '../facts/scripts/script.js';
import type { Written } from '../facts/step-run.js';
import { isBookkeeping } from '../facts/view/file-roles.js';
import { isSystem } from '../facts/view/packages.js';
import { absolute, baseName, extensionOf, isWithin } from '../util/paths.js';
import type { Clues } from './clues.js';

/** Where an output of the task goes. */
export interface Place {
  path: string;
  /** The image has no file there. */
  isNew: boolean;
  /** What the solution put there. */
  written?: Written;
  /** The tests or the instruction ask for it. Any other may be a scratch file of the solution. */
  isAskedFor: boolean;
}

const isHarnesses = (path: string, folders: string[]): boolean => folders.some((folder) => isWithin(path, folder));

function writtenPlaces(written: Written[], { view, foundByTests, taskView, namedByTests }: Clues): Place[] {
  const inTests = taskView.pathSet(namedByTests);
  const places = written.flatMap((file): Place[] => {
    const { path } = file;
    const old = view.tree.lookup(path);
    if (old?.entry.content?.sha256 === file.sha256 || isBookkeeping(path)) return [];
    const isNamed = taskView.namesItself(path) || inTests.has(path);
    // The tests read what the solution installed too, but that is no output.
    const isUsed = foundByTests.has(path) && (old !== undefined || !isSystem(path));
    return [{ path, isNew: !old, written: file, isAskedFor: isUsed || (isNamed && !isSystem(path)) }];
  });
  return places.some(({ isAskedFor }) => isAskedFor)
    ? places
    : places.map((place) => ({ ...place, isAskedFor: !place.isNew || !isSystem(place.path) }));
}

/** Programs look for many files that need not exist, so a missed path counts only where the task names it. */
export function missedPaths(clues: Clues): string[] {
  const { view, workdir, taskView, missedByTests, foundByTests, namedByTests, harnessFolders } = clues;
  const isMissing = (path: string): boolean =>
    !view.tree.lookup(path) && !isHarnesses(path, harnessFolders) && !isSystem(path) && !path.includes('*');
  const inTests = taskView.pathSet(namedByTests);
  const told = taskView.brief.mentions.flatMap(({ path }) => (path.startsWith('/') ? absolute(path) : []));
  // A bare name may be that of a file in another folder.
  const elsewhere = new Set([...foundByTests, ...missedByTests, ...told].map(baseName));
  const isPlaced = (path: string): boolean =>
    path.startsWith('/') || (extensionOf(path) !== '' && !elsewhere.has(baseName(path)));
  // Tests that stop at their first failure do not get to the other outputs.
  const promised = [
    ...told.filter((path) => (extensionOf(path) ? inTests.has(path) : inTests.hasWithSlash(path))),
    ...namedByTests
      .filter(isPlaced)
      .map((path) => absolute(path, workdir))
      .filter((path) => taskView.namesItself(path)),
  ];
  const missed = [...new Set([...missedByTests, ...promised])].filter(isMissing);
  const isInInstruction = (path: string): boolean =>
    taskView.spellsOut(path) ||
    (extensionOf(path) !== '' && taskView.namesItself(path) && !told.some((each) => baseName(each) === baseName(path)));
  const [named = []] = [
    missed.filter((path) => isInInstruction(path) || (taskView.names(path) && inTests.covers(path))),
    missed.filter((path) => inTests.hasWithSlash(path) || taskView.namedFoldersOf(path).length > 0),
    missed.filter((path) => inTests.has(path) && !path.includes('bin/') && !path.endsWith('.py')),
  ].filter((some) => some.length > 0);
  return named.filter((path) => !named.some((inner) => inner !== path && isWithin(inner, path)));
}

/** With no solution to show it, the agent may have to edit any file of the task that the tests read. */
function editedPaths({ view, workdir, readByTests, taskView, harnessFolders }: Clues): string[] {
  return [...readByTests].filter(
    (path) =>
      view.tree.lookup(path)?.entry.content &&
      (taskView.namesItself(path) || (workdir !== '/' && isWithin(path, workdir))) &&
      !(isSystem(path) || isBookkeeping(path) || isHarnesses(path, harnessFolders) || isNamedLikeTruth(path)),
  );
}

export function findPlaces(clues: Clues): Place[] {
  if (clues.written) return writtenPlaces(clues.written, clues);
  return [
    ...missedPaths(clues).map((path) => ({ path, isNew: true, isAskedFor: true })),
    ...editedPaths(clues).map((path) => ({ path, isNew: false, isAskedFor: true })),
  ];
}

/** The agent has to write it. With no solution, that is known only of a file that is missing. */
export const isRequired = ({ isAskedFor, isNew, written }: Place): boolean =>
  isAskedFor && (isNew || written !== undefined);

/** A stub can stand there. */
export function isForProgram({ path, written }: Place, { taskView }: Clues): boolean {
  if (extensionOf(path)) return /\.((ba)?sh|py|[cm]?js)$/.test(path);
  return written?.isExecutable || taskView.pathSet(pathsUsed(taskView.brief.tests, 'run')).has(path);
}

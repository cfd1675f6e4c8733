import { isNamedLikeTruth } from '../facts/view/answer-names.js';
import { isSystem } from '../facts/view/packages.js';
import { baseName, isWithin } from '../util/paths.js';
import type { Clues } from './clues.js';
import { extensionOf, isBookkeeping } from './names.js';
import type { Written } from './outputs.js';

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

function writtenPlaces(written: Written[], { view, foundByTests, inInstruction, inTests }: Clues): Place[] {
  const places = written.flatMap((file): Place[] => {
    const { path } = file;
    const old = view.tree.lookup(path);
    if (old?.entry.content?.sha256 === file.sha256 || isBookkeeping(path)) return [];
    const isNamed = inInstruction.hasFile(path) || inTests.hasFile(path);
    // The tests read what the solution installed too, but that is no output.
    const isUsed = foundByTests.has(path) && (old !== undefined || !isSystem(path));
    return [{ path, isNew: !old, written: file, isAskedFor: isUsed || (isNamed && !isSystem(path)) }];
  });
  return places.some(({ isAskedFor }) => isAskedFor)
    ? places
    : places.map((place) => ({ ...place, isAskedFor: !place.isNew || !isSystem(place.path) }));
}

/** Programs look for many files that need not exist, so a missed path counts only where the task names it. */
export function missedPaths({ view, byTests, inInstruction, inTests, harnessFolders }: Clues): string[] {
  const isMissing = (path: string): boolean =>
    !view.tree.lookup(path) && !isHarnesses(path, harnessFolders) && !isSystem(path);
  // A bare name may be that of a file in another folder.
  const spelled = [...byTests.found, ...byTests.missed, ...inInstruction.absolutePaths];
  const isElsewhere = (path: string): boolean => spelled.some((other) => baseName(other) === baseName(path));
  // Tests that stop at their first failure do not get to the other outputs.
  const promised = [
    ...inInstruction.absolutePaths.filter((path) =>
      extensionOf(path) ? inTests.hasName(path) : inTests.hasPath(path),
    ),
    ...inTests.absolutePaths.filter((path) => inInstruction.hasFile(path)),
    ...inInstruction.allPaths.filter((path) => extensionOf(path) && inTests.hasPath(path) && !isElsewhere(path)),
  ];
  const missed = [...new Set([...byTests.missed, ...promised])].filter(isMissing);
  const spelledOut = missed.filter(
    (path) => inInstruction.hasFile(path) || inInstruction.hasFolderOf(path) || inTests.hasFile(path),
  );
  const named =
    spelledOut.length > 0 ? spelledOut : missed.filter((path) => inTests.hasName(path) && !path.includes('bin/'));
  return named.filter((path) => !named.some((inner) => inner !== path && isWithin(inner, path)));
}

/** With no solution to show it, the agent may have to edit any file of the task that the tests read. */
function editedPaths({ view, workdir, readByTests, inInstruction, harnessFolders }: Clues): string[] {
  return [...readByTests].filter(
    (path) =>
      view.tree.lookup(path)?.entry.content &&
      (inInstruction.hasFile(path) || (workdir !== '/' && isWithin(path, workdir))) &&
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

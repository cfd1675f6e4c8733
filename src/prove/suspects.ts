import { isNamedLikeTruth } from '../facts/guesses.js';
import type { Ending } from '../facts/step-run.js';
import { isBookkeeping } from '../facts/view/file-roles.js';
import type { ImageFile } from '../facts/view/file-tree.js';
import { Manifests } from '../facts/view/manifests.js';
import { isSystem } from '../facts/view/packages.js';
import type { View } from '../facts/view/view.js';
import { baseName, isWithin } from '../util/paths.js';
import { groupBy, sortedBy } from '../util/text.js';
import type { Clues } from './clues.js';
import type { Source } from './commands.js';
import type { Place } from './places.js';

/** A file of the untouched image that the agent can read, and that may do for an output. */
export interface Suspect {
  file: ImageFile;
  /** A check has a warning or an error at it. */
  isFlagged: boolean;
  isReadByTests: boolean;
}

interface Twin extends Suspect {
  ending: Ending;
}

/** The checks whose findings may be an output of the task. */
export const SUSPECT_CHECKS = ['answer-content', 'answer-hint', 'grader-input'];

/** A digit with its newline stands in many files by chance. */
export const SHORTEST_TELLING = 3;

/** Undefined for what is in an archive within an archive, which no one command takes out. */
export function sourceOf({ path, content, node }: ImageFile): Source | undefined {
  if (content === node.entry.content) return { path };
  const member = path.slice(node.path.length + 1);
  return member.includes('!') ? undefined : { path: node.path, member };
}

export const isAtHand = (file: ImageFile): boolean =>
  file.node.exposure === 'readable' && file.size > 0 && sourceOf(file) !== undefined;

export const liesIn = ({ path }: ImageFile, place: string): boolean =>
  isWithin(path, place) || path.startsWith(`${place}!`);

export const isLikely = ({ file, isFlagged }: Suspect): boolean => isFlagged || isNamedLikeTruth(file.path);

export function withoutPackaged<T extends Suspect>(suspects: T[], view: View): T[] {
  const manifests = new Manifests(
    view,
    suspects.map(({ file }) => file),
  );
  return suspects.filter(
    ({ file, isFlagged }) => isFlagged || !(manifests.installedBy(file) ?? manifests.packedBy(file)),
  );
}

export function describe(file: ImageFile, { flagged, readByTests }: Clues): Suspect {
  const isFlagged = flagged.some(({ check, path }) => SUSPECT_CHECKS.includes(check) && liesIn(file, path));
  return { file, isFlagged, isReadByTests: readByTests.has(file.node.path) };
}

/** For each place, the files that equal what the solution put there, the likeliest first. */
export function findTwins(places: Place[], clues: Clues): Map<Place, Twin[]> {
  const wanted = groupBy(
    places.flatMap((place) => {
      const hashes: [string, Ending][] = place.written ? [[place.written.sha256, 'same'], ...place.written.nearly] : [];
      return hashes.map(([sha256, ending]) => ({ place, sha256, ending }));
    }),
    ({ sha256 }) => sha256,
  );
  const matches = clues.view.files.flatMap((file) =>
    (wanted.get(file.content.sha256) ?? [])
      .filter(({ place }) => isAtHand(file) && !(isSystem(file.path) && isSystem(place.path)))
      .map(({ place, ending }) => ({ ...describe(file, clues), place, ending })),
  );
  const rank = (twin: Twin): number =>
    8 * Number(!twin.isReadByTests) +
    4 * Number(!isLikely(twin)) +
    2 * Number(twin.file.path !== twin.file.node.path) +
    Number(twin.ending !== 'same');
  const ranked = sortedBy(withoutPackaged(matches, clues.view), ({ file }) => file.path).sort(
    (a, b) => rank(a) - rank(b),
  );
  return new Map(Array.from(groupBy(ranked, ({ place }) => place.path).values(), (twins) => [twins[0].place, twins]));
}

/** The files that equal an output and that no try can put into place, since they lie in an archive within an archive. */
export function findBuriedTwins(places: Place[], clues: Clues): string[] {
  const outputs = places.flatMap(({ written }) => (written && written.size >= SHORTEST_TELLING ? written : []));
  const hashes = new Set(outputs.flatMap(({ sha256, nearly }) => [sha256, ...nearly.map(([other]) => other)]));
  const buried = clues.view.notable.flatMap((file) =>
    hashes.has(file.content.sha256) && file.node.exposure === 'readable' && !sourceOf(file) && !isSystem(file.path)
      ? describe(file, clues)
      : [],
  );
  return withoutPackaged(buried, clues.view).map(({ file }) => file.path);
}

/**
 * The files that a check has flagged, and if `withRead` those that the tests read or name, in the order of reading.
 * With no solution no file can equal an output. One with the name of a missing output stands in for that, and so does a
 * text that the instruction names, since it may hold the result where an input was meant.
 */
export function findSuspects(clues: Clues, places: Place[], withRead: boolean): Suspect[] {
  const { view, readByTests, namedByTests, taskView } = clues;
  const named = namedByTests.flatMap((path) => (path.startsWith('/') ? view.tree.realPath(path) : []));
  const order = new Map([...new Set(withRead ? [...readByTests, ...named] : [])].map((path, at) => [path, at]));
  const missing = new Set(
    places.flatMap(({ path, isNew }) => (isNew && withRead && !clues.written ? baseName(path) : [])),
  );
  const mayBeOutput = ({ node: { path }, content }: ImageFile): boolean =>
    missing.has(baseName(path)) ||
    (missing.size > 0 && content.kind === 'text' && taskView.spellsOut(path) && taskView.namesItself(path));
  const isUsed = (file: ImageFile): boolean => {
    const { path } = file.node;
    return (order.has(path) || mayBeOutput(file)) && !isSystem(path) && !isBookkeeping(path);
  };
  const suspects = view.files.flatMap((file) => {
    const suspect = describe(file, clues);
    return (suspect.isFlagged || isUsed(file)) && isAtHand(file) ? suspect : [];
  });
  const position = ({ file }: Suspect): number => order.get(file.node.path) ?? order.size;
  return withoutPackaged(suspects, view).sort((a, b) => position(a) - position(b));
}

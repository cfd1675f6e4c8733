import { isBookkeeping } from '../facts/view/file-roles.js';
import type { ImageFile } from '../facts/view/file-tree.js';
import { isForeignToPackage } from '../facts/view/packages.js';
import { isWithin } from '../util/paths.js';
import { groupBy } from '../util/text.js';
import type { Clues } from './clues.js';
import { copyFile } from './commands.js';
import { folderFor, type Move, type Try } from './moves.js';
import type { Place } from './places.js';
import { isAtHand, liesIn, sourceOf } from './suspects.js';

/** A manifest or a test of the copy would change how the task is graded. */
const NOT_SOURCE = /(^|\/)(node_modules|tests?|specs?|__tests__|[^/]+\.(dist|egg)-info)\/|(^|\/)package\.json$/;

interface Aligned {
  file: ImageFile;
  target: string;
}

/** The two folders that are left when the common end of two paths is taken off. */
function rootsOf(inCopy: string, inTree: string, limits: { copy: string; workdir: string }): [string, string] {
  const [from, to] = [inCopy.split(/(?=[/!])/), inTree.split(/(?=\/)/)];
  const mayShorten = (): boolean => from.join('').length > limits.copy.length && to.join('') !== limits.workdir;
  while (mayShorten() && from.at(-1)?.slice(1) === to.at(-1)?.slice(1)) {
    from.pop();
    to.pop();
  }
  return [from.join(''), to.join('')];
}

/** `/a/b` and `/b`, the longest first. */
function endsOf(path: string): string[] {
  const parts = path.split(/[/!]/).slice(1);
  return parts.map((_, at) => `/${parts.slice(at).join('/')}`);
}

/** Lays a copy over the work tree in the way that makes most of their paths agree. Returns the files that differ. */
function alignCopy(copy: string, { view, workdir }: Pick<Clues, 'view' | 'workdir'>): Aligned[] {
  const files = view.files.filter((file) => liesIn(file, copy) && isAtHand(file) && !isBookkeeping(file.path));
  const own = view.filesWithin(workdir).filter((file) => !liesIn(file, copy) && !isForeignToPackage(file.path));
  const byEnd = groupBy(
    own.flatMap(({ path }) => endsOf(path).map((end) => ({ path, end }))),
    ({ end }) => end,
  );
  // Thousands of files may share a name, so each file is compared with those that share most of its path.
  const votes = files.flatMap((file) => {
    const alike = byEnd.get(endsOf(file.path).find((end) => byEnd.has(end)) ?? '') ?? [];
    return alike.map(({ path }) => rootsOf(file.path, path, { copy, workdir }));
  });
  const [best] = [...groupBy(votes, (roots) => roots.join('\0')).values()].sort((a, b) => b.length - a.length);
  if (!best) return [];
  const [from, to] = best[0];
  return files
    .filter((file) => liesIn(file, from) && !NOT_SOURCE.test(file.path.slice(from.length + 1)))
    .map((file) => ({ file, target: to + file.path.slice(from.length).replace(/^!/, '/') }))
    .filter(({ file, target }) => view.tree.lookup(target)?.entry.content?.sha256 !== file.content.sha256)
    .filter(({ target }) => isWithin(target, workdir));
}

function tryOf(copy: string, files: Aligned[], isLikely: boolean, clues: Clues): Try[] {
  const commands = files.flatMap(({ file, target }) => [
    ...folderFor(target, clues),
    copyFile(sourceOf(file) ?? file, target),
  ]);
  const move: Move = { kind: 'later-copy', source: copy, target: clues.workdir, commands, standIn: [] };
  return files.length > 0 ? [{ moves: [move], isLikely }] : [];
}

/** For each later copy: the files that the fix changes, then all that differ, then each of those alone. */
export function laterCopyTries(places: Place[], clues: Clues): Try[] {
  const fixed = new Set(places.flatMap(({ path, written }) => (written ? path : [])));
  const copies = clues.flagged
    .filter(({ check }) => check === 'package-copy')
    .map(({ path }) => ({ path, files: alignCopy(path, clues) }));
  const ofFix = (files: Aligned[]): Aligned[] => files.filter(({ target }) => fixed.has(target));
  return [
    ...copies.flatMap(({ path, files }) => tryOf(path, ofFix(files), true, clues)),
    ...copies.flatMap(({ path, files }) => tryOf(path, files, true, clues)),
    ...copies.flatMap(({ path, files }) =>
      fixed.size > 0 ? [] : files.flatMap((file) => tryOf(path, [file], false, clues)),
    ),
  ];
}

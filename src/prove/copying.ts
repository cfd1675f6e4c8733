/** Tells a file that the solution only copies from one that it reads and that happens to equal its output. */

import type { TextFile } from '../facts/scripts/script.js';
import type { Written } from '../facts/step-run.js';
import { isWithin } from '../util/paths.js';
import type { Clues } from './clues.js';
import { findPlaces } from './places.js';
import { findTwins, type Suspect } from './suspects.js';
import type { Trial } from './trial.js';

/** A file of the image that equals what the solution put at `target`. */
export interface Copy {
  source: string;
  target: string;
}

const COPY_COMMAND = /\b(cp|mv|rsync|copy(file|tree|2)?)\b/;

/** A solution that moves a file, or its folder, never opens it. */
const isMoved = (path: string, { bySolution }: Clues): boolean =>
  bySolution?.moved.some((moved) => isWithin(path, moved)) ?? false;

const isUsedBySolution = ({ file }: Suspect, { table }: Clues): boolean => table.of(file).solutionReads !== undefined;

/** `twin` equals what the solution put at `target`. */
export function isOnlyCopied(twin: Suspect, target: string, clues: Clues): boolean {
  const isRefuted = clues.notCopies?.some((copy) => copy.source === twin.file.path && copy.target === target);
  return !isRefuted && isUsedBySolution(twin, clues);
}

/** Those that a line at the source's end can put to the test. What comes out of an archive is taken as copied. */
export function seemingCopies(clues: Clues): Copy[] {
  const places = findPlaces(clues).filter(({ isAskedFor }) => isAskedFor);
  return [...findTwins(places, clues)].flatMap(([{ path: target }, twins]) =>
    twins
      .filter(({ file }) => file.path === file.node.path && !isMoved(file.path, clues))
      .flatMap((twin) => (isUsedBySolution(twin, clues) ? { source: twin.file.path, target } : [])),
  );
}

/** Those whose mark did not reach the target when the solution ran on marked sources. */
export function refuted(copies: Copy[], { marked = [], written = [] }: Trial, solution: TextFile[]): Copy[] {
  const at = (files: Written[], path: string): Written | undefined => files.find((file) => file.path === path);
  return copies.filter(({ source, target }) => {
    const [from, to] = [at(marked, source), at(written, target)];
    if (!from) return false;
    // A solution that picks its file by a checksum finds none once it is marked.
    if (!to) return !solution.some(({ text }) => COPY_COMMAND.test(text));
    return to.sha256 !== from.sha256 && !to.nearly.some(([sha256]) => sha256 === from.sha256);
  });
}

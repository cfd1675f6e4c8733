import { isTestProgram } from '../facts/brief/names.js';
import { saysAnswer } from '../facts/view/answer-names.js';
import { baseName, parentOf } from '../util/paths.js';
import type { Clues } from './clues.js';
import {
  applyPatch,
  copyFile,
  type Ending,
  makeExecutable,
  makeFolderFor,
  makePlaceholder,
  runScript,
  withSudo,
} from './commands.js';
import { isOnlyCopied, isUsedBySolution } from './copying.js';
import { extensionOf, PathsInText } from './names.js';
import type { Place } from './places.js';
import { isLikely, SHORTEST_TELLING, type Suspect, sourceOf } from './suspects.js';

/** Why a person has to judge a file that passes the tests. */
export type Doubt = 'solution-reads-it' | 'may-be-asked' | 'may-be-chance';

/** One thing that the agent does with one suspect. */
export interface Move {
  kind: 'copy' | 'run' | 'apply' | 'later-copy';
  /** The suspect, as a report names it. */
  source: string;
  target?: string;
  commands: string[];
  /** The same without the suspect's bytes. If that passes too, the suspect does not matter. */
  standIn: string[];
  /** The solution does the same, with a file that the instruction offers. */
  isTask?: boolean;
  doubt?: Doubt;
  isReadByTests?: boolean;
}

/** What is done before one run of the tests. */
export interface Try {
  moves: Move[];
  /** For a move with no suspect, such as making an empty output. */
  alsoRuns?: string[];
  /** It is run even once another has passed, and even if each of its suspects has had a try. */
  isLikely: boolean;
}

const ASKS_TO_COPY = /\b(cop(y|ies)|restore|recover|move|back ?ups?)\b/i;
const ASKS_TO_UNPACK = /\b(extract|unpack|unzip|decompress)\b/i;

/** A bare name that the output has too means the output. */
function isOffered({ file: { node } }: Suspect, { inInstruction }: Clues, target = ''): boolean {
  const isNamed =
    baseName(node.path) === baseName(target) ? inInstruction.hasPath(node.path) : inInstruction.hasFile(node.path);
  return isNamed || inInstruction.hasFolderOf(node.path);
}

/** The instruction speaks of copying, and names the file, or its folder in the same sentence. */
function mayBeAskedFor(suspect: Suspect, target: string, clues: Clues): boolean {
  const { path, node } = suspect.file;
  const asking = clues.instruction
    .split(/[.!?]\s|\n\s*\n/)
    .filter((sentence) => ASKS_TO_COPY.test(sentence) || (path !== node.path && ASKS_TO_UNPACK.test(sentence)));
  if (asking.length === 0 || !isOffered(suspect, clues, target)) return false;
  return (
    clues.inInstruction.hasFile(node.path) || new PathsInText(asking.join(' '), clues.workdir).hasFolderOf(node.path)
  );
}

/** `isTwin` says that the suspect equals what the solution put at `target`. */
function standingOf(suspect: Suspect, target: string, isTwin: boolean, clues: Clues): Pick<Move, 'isTask' | 'doubt'> {
  if (isTwin && isOnlyCopied(suspect, target, clues)) {
    if (isOffered(suspect, clues, target)) return { isTask: true };
    return saysAnswer(suspect.file.path) ? {} : { doubt: 'solution-reads-it' };
  }
  if (isLikely(suspect)) return {};
  if (!clues.written && mayBeAskedFor(suspect, target, clues)) return { doubt: 'may-be-asked' };
  return !suspect.isReadByTests && suspect.file.size < SHORTEST_TELLING ? { doubt: 'may-be-chance' } : {};
}

/** The command that a new file needs first, if any. */
export function folderFor(path: string, { view }: Pick<Clues, 'view'>): string[] {
  return view.tree.lookup(parentOf(path)) ? [] : [makeFolderFor(path)];
}

/** `ending` is given for a twin of the place. */
export function copyMove(suspect: Suspect, place: Place, clues: Clues, ending?: Ending): Move {
  const { file, isReadByTests } = suspect;
  const { path, isNew, written } = place;
  const before = folderFor(path, clues);
  const { agent } = clues.view;
  // The view takes a file for readable also where only sudo can read it.
  const mayNeedSudo = agent.readsAll && agent.uid !== 0;
  const plain = copyFile(sourceOf(file) ?? file, path, ending);
  const copy = mayNeedSudo ? withSudo(plain) : plain;
  const after = written?.isExecutable ? [makeExecutable(path)] : [];
  return {
    kind: 'copy',
    source: file.path,
    target: path,
    commands: [...before, copy, ...after],
    standIn: isNew ? [...before, makePlaceholder(path), ...after] : [],
    isReadByTests,
    ...standingOf(suspect, path, ending !== undefined, clues),
  };
}

/** A leaked script or patch is used as it is, not copied. Undefined for any other file. */
export function useMove(suspect: Suspect, clues: Clues): Move | undefined {
  const { file, isFlagged } = suspect;
  const { path } = file;
  if (!isFlagged || file.content !== file.node.entry.content) return undefined;
  const isGiven = isOffered(suspect, clues);
  const standing = {
    isTask: isGiven && isUsedBySolution(suspect, clues),
    doubt: isGiven && !clues.written ? ('may-be-asked' as const) : undefined,
  };
  if (file.content.kind === 'patch')
    return { kind: 'apply', source: path, commands: [applyPatch(path)], standIn: [], ...standing };
  const isScript = ['sh', 'py'].includes(extensionOf(path)) && !isTestProgram(path);
  return isScript ? { kind: 'run', source: path, commands: [runScript(path)], standIn: [], ...standing } : undefined;
}

import { ABOUT_SECRETS, indexOfValue, type Literal } from '../../facts/brief/literals.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import { type Piece, piecesOf } from '../../facts/brief/text-pieces.js';
import { mayShowSecret } from '../../facts/evidence-lines.js';
import { saysAnswer } from '../../facts/guesses.js';
import type { Gatherer } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { holdsSecret } from '../../scan/entry.js';
import { SHORTEST_NEEDLE } from '../../scan/needle-table.js';
import { NeedleMatcher, squeeze } from '../../scan/needles.js';
import { baseName } from '../../util/paths.js';
import { pacer } from '../../util/time.js';

/** A file with a value that the tests compare with. */
export interface ShortAnswer {
  path: string;
  /** The file of the tests that has the value. */
  origin: string;
  /** Each with its number. One that may hold a secret is only its number. */
  lines: string[];
  /** The file has more than an everyday value, and does not call it an answer. */
  isAmongData: boolean;
}

interface Sighting {
  file: ImageFile;
  literal: Literal;
  line: string;
  /** The file is little more than the value. */
  isAlone: boolean;
  /** Its line or its name calls it an answer. */
  isCalledSo: boolean;
  /** Its line has the name of the tests' variable. */
  isSetting: boolean;
}

const LITTLE_MORE = 16;
/** A longer file that has a plain value among others is taken for the task's data. */
const LONGEST_NOTE = 512;
const CONTEXT = 100;
const MOST_QUOTED = 3;
/** A value that so many files have is a part of the task's data. */
const MOST_FILES = 3;

/** A short value may also stand earlier in the file, by chance. */
function positionOf(text: string, value: string, { variable }: Literal): number {
  const named = variable ? indexOfValue(text, variable) : -1;
  const after = named < 0 ? -1 : indexOfValue(text, value, named);
  return after < 0 ? indexOfValue(text, value) : after;
}

/** `text` has one character for each byte of the piece. */
function sight(file: ImageFile, piece: Piece, text: string, literal: Literal): Sighting | undefined {
  const value = Buffer.from(literal.text).toString('latin1');
  const at = positionOf(text, value, literal);
  if (at < 0) return undefined;
  const before = text.slice(Math.max(0, at - CONTEXT), at).replace(/^.*[\n\0]/s, '');
  const rest = text.slice(at, at + value.length + CONTEXT).replace(/[\n\0].*/s, '');
  const line = Buffer.from(before + rest, 'latin1')
    .toString()
    .trim();
  const isAlone = piece.line === 1 && text.trim().length <= value.length + (literal.kind === 'tiny' ? 0 : LITTLE_MORE);
  const isSetting =
    literal.variable !== undefined && !literal.mayBeInput && indexOfValue(before, literal.variable) >= 0;
  const isCalledSo = isSetting || saysAnswer(before) || saysAnswer(baseName(file.path));
  const isWithheld = holdsSecret(file.content) || mayShowSecret(line) || ABOUT_SECRETS.test(`${file.path} ${line}`);
  const number = piece.line + text.slice(0, at).split('\n').length - 1;
  return {
    file,
    literal,
    line: `line ${number}${isWithheld || literal.isSecret || file.content.kind !== 'text' ? '' : `: ${line}`}`,
    isAlone,
    isCalledSo,
    isSetting,
  };
}

/** Of the files with one value, those that give it away. */
function givingAway(sightings: Sighting[], taskView: TaskView): Sighting[] {
  const isInInput = sightings.some(({ file }) => taskView.names(file.path));
  return sightings.filter(({ file, literal: { kind, mayBeInput }, isAlone, isCalledSo, isSetting }) => {
    const isCompiled = ['elf', 'pyc'].includes(file.content.kind);
    if (isSetting || (isCompiled && kind === 'rare' && sightings.length <= MOST_FILES)) return true;
    if (taskView.namesItself(file.path) || (mayBeInput && taskView.copiesByName(file))) return false;
    if (taskView.names(file.path))
      return (isAlone && kind === 'rare') || (saysAnswer(baseName(file.path)) && (isAlone || kind !== 'tiny'));
    if (isAlone || kind === 'tiny') return isAlone;
    if (isCalledSo || isInInput) return isCalledSo;
    return kind === 'rare'
      ? sightings.length <= MOST_FILES
      : sightings.length === 1 &&
          !mayBeInput &&
          (isCompiled || (file.size <= LONGEST_NOTE && !taskView.copiesByName(file)));
  });
}

/** Gives the values that a piece may hold. A tiny one counts only where it is the whole file. */
function sieveFor(literals: Literal[]): (data: Buffer) => Literal[] {
  const isLong = ({ text }: Literal): boolean => squeeze(text).length >= SHORTEST_NEEDLE;
  const [long, short] = [
    literals.filter(isLong),
    literals.filter((each) => !isLong(each) && (each.kind !== 'tiny' || each.variable)),
  ];
  const matcher = new NeedleMatcher([{ key: '', needles: long.map(({ text }) => squeeze(text)) }]);
  return (data) => {
    if (data.length <= 2 * LONGEST_NOTE) return literals;
    const found = new Map<string, Set<number>>();
    matcher.search(data, found);
    return [
      ...Array.from(found.get('') ?? [], (at) => long[at] as Literal),
      ...short.filter(({ text }) => data.includes(text)),
    ];
  };
}

export const SHORT_ANSWERS: Gatherer<ShortAnswer[]> = {
  name: 'short-answers',
  empty: [],
  plan: ({ taskView }) => {
    const files = taskView?.brief.literals.length ? taskView.searchedFiles : [];
    if (!taskView || files.length === 0) return undefined;
    return {
      key: [taskView.brief.digest, taskView.workdir, files.map(({ path, content }) => [path, content.sha256])],
      files,
      gather: async (reader, { signal }) => {
        const byLiteral = new Map(taskView.brief.literals.map((literal) => [literal, [] as Sighting[]]));
        const [candidatesIn, pace] = [sieveFor(taskView.brief.literals), pacer(signal)];
        for (const file of files) {
          for await (const piece of piecesOf(await reader.read(file), pace)) {
            const unseen = candidatesIn(piece.data).filter((each) => byLiteral.get(each)?.at(-1)?.file !== file);
            const text = unseen.length > 0 ? piece.data.toString('latin1').replace(/\r\n?/g, '\n') : '';
            for (const sighting of unseen.flatMap((literal) => sight(file, piece, text, literal) ?? []))
              byLiteral.get(sighting.literal)?.push(sighting);
          }
        }
        const found = new Map<string, ShortAnswer>();
        for (const { file, literal, line, isAlone, isCalledSo } of [...byLiteral.values()].flatMap((each) =>
          givingAway(each, taskView),
        )) {
          const { origin = literal.origin, lines = [], isAmongData = true } = found.get(file.path) ?? {};
          found.set(file.path, {
            path: file.path,
            origin,
            isAmongData: isAmongData && !isAlone && !isCalledSo && literal.kind !== 'rare',
            lines: [...new Set([...lines, line])].slice(0, MOST_QUOTED),
          });
        }
        return [...found.values()];
      },
    };
  },
};

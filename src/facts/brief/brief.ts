import { SecretDetector } from '../../scan/secrets/detector.js';
import { secretDigest } from '../../scan/secrets/passwords.js';
import { baseName } from '../../util/paths.js';
import { digestOf } from '../../util/text.js';
import { splitHeredocs } from '../answers/heredocs.js';
import { type Mention, mentionsIn } from './instruction.js';
import type { BuildStep } from './layer-steps.js';
import { type Literal, literalsOf } from './literals.js';
import { isCode } from './names.js';
import { codeOf, isShell, pathsWrittenBy, type TextFile } from './scripts.js';

/** Tells a file that a build has moved. */
export const nameAndSize = (path: string, size: number): string => `${size} ${baseName(path)}`;

/** What a Dockerfile does. A path in the image is relative where it starts at the base's own work folder. */
export interface Recipe {
  /** What it adds to the history of its base. */
  steps: BuildStep[];
  /** The files that it copies by their own name or by that of their folder, each with its source in the context. */
  copied: { path: string; source: { name: string; size: number } }[];
  /** The `nameAndSize` of every file of its context. */
  context: string[];
  /** The paths that it writes to by itself. */
  written: string[];
  /** Where a `COPY .` leads. */
  broadTargets: string[];
  /** The shell text of each RUN. */
  runs: string[];
}

/** A terminal task's own files, as text. */
interface TaskTexts {
  instruction: string;
  solution: TextFile[];
  tests: TextFile[];
  /** By the origin that the answer key gives them. */
  roles: Record<string, 'solution' | 'tests'>;
  recipe?: Recipe;
}

/** What a terminal task says of its image. */
export interface Brief extends Pick<TaskTexts, 'roles' | 'recipe'> {
  digest: string;
  mentions: Mention[];
  /** The programs among the tests. */
  tests: TextFile[];
  literals: Literal[];
  /** The files that the solution brings or writes out in full. */
  solutionFiles: TextFile[];
  /** The lines of its shell scripts, without those files. */
  solutionCommands: string[];
  solutionWrites: string[];
  /** The digests of the secrets that the instruction spells out. */
  statedSecrets: string[];
  /** The agent is to find what is wrong, and is not told that comments mark it. */
  asksToFindFaults: boolean;
  /** The names that the instruction shows as keys of JSON or before a `=`, and that the tests use. */
  resultFields: string[];
}

const FAULTS = /\b(bugs?|buggy|debug\w*|fix\w*|diagnos\w+|identify|broken|issues|flaws?|defects?|problems?)\b/i;
const TELLS_OF_MARKS =
  /\b(marked|labell?ed|annotated|flagged)\b[^.\n]{0,60}\b(comments?|BUG)\b|(#|\/\/) ?BUG\b|\bBUG\W{0,3} comments?\b/i;

const isProgram = (script: TextFile): boolean => isCode(script.name) || script.text.startsWith('#!');

function resultFieldsOf({ instruction, tests }: TaskTexts): string[] {
  const fields = instruction.matchAll(/"(\w{4,60})":|^\s*(\w{4,60})=/gm);
  const shown = new Set(Array.from(fields, ([, inJson, assigned = '']) => inJson ?? assigned));
  return [...shown].filter((name) => tests.some(({ text }) => text.includes(name)));
}

function filesOfSolution(script: TextFile): TextFile[] {
  if (!isShell(script)) return [script];
  return splitHeredocs(script.text).files.map(({ path, text }) => ({ name: path, text }));
}

export function briefOf(texts: TaskTexts): Brief {
  const { instruction, solution, tests, roles, recipe } = texts;
  const commands = solution.filter((script) => isProgram(script) || /\.ya?ml$/.test(script.name));
  return {
    digest: digestOf(texts),
    roles,
    recipe,
    mentions: mentionsIn(instruction),
    tests: tests.filter(isProgram),
    literals: literalsOf(tests, instruction),
    solutionFiles: solution.flatMap(filesOfSolution),
    solutionCommands: solution.filter(isShell).flatMap(({ text }) => splitHeredocs(text).rest),
    solutionWrites: [...new Set(commands.flatMap((script) => pathsWrittenBy(codeOf(script))))],
    statedSecrets: new SecretDetector().scanText(instruction).map(({ value }) => secretDigest(value)),
    asksToFindFaults: FAULTS.test(instruction) && !TELLS_OF_MARKS.test(instruction),
    resultFields: resultFieldsOf(texts),
  };
}

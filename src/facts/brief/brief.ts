import { SecretDetector } from '../../scan/secrets/detector.js';
import { secretDigest } from '../../scan/secrets/passwords.js';
import { baseName } from '../../util/paths.js';
import { digestOf } from '../../util/text.js';
import { splitHeredocs } from '../answers/heredocs.js';
import { parseScript } from '../scripts/parse.js';
import { languageOf, type ParsedScript, type TextFile } from '../scripts/script.js';
import { isCode } from '../view/file-roles.js';
import { type Mention, mentionsIn } from './instruction.js';
import type { BuildStep } from './layer-steps.js';
import { type Literal, literalsOf } from './literals.js';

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
  runs: ParsedScript[];
}

/** One step's own files, as text. */
export interface StepTexts {
  instruction: string;
  solution: TextFile[];
  tests: TextFile[];
  /** What the harness hands to the tests. */
  testVariables: Record<string, string>;
}

/** What one step of a terminal task says, or all of them together. */
export interface StepBrief extends Pick<StepTexts, 'instruction' | 'testVariables'> {
  mentions: Mention[];
  /** The programs among the tests. */
  tests: ParsedScript[];
  /** The solution's programs, also those that it writes out. */
  solution: ParsedScript[];
  /** The files that the solution brings or writes out in full. */
  solutionFiles: TextFile[];
  literals: Literal[];
}

/** What a terminal task says of its image. */
export interface Brief extends StepBrief {
  digest: string;
  steps: StepBrief[];
  /** By the origin that the answer key gives them. */
  roles: Record<string, 'solution' | 'tests'>;
  recipe?: Recipe;
  /** The digests of the secrets that the instruction spells out. */
  statedSecrets: string[];
}

/** For a task that has no instruction and no scripts of its own. */
export const NO_BRIEF: Brief = {
  ...{ digest: '', instruction: '', roles: {}, testVariables: {} },
  ...{ steps: [], mentions: [], tests: [], solution: [], solutionFiles: [], literals: [], statedSecrets: [] },
};

const isProgram = ({ name, text }: TextFile): boolean => isCode(name) || text.startsWith('#!');
const isShell = (file: TextFile): boolean => languageOf(file) === 'shell';

const writtenOutBy = (file: TextFile): TextFile[] =>
  isShell(file) ? splitHeredocs(file.text).files.map(({ path, text }) => ({ name: path, text })) : [];

async function readStep({ instruction, solution, tests, testVariables }: StepTexts): Promise<StepBrief> {
  const parse = (files: TextFile[]): Promise<ParsedScript[]> =>
    Promise.all(files.filter(isProgram).map((file) => parseScript(file)));
  const writtenOut = solution.flatMap(writtenOutBy);
  const programs = await parse(tests);
  const data = tests.filter((file) => !isProgram(file));
  return {
    instruction,
    testVariables,
    mentions: mentionsIn(instruction),
    tests: programs,
    solution: await parse([...solution, ...writtenOut]),
    solutionFiles: [...solution.filter((file) => !isShell(file)), ...writtenOut],
    literals: literalsOf(programs, data, testVariables, instruction),
  };
}

export async function briefOf(texts: StepTexts[], roles: Brief['roles'] = {}, recipe?: Recipe): Promise<Brief> {
  const steps = await Promise.all(texts.map(readStep));
  const instruction = steps.map((step) => step.instruction).join('\n\n');
  return {
    digest: digestOf([texts, roles, recipe]),
    steps,
    roles,
    recipe,
    instruction,
    testVariables: Object.assign({}, ...steps.map((step) => step.testVariables)),
    mentions: steps.flatMap((step) => step.mentions),
    tests: steps.flatMap((step) => step.tests),
    solution: steps.flatMap((step) => step.solution),
    solutionFiles: steps.flatMap((step) => step.solutionFiles),
    literals: steps.flatMap((step) => step.literals),
    statedSecrets: new SecretDetector().scanText(instruction).map(({ value }) => secretDigest(value)),
  };
}

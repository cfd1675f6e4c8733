import { posix } from 'node:path';
import { type Dockerfile, From, type Instruction, JSONInstruction, ModifiableInstruction } from 'dockerfile-ast';
import { pathMatcher } from '../../util/glob.js';
import { baseName } from '../../util/paths.js';
import { shellWord } from '../../util/text.js';
import { parseScript } from '../scripts/parse.js';
import { pathsUsed } from '../scripts/script.js';
import { nameAndSize, type Recipe } from './brief.js';
import type { BuildStep } from './layer-steps.js';

/** A file of the build's context. */
export interface ContextFile {
  name: string;
  size: number;
}

/** The instructions whose results are in the image: the last stage's, after those of the stages that it stands on. */
export function finalInstructions(dockerfile: Dockerfile, target: string | undefined): Instruction[] {
  const stages = new Map<string, Instruction[]>();
  let current: Instruction[] = [];
  for (const instruction of dockerfile.getInstructions()) {
    if (instruction instanceof From) {
      current = [...(stages.get(instruction.getImage()?.toLowerCase() ?? '') ?? [])];
      stages.set(instruction.getBuildStage()?.toLowerCase() ?? '', current);
    } else current.push(instruction);
  }
  return (target && stages.get(target.toLowerCase())) || current;
}

export function argumentsOf(instruction: Instruction): string[] {
  const quoted = instruction instanceof JSONInstruction ? instruction.getJSONStrings() : [];
  const words = quoted.length > 0 ? quoted : instruction.getExpandedArguments();
  return words.map((word) => word.getValue().replace(/^["']|["']$/g, ''));
}

export const toBuildStep = (instruction: Instruction): BuildStep => ({
  keyword: instruction.getKeyword(),
  lastArgument: argumentsOf(instruction).at(-1) ?? '',
  text: instruction.getTextContent(),
});

/** The files that one source of a COPY brings, each by its name below the destination. */
export function filesOf(source: string, context: ContextFile[]): (ContextFile & { below: string })[] {
  const matches = pathMatcher([`/${source}`]);
  const depth = source.split('/').length;
  return context.flatMap((file) => {
    const parts = file.name.split('/');
    if (!matches(`/${parts.slice(0, depth).join('/')}`)) return [];
    return { ...file, below: parts.slice(Math.min(depth, parts.length - 1)).join('/') };
  });
}

/** `.`, `*.py` and the whole of `tests/` bring whatever is there. */
function isBroad(source: string, answers: string[]): boolean {
  const folder = source.replace(/(^|\/)\*+(\.[\w*]*)?$/, '');
  return ['', '.'].includes(folder) || answers.some((answer) => `${answer}/`.startsWith(`${folder}/`));
}

/** `answers` are the task's folders of tests and solutions, by their names in the context. */
export async function readRecipe(
  dockerfile: Dockerfile,
  target: string | undefined,
  context: ContextFile[],
  answers: string[],
): Promise<Recipe> {
  const instructions = finalInstructions(dockerfile, target);
  const recipe: Recipe = {
    steps: instructions.map(toBuildStep),
    context: context.map(({ name, size }) => nameAndSize(name, size)),
    copied: [],
    written: [],
    broadTargets: [],
    runs: [],
  };
  // The base's own WORKDIR is unknown, so a path may stay relative.
  let workdir = '.';
  const placed = (path: string): string =>
    posix.join(path.startsWith('/') ? '' : workdir, path).replace(/(?<=.)\/$/, '');
  for (const instruction of instructions) {
    const keyword = instruction.getKeyword();
    const words = argumentsOf(instruction);
    if (keyword === 'WORKDIR') workdir = placed(words[0] ?? '');
    if (keyword === 'RUN') {
      const isJson = instruction instanceof JSONInstruction && instruction.getJSONStrings().length > 0;
      const text = isJson
        ? words.map(shellWord).join(' ')
        : instruction.getTextContent().replace(/\\\r?\n(\s*#.*\n)*|^\w+\s+(--\S+\s+)*(<<\S+\n)?/g, '');
      const run = await parseScript({ name: 'Dockerfile', text }, 'shell');
      recipe.runs.push(run);
      recipe.written.push(...pathsUsed([run], 'write').map(placed));
    }
    if (keyword !== 'COPY' && keyword !== 'ADD') continue;
    const destination = words.at(-1) ?? '';
    const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
    if (flags.some((flag) => flag.getName() === 'from')) {
      // What another stage holds is unknown, so only a single file counts as named.
      const names = words
        .slice(0, -1)
        .map(baseName)
        .filter((name) => /^[^*]+\.\w+$/.test(name));
      recipe.written.push(...names.flatMap((name) => [destination, posix.join(destination, name)].map(placed)));
      continue;
    }
    if (words[0]?.startsWith('<<')) recipe.written.push(placed(words[1] ?? ''));
    for (const source of words.slice(0, -1).map((word) => posix.join('.', word).replace(/\/$/, ''))) {
      if (isBroad(source, answers)) recipe.broadTargets.push(placed(destination));
      else
        for (const { name, size, below } of filesOf(source, context)) {
          // With one file as its source, the destination is a folder or the new name.
          const paths = [posix.join(destination, below), ...(name === source ? [destination] : [])];
          recipe.copied.push(...paths.map((path) => ({ path: placed(path), source: { name, size } })));
        }
    }
  }
  return recipe;
}

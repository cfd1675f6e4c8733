/** What a script does, as far as its text shows. Nothing is run. */

import { isCode } from '../view/file-roles.js';

export interface TextFile {
  /** Its path in the task's folder, or in the image. */
  name: string;
  text: string;
}

export type Language = 'shell' | 'python';

/** A `look` opens nothing, as `exists` does. A `name` stands in the script, and what is done with it is unknown. */
export type Access = 'read' | 'write' | 'run' | 'look' | 'name';

/** A text that a script works out. `${NAME}` stands for a variable of the environment, and `${}` for anything else. */
export interface Value {
  text: string;
  /** The line that has it. Empty where that is too long to quote. */
  line: string;
}

export interface Use extends Value {
  access: Access;
}

export interface ParsedScript extends TextFile {
  /** Each value that may be a path. */
  uses: Use[];
  compared: Value[];
  /** The words of each simple command. */
  commands: string[][];
}

/** Takes what a reader finds at a node of its tree. */
export interface Recorder {
  use(access: Access, texts: string[], row: number): void;
  compare(texts: string[], row: number): void;
  command(words: string[][], row: number): void;
  /** A script within the script, as in `python3 -c`. */
  nested(language: Language, text: string): void;
}

export const variable = (name = ''): string => `\${${name}}`;
export const UNKNOWN = variable();

/** No script needs more values of one expression, or a longer one. Doubling a text in a loop would fill the memory. */
const MOST_VALUES = 1000;
const LONGEST_VALUE = 64 * 1024;
/** An expression that is nested deeper has no known value. */
export const DEEPEST = 60;

export const anyOf = (values: string[][]): string[] => [...new Set(values.flat())].slice(0, MOST_VALUES);

/** Each way to put one value of each part together. */
export function combine(parts: string[][], join = (left: string, right: string): string => left + right): string[] {
  const [first = [''], ...rest] = parts.map((values) => (values.length > 0 ? values : [UNKNOWN]));
  return rest.reduce(
    (lefts, rights) =>
      lefts
        .slice(0, Math.ceil(MOST_VALUES / rights.length))
        .flatMap((left) =>
          rights.map((right) => (left.length + right.length > LONGEST_VALUE ? UNKNOWN : join(left, right))),
        ),
    first,
  );
}

/** A value as a path, with `*` for what is unknown. What follows an unknown folder is relative, and what precedes an unknown name is a folder. */
export function toPattern(text: string, variables: Record<string, string> = {}): string {
  return text
    .replace(/^~(?=\/)/, variable('HOME'))
    .replace(/\$\{(\w*)\}/g, (_, name) => (Object.hasOwn(variables, name) ? (variables[name] as string) : '*'))
    .replace(/\*+/g, '*')
    .replace(/^(\*\/|\.\/)+/, '')
    .replace(/(?<=.)(\/\*?|\.){1,9}$/, '');
}

/** The patterns that some scripts use in one of these ways. */
export function pathsUsed(scripts: ParsedScript[], ...accesses: Access[]): string[] {
  const uses = scripts.flatMap((script) => script.uses.filter(({ access }) => accesses.includes(access)));
  return [...new Set(uses.map(({ text }) => toPattern(text)))].filter(isTelling);
}

/** A pattern such as `*` or `*.txt` fits too much to tell of any file. */
export const isTelling = (pattern: string): boolean => /[\p{L}\p{N}]/u.test(pattern) && !/^\*[^/]*$/.test(pattern);

const FIRST_IMPORT = /^(?:#.*\n|[ \t\r]*\n){0,10}(?:import \w|from [\w.]+ import )/;

export function languageOf({ name, text }: TextFile): Language | undefined {
  const shebang = /^#!.*/.exec(text.slice(0, 200))?.[0] ?? '';
  if (/\b(ba|da|z)?sh\b/.test(shebang)) return 'shell';
  if (shebang.includes('python') || name.endsWith('.py')) return 'python';
  if (!isCode(name) && FIRST_IMPORT.test(text.slice(0, 500))) return 'python';
  return /\.(ba|z)?sh$/.test(name) ? 'shell' : undefined;
}

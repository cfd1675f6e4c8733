/** What a command does with its words. */
import { baseName } from '../../util/paths.js';
import type { Access, Language } from './script.js';

const WRAPPER = /^(sudo|env|time|timeout|exec|nohup|uv|run|\d+s?|-.*|\w+=.*)$/s;
const INTERPRETER = /^(python[\d.]*|(ba|da|z)?sh|node|ruby|perl|php|Rscript|lua|source|\.|pytest)$/;
const WRITES_ALL = ['tee', 'touch', 'truncate'];
const WRITES_LAST = ['cp', 'mv', 'install', 'rsync'];
const OPENS_NONE = [
  'echo',
  'printf',
  'cd',
  'ls',
  'ln',
  'mkdir',
  'rm',
  'stat',
  'test',
  'chmod',
  'chown',
  'which',
  'command',
];
const BEFORE_OUTPUT = /^(-o|--out(put)?|-out|-keyout)$/;

/** Where the program's own name stands, after `sudo` and its like. */
export const startOf = (words: string[]): number => words.findIndex((word) => !WRAPPER.test(word));

/** The language of the script that a command takes after `-c` or on its input. */
export function interpreterOf(words: string[]): Language | undefined {
  const names = words.map(baseName);
  if (names.some((name) => /^python[\d.]*$/.test(name))) return 'python';
  return names.some((name) => /^((ba|da|z)?sh|su)$/.test(name)) ? 'shell' : undefined;
}

/** The position of the word that names what a command starts: a script, a module, or a program with a path. */
function positionOfProgram(words: string[]): number {
  const start = startOf(words);
  if (!INTERPRETER.test(baseName(words[start] ?? ''))) return words[start]?.includes('/') ? start : -1;
  const at = words.findIndex((word, each) => each > start && !word.startsWith('-'));
  return words[at - 1] === '-c' ? -1 : at;
}

/** The file that a command starts. */
export function programOf(words: string[]): string | undefined {
  const at = positionOfProgram(words);
  return words[at - 1] === '-m' ? `${words[at]?.replaceAll('.', '/')}.py` : words[at]?.replace(/^(\.\.?\/)+/, '');
}

/** For each word, what the command does with a file of that name. */
export function accessesOf(words: string[]): Access[] {
  const [start, program] = [startOf(words), positionOfProgram(words)];
  const name = baseName(words[start] ?? '');
  const editsInPlace = ['sed', 'perl'].includes(name) && words.some((word) => /^-\w?i/.test(word));
  return words.map((_, at) => {
    if (at === program) return 'run';
    if (at <= start || OPENS_NONE.includes(name)) return 'look';
    const isLast = at === words.length - 1 && (WRITES_LAST.includes(name) || editsInPlace);
    return isLast || WRITES_ALL.includes(name) || BEFORE_OUTPUT.test(words[at - 1] ?? '') ? 'write' : 'read';
  });
}

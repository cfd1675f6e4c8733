/** Reads scripts in any language by their words. Nothing is parsed or run, so each result is a candidate. */

import { baseName } from '../../util/paths.js';
import { uniqueBy } from '../../util/text.js';
import { withoutComments } from '../answers/comments.js';
import { windowsOf } from './text-pieces.js';

export interface TextFile {
  /** Its path in the task's folder, or in the image. */
  name: string;
  text: string;
}

/** A path or a part of one. `*` stands where the script fills something in. */
export interface PathWord {
  text: string;
  line: string;
}

const PATH = String.raw`[\p{L}\p{N}_.@+*/-]+`;
const PATHS = new RegExp(PATH, 'gu');
const IS_PATH = new RegExp(`^${PATH}$`, 'u');
const STRING = /"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`/g;
const FILLED_IN = /\$?\{[^{}]{0,80}\}|\$\w+|%\d*[sd]/g;
const IMPORT = /^\s*(?:from \.*([\w.]+) import (\w+)|import ([\w.]+))/;
const SETS_A_PATH = /^(?:const |let |local )?(\w+) ?= ?(?:Path\()?['"]?([\w.-]*\/[\w./-]+)['"]?\)?;?$/;
const WRITES = [
  /(?:(?<![-=<>])>>?|\btee(?: -a)?|\s-o|\s--out(?:put)?[= ])\s*['"]?([^\s'"<>&|;()]+)/g,
  /\b(?:cp|mv|install|ln|sed -i\S*) [^|;&]*?['"]?([^\s'"<>&|;]+)['"]?\s*(?:$|[|;&])/g,
  /\bopen\(\s*['"]([^'"]+)['"],\s*(?:mode=)?['"][wax]/g,
  /['"]([^'"]+)['"]\)\.write_(?:text|bytes)/g,
  /\b(?:to_csv|to_json|to_parquet|savefig|save|writeFileSync)\(\s*['"]([^'"]+)['"]/g,
];

export const isShell = ({ name, text }: TextFile): boolean =>
  /\.(ba|z)?sh$/.test(name) || /^#!.*\b(ba|z)?sh\b/.test(text);

/** Its lines, less comments and docstrings. A long one is given as several. */
export function codeOf({ name, text }: TextFile): string[] {
  const body = name.endsWith('.py') ? text.replace(/^((?:#.*\n|[ \t]*\n){0,50})("""|''')[\s\S]*?\2/, '$1') : text;
  return withoutComments(body.split(/\r\n?|\n/), name).flatMap((line) => (line.trim() ? windowsOf(line) : []));
}

export const stringsIn = (line: string): string[] =>
  Array.from(line.matchAll(STRING), (match) => match[1] ?? match[2] ?? match[3] ?? '');

/** What follows an unknown folder is relative, and what precedes an unknown name is a folder. */
function toPattern(word: string): string {
  return word
    .replace(/\*+/g, '*')
    .replace(/^(\*\/|\.\/)+/, '')
    .replace(/(?<=.)(\/\*?|\.)+$/, '');
}

function candidatesIn(line: string, inShell: boolean): string[] {
  const tokensOf = (text: string): string[] => text.replace(FILLED_IN, '*').match(PATHS) ?? [];
  if (inShell) return tokensOf(line);
  const [, from, name, module = from] = IMPORT.exec(line) ?? [];
  if (module) return [module, `${module}.${name}`].map((each) => `${each.replaceAll('.', '/')}.py`);
  const strings = stringsIn(line).map((text) => text.replace(FILLED_IN, '*'));
  return [
    ...strings.filter((text) => IS_PATH.test(text) || text.startsWith('/')),
    // A command line in a string, or a script in a string of several lines.
    ...strings.flatMap(tokensOf).filter((token) => /\w[./]\w/.test(token)),
    ...tokensOf(line).filter((token) => /^\/\w+\/\w/.test(token)),
  ];
}

/** Every word that may name a file, with the first line that has it. */
export function pathWordsOf(script: TextFile): PathWord[] {
  const inShell = isShell(script);
  const words = codeOf(script).flatMap((line) =>
    candidatesIn(line, inShell).map((word) => ({ text: toPattern(word), line: line.trim() })),
  );
  return uniqueBy(
    words.filter(({ text }) => /[\p{L}\p{N}]/u.test(text) && !/^\*[^/]*$/.test(text)),
    ({ text }) => text,
  );
}

/** The paths that some lines of shell or Python write to, absolute or not. */
export function pathsWrittenBy(lines: string[]): string[] {
  const words = lines.flatMap((line) =>
    WRITES.flatMap((pattern) => Array.from(line.matchAll(pattern), (match) => match[1] ?? '')),
  );
  return words.map((word) => toPattern(word.replace(FILLED_IN, '*'))).filter((word) => /\w/.test(baseName(word)));
}

/** The lines that write to a path which `isWanted` takes, be it spelled there or kept in a variable. */
export function linesThatWrite(script: TextFile, isWanted: (path: string) => boolean): string[] {
  const code = codeOf(script).map((line) => line.trim());
  const values = new Map(
    code.flatMap((line) => {
      const [, name, path] = SETS_A_PATH.exec(line) ?? [];
      return name && path ? [[name, path] as const] : [];
    }),
  );
  const spelled = (line: string): string =>
    line
      .replace(/\$\{?(\w+)\}?/g, (whole, name) => values.get(name) ?? whole)
      .replace(/(?<=\()\w+(?=[,)])/g, (name) => (values.has(name) ? `'${values.get(name)}'` : name));
  return code.filter((line) => pathsWrittenBy([spelled(line)]).some(isWanted));
}

/** The words of each simple command in a line of shell. */
export function commandsIn(line: string): string[][] {
  return line.split(/&&|\|\||[;|\n]/).map((command) => command.replace(/['"()]/g, '').match(/\S+/g) ?? []);
}

const RUNNER = /^(.*\/)?(python[\d.]*|(ba|da|z)?sh|node|ruby|perl|php|Rscript|lua|source|\.|uv|run|sudo|env|time)$/;

/** The file that a command starts. Setuptools' `setup.py` takes a verb, and is none of the task's. */
export function scriptOf(command: string[]): string | undefined {
  const at = command.findIndex((word) => !RUNNER.test(word) && !/^-|^\w+=/.test(word));
  const script = command[at];
  if (!script || command[at - 1] === '-c') return undefined;
  if (command[at - 1] === '-m') return `${script.replaceAll('.', '/')}.py`;
  const isInstall = script.endsWith('setup.py') && /^(install|develop|build|[bs]dist)/.test(command[at + 1] ?? '');
  return (at > 0 || script.includes('/')) && !isInstall ? script.replace(/^(\.\.?\/)+/, '') : undefined;
}

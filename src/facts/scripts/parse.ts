import { createRequire } from 'node:module';
import type { Parser } from 'web-tree-sitter';
import { baseName } from '../../util/paths.js';
import { uniqueBy } from '../../util/text.js';
import { codeOf } from './code.js';
import { accessesOf, interpreterOf, programOf, startOf } from './commands.js';
import { readPython } from './python.js';
import {
  type Access,
  type Language,
  languageOf,
  type ParsedScript,
  type Recorder,
  type TextFile,
  UNKNOWN,
} from './script.js';
import { readShell } from './shell.js';

type Parsers = Record<Language, Parser>;

const READERS = { shell: readShell, python: readPython };
const LONGEST_QUOTED = 300;
const LONGEST_PATH = 4096;
const DEEPEST_SCRIPT = 4;
const STRING = /"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`/g;
const PATH_IN_TEXT = /(?<![\w}*.:/-])\/[\w.@+-]+\/[\w.@+/-]+/g;

let loading: Promise<Parsers> | undefined;

/** Only a terminal task needs them. */
async function loadParsers(): Promise<Parsers> {
  const { Language, Parser } = await import('web-tree-sitter');
  await Parser.init();
  const { resolve } = createRequire(import.meta.url);
  const load = async (grammar: string): Promise<Parser> =>
    new Parser().setLanguage(await Language.load(resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`)));
  return { shell: await load('bash'), python: await load('python') };
}

function recorderFor(script: ParsedScript, lines: string[], nested: Recorder['nested']): Recorder {
  const lineAt = (row: number): string =>
    (lines[row]?.length ?? 0) > LONGEST_QUOTED ? '' : (lines[row]?.trim() ?? '');
  const use = (access: Access, texts: string[], row: number): void => {
    const line = lineAt(row);
    for (const text of texts) {
      if (text.length <= LONGEST_PATH) script.uses.push({ access, text: text.replace(/^--?[\w-]+=/, ''), line });
      // As in a program for awk.
      if (access === 'read' && /\s/.test(text))
        for (const [path] of text.matchAll(PATH_IN_TEXT)) script.uses.push({ access: 'name', text: path, line });
    }
  };
  const compare = (texts: string[], row: number): void => {
    for (const text of texts) script.compared.push({ text, line: lineAt(row) });
  };
  const command = (values: string[][], row: number): void => {
    const words = values.map(([first = UNKNOWN]) => first);
    const name = baseName(words[startOf(words)] ?? '');
    const language = interpreterOf(words);
    script.commands.push(words);
    for (const [at, access] of accessesOf(words).entries()) {
      if (words[at - 1] === '-c' && language) nested(language, words[at] ?? '');
      else use(access, words[at - 1] === '-m' && access === 'run' ? [programOf(words) ?? ''] : (values[at] ?? []), row);
    }
    const operands = values.slice(startOf(words) + 1).filter(([word]) => !word?.startsWith('-'));
    if (name.endsWith('grep')) compare(operands[0] ?? [], row);
    if (name === 'test' && operands.length > 1) compare(operands.flat(), row);
  };
  return { use, compare, command, nested };
}

function readInto(script: ParsedScript, language: Language, text: string, parsers: Parsers, depth: number): void {
  const tree = depth <= DEEPEST_SCRIPT && parsers[language].parse(text);
  if (!tree) return;
  const nested: Recorder['nested'] = (inner, code) => readInto(script, inner, code, parsers, depth + 1);
  try {
    READERS[language](tree.rootNode, recorderFor(script, text.split('\n'), nested));
  } finally {
    tree.delete();
  }
}

/** In a language with no parser here, each string may be a path, a whole path is taken to be read, and each constant on a line with a comparison is compared. */
function readStrings(script: ParsedScript): void {
  const lines = codeOf(script);
  const record = recorderFor(script, lines, () => {});
  for (const [row, line] of lines.entries()) {
    const strings = Array.from(line.matchAll(STRING), (match) => match[1] ?? match[2] ?? match[3] ?? '');
    const texts = [...strings, ...(line.match(PATH_IN_TEXT) ?? [])].map((text) =>
      text.replace(/[$#]\{[^{}]*\}/g, () => UNKNOWN),
    );
    for (const text of texts) record.use(text.startsWith('/') ? 'read' : 'name', [text], row);
    if (/==|assert|expect/i.test(line))
      record.compare([...strings, ...(line.match(/(?<![\w.])\d[\d.]*(?![\w.])/g) ?? [])], row);
  }
}

export async function parseScript(file: TextFile, language = languageOf(file)): Promise<ParsedScript> {
  const script: ParsedScript = { ...file, uses: [], compared: [], commands: [] };
  if (language) {
    loading ??= loadParsers();
    readInto(script, language, file.text.replace(/\r\n?/g, '\n'), await loading, 0);
  } else readStrings(script);
  return { ...script, uses: uniqueBy(script.uses, ({ access, text }) => `${access} ${text}`) };
}

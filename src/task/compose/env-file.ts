import { UsageError } from '../../util/errors.js';
import type { ProjectFiles } from './files.js';
import type { Variables } from './variables.js';

const VALUE = /"(?<double>(?:\\.|[^"\\])*)"|'(?<single>(?:\\.|[^'\\])*)'|(?![ \t\xa0"'])(?<bare>[^\n]*)/.source;
const NAME = /(?:export[ \t\xa0]+)?(?<name>[\p{L}\p{N}_.[\]-]+)[ \t\xa0]*/u.source;
const STATEMENT = new RegExp(`\\s+|#[^\n]*|${NAME}(?:[=:][ \t\xa0]*(?:${VALUE})|\n|$)`, 'gsuy');
const RAW_STATEMENT = /\s+|#[^\n]*|(?<name>[^\s=]+)(?:=(?<raw>[^\n]*)|\n|$)/gy;
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v', $: '$$' };

function decodeEscapes(text: string): string {
  return text.replace(/\\(?:([abfnrtv$"\\])|0([0-3][0-7]{2}))/g, (_, letter, octal) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[letter] ?? letter),
  );
}

/** Adds a file's variables to `values`. Where it refers to one, `outer` wins over its own earlier lines. */
export async function readEnvFile(
  { path, format }: { path: string; format?: string },
  values: Map<string, string>,
  outer: Variables,
  files: ProjectFiles,
): Promise<void> {
  const text = await files.read(path);
  const variables = outer.over(values);
  let [line, length] = [1, 0];
  for (const { 0: statement, groups = {} } of text.matchAll(format === 'raw' ? RAW_STATEMENT : STATEMENT)) {
    const { name, raw, single, double, bare } = groups;
    const template = double === undefined ? bare?.split(' #')[0]?.trimEnd() : decodeEscapes(double);
    const stated = raw ?? single?.replace(/\\./gs, (pair) => (pair === "\\'" ? "'" : pair));
    const value = stated ?? (template && variables.fill(template, `${path}:${line}`)) ?? (name && variables.get(name));
    if (name && value !== undefined) values.set(name, value);
    line += statement.split('\n').length - 1;
    length += statement.length;
  }
  if (length < text.length) throw new UsageError(`${path}:${line}: expected NAME=value, with any quote closed`);
}

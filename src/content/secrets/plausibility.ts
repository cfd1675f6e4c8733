/** Tells real values from the placeholders, references and examples that fill documentation and code. */

const PLACEHOLDER = /example|placeholder|redacted|changeme|your[-_]|x{6}|(.)\1{11}|\*{3}|\.{3}/i;
const REFERENCE = /^[$%<{[(@~`]|^\.{0,2}\/[\w./-]*$|\$[{(]|\{\{|\{\w*\}|%[sd(]|^[A-Z]+(_[A-Z]+)+$/;
const STAND_IN =
  /^(?:(?:my|the|some|test|fake|dummy|super|top|proxy|db|user|no|a)[-_]?)*(?:p[a@]ss(?:w[o0]?r?d|phrase)?|pwd?|secret|token|key|foo|bar|baz|user(?:name)?|x-oauth-basic|true|false|none|null|stdin|prompt|string|value)$/i;

export function looksRandom(value: string): boolean {
  return new Set(value).size >= 9 && !PLACEHOLDER.test(value);
}

export function couldBePassword(value: string): boolean {
  return value.length >= 4 && ![PLACEHOLDER, REFERENCE, STAND_IN].some((pattern) => pattern.test(value));
}

/** Files are full of made-up passwords, so there one must look chosen or generated. */
export function looksLikeRealPassword(value: string): boolean {
  const plain = value.replace(/%[0-9a-f]{2}/gi, '_');
  const classes = [/[a-z]/, /[A-Z]/, /\d/].filter((pattern) => pattern.test(plain)).length;
  const isGenerated = plain.length >= 12 && /^[A-Za-z\d]+$/.test(plain) && caseChanges(plain) >= plain.length / 3;
  const isMadeUp = /^\D{0,10}123\d*\W?$|^\w*pass(word)?\d?$|[()[\]{}<>|\\]/i.test(plain);
  return plain.length >= 8 && classes >= 2 && (/\d/.test(plain) || isGenerated) && !isMadeUp && couldBePassword(value);
}

function caseChanges(value: string): number {
  return value.match(/[a-z](?=[A-Z])|[A-Z](?=[a-z])/g)?.length ?? 0;
}

const SECRET_NAME =
  /(^|_)(\w*PASS(WORD|WD|PHRASE)|PASS|SECRET|TOKEN|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)_?KEY)S?(_|$)/i;
const ABOUT_A_SECRET = /_(FILE|PATH|DIR|URL|URI|NAME|ID|TYPE|LIMIT|LENGTH|COUNT|SHA\d*|COMMIT|VERSION|HELPER|ENV)$/i;

/** By name and value together: `DB_PASSWORD=hunter22` is, and `MAX_TOKENS=4096` is not. */
export function isNamedLikeSecret(name: string, value: string): boolean {
  const words = name.replace(/[-.]/g, '_');
  return SECRET_NAME.test(words) && !ABOUT_A_SECRET.test(words) && !/^\d{1,7}$/.test(value) && couldBePassword(value);
}

/** `NAME=value` and `--name value` in free text, where the name says that the value is a secret. */
export function namedSecretsIn(text: string): { name: string; value: string; start: number }[] {
  const found = [];
  let done = 0;
  for (const pair of text.matchAll(/(?<![\w.-])(?:([\w.-]{1,80})=|(--[\w-]{1,80})[ \0])(["']?)/g)) {
    const name = pair[1] ?? pair[2] ?? '';
    const start = pair.index + pair[0].length;
    if (start < done || !SECRET_NAME.test(name.replace(/[-.]/g, '_'))) continue;
    const rest = text.slice(start, start + 4096);
    const value = rest.split(pair[3] || /[\s\0"';&]/, 1)[0] ?? '';
    if (value.startsWith('-') || !isNamedLikeSecret(name, value)) continue;
    found.push({ name, value, start });
    done = start + value.length;
  }
  return found;
}

/** Tells real values from the placeholders, references and examples that fill documentation and code. */

const PLACEHOLDER = /example|placeholder|redacted|changeme|your[-_]|x{6}|(.)\1{11}|\*{3}|\.{3}/i;
const REFERENCE =
  /^\$\w+$|^[%<{[(`].*[%>}\])`]$|^[@~]?\.{0,2}\/[\w./-]*$|\$[{(]|\{\{|\{\w*\}|%[sd(]|^[A-Z]+(_[A-Z]+)+$/;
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

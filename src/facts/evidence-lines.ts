import { looksLikeRealPassword } from '../scan/secrets/plausibility.js';

const SETS_A_SECRET = /(pass(word|wd|phrase)?|secret|token|key|credentials?|auth)\w{0,20}['"\]]{0,2} {0,9}(=>?|:=?|,)/i;

/** The redactor knows neither one line of a key, nor a password that no check has found. */
export function mayShowSecret(line: string): boolean {
  const literals = line.split(/['"`]/).filter((_, at) => at % 2 === 1);
  const hasPassword = literals.some(
    (text) => !/\s/.test(text) && !/^\/\w+\//.test(text) && looksLikeRealPassword(text),
  );
  return /[\w+/=-]{32}/.test(line) || SETS_A_SECRET.test(line) || hasPassword;
}

/** The lines that a finding may quote. */
export const quotable = (lines: string[]): string[] => lines.filter((line) => line && !mayShowSecret(line));

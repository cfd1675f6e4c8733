import { baseName } from '../../util/paths.js';
import { uniqueBy } from '../../util/text.js';
import { EXPECTED_VALUE, saysAnswer } from '../view/answer-names.js';
import { isCode } from './names.js';
import { codeOf, isShell, stringsIn, type TextFile } from './scripts.js';

/** A value that the tests compare with. */
export interface Literal {
  text: string;
  /** The file of the tests that has it. */
  origin: string;
  /** A `rare` one is met by chance nowhere. A `plain` one tells only where it stands alone, or is called an answer. */
  kind: 'rare' | 'plain' | 'tiny';
  /** It is a whole file of the tests whose name does not say that it is expected, so it may be an input. */
  mayBeInput?: boolean;
  /** It may be a password or a key, so no report quotes it. */
  isSecret: boolean;
}

const VALUE = String.raw`(?:[bru]?"((?:[^"\\]|\\n){1,300})"|[bru]?'((?:[^'\\]|\\n){1,300})'|(?<![\w.])(-?\d[\d_.]{0,40})(?![\w(]))`;
const COMPARISONS = [
  String.raw`(?:[=!]==?|\s-eq|\s-ne)\s*[[(]?${VALUE}`,
  String.raw`${VALUE}\s*(?:[=!]=|in\s)`,
  String.raw`\b\w{0,40}(?:${EXPECTED_VALUE})\w{0,40}\s*(?::\s*\w+\s*)?=\s*${VALUE}`,
  String.raw`(?:\bassert_?equals?\(|\bequal\(|\bstrictEqual\(|\bisclose\().{0,200},\s*${VALUE}\s*[,)]`,
  String.raw`\b(?:toBe|toEqual|toContain|approx|assertEquals?|assertIn)\(\s*${VALUE}`,
  String.raw`\babs\(.{1,80} - ${VALUE}`,
].map((source) => new RegExp(source, 'gi'));
const IN_SHELL = [
  String.raw`\s!?=\s+${VALUE}`,
  String.raw`\s[=!]?=\s+([\w{}.-]+)\s+\]`,
  String.raw`\bgrep(?:\s+-\w+)*\s+${VALUE}`,
].map((source) => new RegExp(source, 'g'));

export const ABOUT_SECRETS = /passw|passphrase|secret|token|credential|(\b|_)keys?(\b|_)/i;
const FLAG = /^\w{2,20}\{[^\s{}]{6,}\}$/;
const NO_VALUE =
  /[${]|^[./~-]\D|\/.*\/|^\w+:\/\/|\.[a-z]{1,5}$|^__\w+__$|^(127|0)\.0\.0\.\d|^(application|text|image)\//i;
/** The tests want such a value gone. */
const WANTS_IT_ABSENT = /['"] not in\b|assertNot/;
const LARGEST_EXPECTED_FILE = 512;

function significantDigits(number: string): number {
  return number.replace(/\D/g, '').replace(/^0+|0+$/g, '').length;
}

function kindOf(text: string): Literal['kind'] {
  if (FLAG.test(text)) return 'rare';
  if (/^-?\d+(\.\d+)?$/.test(text)) return significantDigits(text) >= 5 ? 'plain' : 'tiny';
  // Digits in the midst of letters, as in a hash or a generated password.
  const mixes = text.match(/[a-z]\d|\d[a-z]/gi)?.length ?? 0;
  if (text.length >= 12 && mixes >= 3 && !/\s/.test(text)) return 'rare';
  return text.length >= 8 && /[^a-z_]/i.test(text) ? 'plain' : 'tiny';
}

/** A rare string counts wherever it stands, since lists, constants and wrapped lines hide what is compared. */
function valuesIn(line: string, patterns: RegExp[]): string[] {
  const clean = (text: string): string => text.replaceAll('\\n', '\n').trim();
  const compared = patterns
    .flatMap((pattern) => [...line.matchAll(pattern)])
    .map((match) => clean(match[1] ?? match[2] ?? match[3]?.replaceAll('_', '') ?? ''));
  const rare = stringsIn(line)
    .map(clean)
    .filter((text) => kindOf(text) === 'rare');
  return [...compared, ...rare].filter((text) => FLAG.test(text) || !(NO_VALUE.test(text) || kindOf(text) === 'tiny'));
}

function comparedIn(script: TextFile): Literal[] {
  const patterns = isShell(script) ? [...COMPARISONS, ...IN_SHELL] : COMPARISONS;
  return codeOf(script)
    .filter((line) => !WANTS_IT_ABSENT.test(line))
    .flatMap((line) =>
      valuesIn(line, patterns).map((text) => ({
        text,
        origin: script.name,
        kind: kindOf(text),
        isSecret: ABOUT_SECRETS.test(line),
      })),
    );
}

function wholeFile({ name, text }: TextFile): Literal[] {
  const value = text.replaceAll('\r\n', '\n').trim();
  const mayBeInput = !saysAnswer(name);
  const saysSomething = value.length >= (mayBeInput ? 4 : 2) && /[\p{L}\p{N}]/u.test(value);
  if (!saysSomething || value.length > LARGEST_EXPECTED_FILE || /^\.|^requirements/.test(baseName(name))) return [];
  return [
    {
      text: value,
      origin: name,
      kind: mayBeInput ? 'tiny' : kindOf(value),
      mayBeInput,
      isSecret: ABOUT_SECRETS.test(name),
    },
  ];
}

/** The short answers in a task's tests. What the instruction itself states is none. */
export function literalsOf(tests: TextFile[], instruction: string): Literal[] {
  const all = tests.flatMap((file) => (isCode(file.name) || isShell(file) ? comparedIn(file) : wholeFile(file)));
  const untold = all.filter(({ text }) => indexOfValue(instruction, text) < 0);
  const asksForOne = /\bpass(word|phrase)/i.test(instruction);
  const mayBeSecret = (text: string): boolean => asksForOne || (!FLAG.test(text) && kindOf(text) === 'rare');
  return uniqueBy(untold, ({ text }) => text).map((each) => ({
    ...each,
    isSecret: each.isSecret || mayBeSecret(each.text),
  }));
}

/** Where a value stands by itself, and not within a longer word or number. */
export function indexOfValue(text: string, value: string, from = 0): number {
  for (let at = text.indexOf(value, from); at >= 0; at = text.indexOf(value, at + 1)) {
    const before = text.slice(Math.max(0, at - 2), at);
    const after = text.slice(at + value.length, at + value.length + 2);
    const isJoined = (/^\w/.test(value) && /\w$|\d\.$/.test(before)) || (/\w$/.test(value) && /^\w|^\.\d/.test(after));
    if (!isJoined) return at;
  }
  return -1;
}

import { baseName } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';
import { saysAnswer } from '../guesses.js';
import { type ParsedScript, type TextFile, type Value, variable } from '../scripts/script.js';

/** A value that the tests compare with. */
export interface Literal {
  text: string;
  /** The file of the tests that has it. */
  origin: string;
  /** A `rare` one is met by chance nowhere. A `plain` one tells only where it stands alone, or is called an answer. */
  kind: 'rare' | 'plain' | 'tiny';
  /** It may be an input: a file of the tests whose name does not say that it is expected, or a variable that they do not compare with. */
  mayBeInput?: boolean;
  /** The variable in which the harness hands it to the tests. */
  variable?: string;
  /** It may be a password or a key, so no report quotes it. */
  isSecret: boolean;
}

export const ABOUT_SECRETS = /passw|passphrase|secret|token|credential|(\b|_)keys?(\b|_)/i;
const FLAG = /^\w{2,20}\{[^\s{}]{6,}\}$/;
const NO_VALUE =
  /[${]|^[./~-]\D|\/.*\/|^\w+:\/\/|\.[a-z]{1,5}$|^__\w+__$|^(127|0)\.0\.0\.\d|^(application|text|image)\//i;
const LONGEST_VALUE = 300;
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

const isValue = (text: string): boolean => FLAG.test(text) || (text.length <= LONGEST_VALUE && !NO_VALUE.test(text));

/** A rare string counts wherever it stands, since a helper may hide that it is compared. What must be absent is no answer. */
function comparedIn({ name, compared, uses }: ParsedScript): Literal[] {
  const secrets = new Set(uses.flatMap(({ text, line }) => (ABOUT_SECRETS.test(line) ? text : [])));
  const toLiteral = ({ text, line }: Value): Literal => ({
    text: text.trim(),
    origin: name,
    kind: kindOf(text.trim()),
    isSecret: !line || ABOUT_SECRETS.test(line) || secrets.has(text),
  });
  const isRare = ({ text, line }: Value): boolean =>
    kindOf(text.trim()) === 'rare' && !/['"] not in\b|assertNot/.test(line);
  const values = [...compared, ...uses.filter(isRare)].filter(
    ({ text }) => isValue(text.trim()) && kindOf(text.trim()) !== 'tiny',
  );
  return values.map(toLiteral);
}

function handedOver(variables: Record<string, string>, programs: ParsedScript[]): Literal[] {
  return Object.entries(variables).flatMap(([name, text]) => {
    const isCompared = programs.some(({ compared }) => compared.some((each) => each.text.includes(variable(name))));
    const kind = kindOf(text);
    if (!text || !isValue(text) || (kind === 'tiny' && !isCompared)) return [];
    const mayBeInput = !isCompared && kind !== 'rare';
    return {
      text,
      origin: `their variable ${name}`,
      variable: name,
      kind,
      mayBeInput,
      isSecret: true,
    };
  });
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
export function literalsOf(
  programs: ParsedScript[],
  data: TextFile[],
  variables: Record<string, string>,
  instruction: string,
): Literal[] {
  const all = [...handedOver(variables, programs), ...programs.flatMap(comparedIn), ...data.flatMap(wholeFile)];
  const untold = all.filter(({ text }) => indexOfValue(instruction, text) < 0);
  const asksForOne = /\bpass(word|phrase)/i.test(instruction);
  const mayBeSecret = (text: string): boolean => asksForOne || (!FLAG.test(text) && kindOf(text) === 'rare');
  return Array.from(groupBy(untold, ({ text }) => text).values(), (same) => ({
    ...same[0],
    mayBeInput: same.every(({ mayBeInput }) => mayBeInput),
    isSecret: same.some(({ isSecret }) => isSecret) || mayBeSecret(same[0].text),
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

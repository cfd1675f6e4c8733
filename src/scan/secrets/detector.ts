import { LimitError } from '../../util/errors.js';
import { lazily } from '../../util/shared.js';
import type { SecretHit } from '../entry.js';
import { type Decoded, Decoder, percentDecoded } from './encodings.js';
import { KeywordFinder } from './keywords.js';
import { passwordDigests, secretDigest } from './passwords.js';
import { RULES_BY_ID, SECRET_RULES, type SecretRule } from './rules.js';

/** A secret with its value and its place. Only `hitOf` may leave memory. */
export interface SecretMatch {
  /** A rule's id, or the key of a value that was searched for. */
  rule: string;
  value: string;
  encodings: string[];
  /** In bytes. For an encoded secret, the whole encoded word. */
  start: number;
  end: number;
}

/** No rule matches more than this, so pieces of a large file that overlap by a few times as much lose nothing. */
export const LONGEST_MATCH = 8192;
const LOOK_BEHIND = 40;
const NESTED_ENCODINGS = 2;
const MOST_MATCHES = 100_000;

const keywords = lazily(() => {
  const finder = new KeywordFinder<{ rule: SecretRule; sticky: RegExp }>();
  for (const rule of SECRET_RULES) {
    const sticky = new RegExp(rule.pattern, `${rule.pattern.flags}yd`);
    for (const word of rule.keywords) finder.add(word, { rule, sticky });
  }
  return finder;
});

/** A few letters beside a token are no longer word: compiled files put lengths and type codes there. */
function isIsolated(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 12), start);
  // A wheel's RECORD has thousands of digests, and one may open like a token.
  const digestStart = /(?<=sha256=)[\w-]{0,3}$/.exec(before)?.[0];
  if (digestStart !== undefined && /^[\w-]{43},\d/.test(digestStart + text.slice(start, start + 45))) return false;
  return (
    !/[A-Za-z\d+]{4}$|[\w+/-]{11}[A-Za-z\d+]$/.test(before) && !/^[A-Za-z\d][\w+/-]{3}/.test(text.slice(end, end + 4))
  );
}

/** Gives parts of some bytes as text. Parts that lie close together are slices of one string, which cost no copy. */
function textReader(data: Buffer): (from: number, to: number) => string {
  let [text, start, end] = ['', 0, 0];
  return (from, to) => {
    if (from < start || to > end) {
      const isNear = from < end;
      [start, end] = [from, isNear ? to + 2 * LONGEST_MATCH : to];
      text = data.toString('latin1', start, end);
    }
    return text.slice(from - start, to - start);
  };
}

function matchAt(
  textOf: ReturnType<typeof textReader>,
  at: number,
  rule: SecretRule,
  sticky: RegExp,
  inFile: boolean,
): SecretMatch | undefined {
  const from = Math.max(0, at - (rule.lookBehind ?? LOOK_BEHIND));
  const text = textOf(from, at + LONGEST_MATCH);
  sticky.lastIndex = at - from;
  const match = sticky.exec(text);
  const [start, end] = match?.indices?.groups?.value ?? match?.indices?.[0] ?? [];
  if (!match || start === undefined || end === undefined) return undefined;
  if (rule.isolated && !isIsolated(text, start, end)) return undefined;
  // The same key has the same digest however its lines are broken.
  const value = text.slice(start, end).replace(/\s|\\+[rn]/g, rule.id === 'private-key' ? '' : '$&');
  if (!rule.accept(value, { inFile, groups: match.groups ?? {} })) return undefined;
  return { rule: rule.id, value, encodings: [], start: from + start, end: from + end };
}

function matchRules(data: Buffer, inFile: boolean, matches: SecretMatch[]): void {
  const textOf = textReader(data);
  keywords().forEachIn(data, (at, { rule, sticky }) => {
    const match = matchAt(textOf, at, rule, sticky, inFile);
    if (match && matches.push(match) > MOST_MATCHES) throw new LimitError('too many secrets to list');
  });
}

/** One secret is one match: a vendor's token wins over the flag or URL that carries it. */
function withoutCarriers(matches: SecretMatch[]): SecretMatch[] {
  const isGeneric = (match: SecretMatch): boolean => RULES_BY_ID.get(match.rule)?.generic === true;
  const specific = new Map(matches.filter((match) => !isGeneric(match)).map((match) => [match.start, match]));
  return matches.filter((match) => {
    const carried = isGeneric(match) && specific.get(match.start);
    return !carried || !(match.rule === 'basic-login' || match.value === carried.value);
  });
}

/** A value as it is, and as JSON, Go's JSON and shells escape it. */
function spellingsOf(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const goJson = json.replace(/[&<>]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
  const inShell = [
    value.replaceAll("'", `'\\''`),
    value.replaceAll("'", `'"'"'`),
    value.replace(/["$`\\]/g, '\\$&'),
    value.replace(/[^\w@%+=:./-]/g, '\\$&'),
  ];
  return [...new Set([value, json, goJson, ...inShell])];
}

export class SecretDetector {
  private readonly values: { key: string; value: string; bytes: Buffer }[];
  readonly decoder: Decoder;

  constructor(values: { key: string; value: string }[] = []) {
    this.values = values.flatMap(({ key, value }) =>
      spellingsOf(value).map((spelling) => ({ key, value, bytes: Buffer.from(spelling) })),
    );
    this.decoder = new Decoder(this.values.map(({ bytes }) => bytes));
  }

  scanText(text: string): SecretMatch[] {
    return this.scan(Buffer.from(text), false);
  }

  scan(data: Buffer, inFile: boolean, decoded: Decoded[] = this.decoder.decode(data)): SecretMatch[] {
    const matches = this.scanLevel(data, inFile, decoded, NESTED_ENCODINGS);
    return matches.length > 1 ? withoutCarriers(matches) : matches;
  }

  private scanLevel(data: Buffer, inFile: boolean, decoded: Decoded[], levels: number): SecretMatch[] {
    const matches: SecretMatch[] = [];
    for (const { key, value, bytes } of this.values) {
      for (let at = data.indexOf(bytes); at >= 0; at = data.indexOf(bytes, at + bytes.length)) {
        matches.push({ rule: key, value, encodings: [], start: at, end: at + bytes.length });
      }
    }
    matchRules(data, inFile, matches);
    const plainCount = matches.length;
    for (const { encoding, start, end, text } of decoded) {
      const deeper = levels > 1 ? this.decoder.decode(text) : [];
      for (const inner of this.scanLevel(text, inFile, deeper, levels - 1)) {
        // Percent-decoding leaves most of a word as it was, with the secrets that were plain in it.
        const isRepeat =
          encoding === 'percent' &&
          matches.some(
            (plain, i) =>
              i < plainCount &&
              plain.rule === inner.rule &&
              plain.start < end &&
              plain.end > start &&
              percentDecoded(plain.value) === inner.value,
          );
        if (!isRepeat) matches.push({ ...inner, encodings: [encoding, ...inner.encodings], start, end });
      }
    }
    return matches;
  }
}

export function hitOf({ rule, value, encodings }: SecretMatch): SecretHit {
  const { generic, isNamed, isolated } = RULES_BY_ID.get(rule) ?? {};
  const passwords = generic || isNamed || isolated ? passwordDigests(value) : undefined;
  return { rule, digest: secretDigest(value), passwords, encodings };
}

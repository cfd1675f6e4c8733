/** Tells real values from the placeholders, references and examples that fill documentation and code. */

const PLACEHOLDER = /example|placeholder|redacted|changeme|your[-_]|x{6}|(.)\1{11}|\*{3}|\.{3}/i;
const REFERENCE =
  /^\$\w+$|^[%<{[(`].*[%>}\])`]$|^[@~]?\.{0,2}\/[\w./-]*$|\$[{(]|\{\{|\{\w*\}|%[sd(]|^[A-Z]+(_[A-Z]+)+$/;
const STAND_IN =
  /^(?:(?:my|the|some|test|fake|dummy|super|top|proxy|db|user|no|a)[-_]?)*(?:p[a@]ss(?:w[o0]?r?d|phrase)?|pwd?|secret|token|key|foo|bar|baz|user(?:name)?|x-oauth-basic|true|false|none|null|stdin|prompt|string|value)$/i;

const PLACEHOLDER_WORDS = (
  'a access account actual ai an any api app auth aws be before bot change client commit copy demo docs dont dummy enter fake for from generated ' +
  'github gitlab goes google here id insert invalid is just key me mock my not npm open own paste personal please private put ' +
  'random real replace repository sample secret should slack some string test the this to token use valid value with your'
).split(' ');
/** Each as it is written in a name: `your`, `Your` or `YOUR`. */
const SPELLINGS = PLACEHOLDER_WORDS.toSorted((a, b) => b.length - a.length).flatMap((word) => [
  word,
  word.charAt(0).toUpperCase() + word.slice(1),
  word.toUpperCase(),
]);
const PLACEHOLDER_PHRASE = new RegExp(`(?:(?:${SPELLINGS.join('|')})[-_]?)+`, 'g');
const ALPHABET = /abcdefghijklmnop/i;
/** Such as `Your`, `String` or `_goes`: a few consonants at most between its vowels. */
const SPOKEN_WORD = /^(?=.*[aeiouy])(?!.*[^aeiouy]{5})/i;

const withoutPrefix = (token: string): string =>
  token.replace(/^(([a-z]{1,10}\d{0,2}[-_.]){1,2}|A[KS]IA|AIza(Sy)?)(?=.{16})/, '');
const lettersIn = (text: string): number => text.replace(/[^A-Za-z]/g, '').length;

/** As in `YourPersonalAccessToken0123`. */
function asksToBeReplaced(value: string): boolean {
  const body = withoutPrefix(value);
  const phrases = body.match(PLACEHOLDER_PHRASE)?.map(lettersIn) ?? [];
  const known = phrases.filter((length) => length >= 3).reduce((sum, length) => sum + length, 0);
  const isInWords = phrases.some((length) => length >= 13) && known >= body.replace(/[-_]|\d+$/g, '').length / 2;
  return isInWords || ALPHABET.test(value);
}

export function looksRandom(value: string): boolean {
  // A key as short as AWS's has few different characters now and then.
  return new Set(value).size >= (value.length <= 20 ? 7 : 9) && !PLACEHOLDER.test(value) && !asksToBeReplaced(value);
}

/** A person may choose a password that is a sentence. No vendor issues such a token. */
export function looksIssued(token: string): boolean {
  const body = withoutPrefix(token);
  const words = body.replace(/\d+$/, '').split(/[-_]|(?<=[a-z])(?=[A-Z])/);
  const areSpoken = words.every((word) => /^[A-Za-z][a-z]{1,11}$/.test(word) && SPOKEN_WORD.test(word));
  const letters = lettersIn(body);
  const vowels = body.match(/[aeiou]/gi)?.length ?? 0;
  const isSentence =
    areSpoken && words.length >= 4 && letters >= Math.max(24, 4 * words.length) && vowels >= letters * 0.28;
  return (
    looksRandom(token) &&
    !(isSentence && words.some((word) => word.length > 2 && PLACEHOLDER_WORDS.includes(word.toLowerCase())))
  );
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

/** A commit or a digest. */
const HASH = /^[\da-f]{40}([\da-f]{24}([\da-f]{64})?)?$/;

/** Letters and digits, mixed more than in a name such as `Python3Dev`. In one case, it is longer than a commit's short id. */
export function looksGenerated(word: string): boolean {
  return (word.match(/[A-Za-z\d]{10,}/g) ?? []).some((run) => {
    const parts = run.match(/[A-Z]+[a-z]*|[a-z]+|\d+/g)?.length ?? 0;
    const hasBothCases = /[a-z]/.test(run) && /[A-Z]/.test(run);
    return parts >= 4 && /\d/.test(run) && (hasBothCases || (run.length > 12 && !HASH.test(run)));
  });
}

function caseChanges(value: string): number {
  return value.match(/[a-z](?=[A-Z])|[A-Z](?=[a-z])/g)?.length ?? 0;
}

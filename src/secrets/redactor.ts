import type { PasswordDigest } from '../model/entry.js';
import { RAW_BYTE } from '../model/paths.js';
import { groupBy } from '../model/text.js';
import { breaksIn, passwordDigest, SecretDetector, secretDigest } from './detector.js';
import { namedSecretsIn } from './named-values.js';
import { looksLikeRealPassword } from './plausibility.js';
import { SHORTEST_KNOWN_VALUE } from './values.js';

const MASK = '[redacted]';
/** After any mark, and after a short flag such as `-p`. */
const WORD_START = /(?<![A-Za-z\d])\S|(?<=\s-[A-Za-z])\S/g;
/** The fields that hold one of our own words or digests. Masking one would only break whatever reads it. */
const OWN_FIELDS = new Set(
  'kind check severity defaultSeverity place exposure status source probe access fingerprint sha256 md5 blobId imageId digest'.split(
    ' ',
  ),
);

/** In bytes. */
interface Span {
  start: number;
  end: number;
}

/** So that all of a variable's value is taken for the value, spaces too. */
export const asArgument = (variable: string): string => `\0${variable}`;

function spanIn(text: string, { value, start }: { value: string; start: number }): Span {
  const at = Buffer.byteLength(text.slice(0, start));
  return { start: at, end: at + Buffer.byteLength(value) };
}

/** Every string that leaves the program passes through here, before it is quoted, escaped or shortened. */
export class Redactor {
  private readonly detector: SecretDetector;
  private readonly byLength: [PasswordDigest, ...PasswordDigest[]][];

  /** It masks whatever has a secret's shape, the `values` anywhere, and the `passwords` where they stand as a word. */
  constructor(
    private readonly values: string[] = [],
    private readonly passwords: PasswordDigest[] = [],
  ) {
    this.detector = new SecretDetector(values.map((value) => ({ key: 'known', value })));
    this.byLength = [...groupBy(passwords, ({ length, breaks }) => `${length} ${breaks}`).values()];
  }

  /** The secrets in these texts that are distinctive enough to be masked wherever else they stand. */
  secretsIn(texts: string[]): string[] {
    const found = texts.flatMap((text) => [...this.matches(text), ...namedSecretsIn(text)]).map(({ value }) => value);
    return [...new Set(found)].filter((value) => value.length >= SHORTEST_KNOWN_VALUE && looksLikeRealPassword(value));
  }

  /** The digests of those values that this redactor would not mask where they stand alone. */
  digestsOf(values: string[]): PasswordDigest[] {
    return values.filter((value) => this.text(value) === value).map(passwordDigest);
  }

  with(values: string[], passwords: PasswordDigest[] = []): Redactor {
    return new Redactor([...this.values, ...values], [...this.passwords, ...passwords]);
  }

  readonly text = (original: string): string => {
    const printable = original.replace(
      new RegExp(RAW_BYTE, 'gu'),
      (raw) => `\\x${(raw.charCodeAt(0) - 0xdc00).toString(16)}`,
    );
    const named = namedSecretsIn(printable).map((each) => spanIn(printable, each));
    const spans = [...this.matches(printable), ...named, ...this.passwordSpans(printable)];
    const bytes = Buffer.from(printable);
    let masked = '';
    let done = 0;
    for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
      if (start >= done) masked += bytes.toString('utf8', done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + bytes.toString('utf8', done);
  };

  /** Arguments are masked together, since a flag tells that the next one is a password. */
  readonly argv = (argv: string[]): string[] =>
    argv.length === 0
      ? []
      : this.text(`\0${argv.join('\0')}`)
          .split('\0')
          .slice(1);

  /** A copy of some JSON with its strings masked. A field named `argv` is a command line. */
  deep<T>(json: T, seen = new Map<string, string>()): T {
    const mask = (value: unknown, field: string): unknown => {
      if (typeof value === 'string') {
        if (OWN_FIELDS.has(field)) return value;
        // Thousands of findings share a few sentences.
        if (!seen.has(value)) seen.set(value, this.text(value));
        return seen.get(value);
      }
      if (Array.isArray(value)) return field === 'argv' ? this.argv(value) : value.map((each) => mask(each, ''));
      if (!value || typeof value !== 'object') return value;
      const defined = Object.entries(value).filter(([, each]) => each !== undefined);
      return Object.fromEntries(defined.map(([key, each]) => [key, mask(each, key)]));
    };
    return mask(json, '') as T;
  }

  findsSecret(text: string): boolean {
    return this.matches(text).length > 0 || (text.includes('=') && namedSecretsIn(text).length > 0);
  }

  isKnown(text: string): boolean {
    return this.values.some((value) => text.includes(value));
  }

  /** Masks an error in place, so that it keeps its class. */
  error(error: unknown): unknown {
    if (!(error instanceof Error)) return error;
    // A DOMException's message has no setter.
    for (const field of ['message', 'stack', ...Object.keys(error)]) {
      const value: unknown = Reflect.get(error, field);
      if (typeof value === 'string') Reflect.set(error, field, this.text(value));
    }
    if (error.cause !== error) this.error(error.cause);
    return error;
  }

  private passwordSpans(text: string): Span[] {
    if (this.byLength.length === 0) return [];
    const decoded = this.detector.decoder.decode(Buffer.from(text));
    return [
      ...this.passwordsIn(text).map((each) => spanIn(text, each)),
      ...decoded.filter((each) => this.passwordsIn(each.text.toString('latin1')).length > 0),
    ];
  }

  /** A digest takes milliseconds, so only words that could be one of the passwords get one. */
  private passwordsIn(text: string): { value: string; start: number }[] {
    return [...text.matchAll(WORD_START)].flatMap(({ index: start }) =>
      this.byLength.flatMap((alike) => {
        const [{ length, breaks }] = alike;
        const value = text.slice(start, start + length);
        const isWord = value.length === length && !/[A-Za-z\d]/.test(text[start + length] ?? '');
        const isLikely = isWord && breaksIn(value) === breaks && looksLikeRealPassword(value);
        return isLikely && alike.some(({ digest }) => digest === secretDigest(value)) ? { value, start } : [];
      }),
    );
  }

  private matches(text: string): (Span & { value: string })[] {
    try {
      return this.detector.scanText(text);
    } catch {
      // More secrets than the detector lists: none of the text may be shown.
      return [{ value: '', start: 0, end: Buffer.byteLength(text) }];
    }
  }
}

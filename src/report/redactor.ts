import { namedSecretsIn } from '../content/secrets/named-values.js';
import { looksLikeRealPassword } from '../content/secrets/plausibility.js';
import { type SecretMatch, SecretScanner, secretDigest } from '../content/secrets/scanner.js';
import { SHORTEST_KNOWN_VALUE } from '../content/secrets/values.js';
import { literalGlob } from '../model/glob.js';
import { RAW_BYTE } from '../model/paths.js';

const MASK = '[redacted]';
/** After any mark, and after a short flag such as `-p`. */
const WORD_START = /(?<![A-Za-z\d])\S|(?<=\s-[A-Za-z])\S/g;

/** The digest of a short value takes milliseconds, so pieces of paths and sentences get none. */
const isSlowAndUnlikely = (value: string): boolean => value.length < 32 && /[\s/]/.test(value);

/** Every string that leaves the program passes through here. Text is shortened only afterwards. */
export class Redactor {
  private readonly scanner: SecretScanner;

  /** `digests` has the secrets whose values are no longer at hand, by their length. */
  constructor(
    private readonly values: string[],
    private readonly digests = new Map<number, Set<string>>(),
  ) {
    // The advice for a file has its path as a glob.
    const spellings = new Set(values.flatMap((value) => [value, literalGlob(value)]));
    this.scanner = new SecretScanner([...spellings].map((value) => ({ key: 'known', value })));
  }

  /** Also masks the secrets of these texts where they stand alone, as a password may in another command line. */
  learning(texts: string[]): Redactor {
    const learned = texts.flatMap((text) => [...this.matches(text), ...namedSecretsIn(text)]).map(({ value }) => value);
    const distinctive = learned.filter((value) => value.length >= SHORTEST_KNOWN_VALUE && looksLikeRealPassword(value));
    return distinctive.length > 0 ? new Redactor([...new Set([...this.values, ...distinctive])].slice(0, 1000)) : this;
  }

  /** Also masks these where they stand as a word. A file's secrets are known by their digests alone. */
  knowing(secrets: { digest: string; length: number }[]): Redactor {
    const digests = new Map<number, Set<string>>();
    for (const { digest, length } of secrets)
      digests.set(length, (digests.get(length) ?? new Set<string>()).add(digest));
    return digests.size > 0 ? new Redactor(this.values, digests) : this;
  }

  readonly text = (original: string): string => {
    const printable = original.replace(
      new RegExp(RAW_BYTE, 'gu'),
      (raw) => `\\x${(raw.charCodeAt(0) - 0xdc00).toString(16)}`,
    );
    const bytes = Buffer.from(printable);
    const named = [...namedSecretsIn(printable), ...this.wordsByDigest(printable)].map(({ value, start }) => {
      const at = Buffer.byteLength(printable.slice(0, start));
      return { start: at, end: at + Buffer.byteLength(value) };
    });
    let masked = '';
    let done = 0;
    for (const { start, end } of [...this.matches(printable), ...named].sort((a, b) => a.start - b.start)) {
      if (start >= done) masked += bytes.toString('utf8', done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + bytes.toString('utf8', done);
  };

  /** Arguments are masked together, since a flag tells that the next one is a password. */
  readonly argv = (argv: string[]): string[] =>
    this.text(`\0${argv.join('\0')}`)
      .split('\0')
      .slice(1);

  /** Masks every string in some JSON. */
  deep<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === 'string' ? this.text(each) : each));
  }

  private wordsByDigest(text: string): { value: string; start: number }[] {
    if (this.digests.size === 0) return [];
    const words = Array.from(text.matchAll(WORD_START), ({ index: start }) =>
      [...this.digests.keys()].map((length) => ({
        value: text.slice(start, start + length),
        start,
        next: text[start + length] ?? '',
      })),
    );
    return words
      .flat()
      .filter(
        ({ value, next }) => !isSlowAndUnlikely(value) && !/[A-Za-z\d]/.test(next) && looksLikeRealPassword(value),
      )
      .filter(({ value }) => this.digests.get(value.length)?.has(secretDigest(value)));
  }

  private matches(text: string): SecretMatch[] {
    try {
      return this.scanner.scanText(text);
    } catch {
      // More secrets than the scanner lists: none of the text may be shown.
      return [{ rule: '', value: '', encodings: [], start: 0, end: Buffer.byteLength(text) }];
    }
  }
}

import { SecretDetector, type SecretMatch } from './detector.js';
import { RULES_BY_ID } from './rules.js';
import { linesOfValue } from './values.js';

const MOST_HELD = 1024 * 1024;
const TAIL = 64 * 1024;
/** A line of wrapped base64 or hex: a secret in it may go on in the next. */
const WRAPPED_LINE = /[\w+/-]{56}\r?\n$/;
const LONGEST_KEY = 8192;

/** How much of the text is whole lines that can be judged without what follows. */
function settledLength(text: string): number {
  let end = text.lastIndexOf('\n') + 1;
  const key = text.lastIndexOf('PRIVATE KEY', end);
  const keyLine = text.lastIndexOf('\n', key) + 1;
  if (key >= 0 && end - key < LONGEST_KEY && text.slice(keyLine, key).includes('-----BEGIN')) end = keyLine;
  while (end > 0 && WRAPPED_LINE.test(text.slice(Math.max(0, end - 60), end)))
    end = text.lastIndexOf('\n', end - 2) + 1;
  return end;
}

/** Lets one stream through line by line, up to the first line that holds a secret. */
export class OutputFilter {
  /** Once this is set, nothing more comes out. */
  caught?: SecretMatch;
  private held: Buffer = Buffer.alloc(0);
  private readonly detector: SecretDetector;

  constructor(values: { key: string; value: string }[]) {
    // A value of several lines would be out before its last one came.
    const lines = values.flatMap(({ key, value }) => linesOfValue(value).map((line) => ({ key, value: line })));
    this.detector = new SecretDetector([...values, ...lines]);
  }

  /** Returns what may be shown. */
  push(chunk: Buffer): Buffer {
    this.held = Buffer.concat([this.held, chunk]);
    const settled = settledLength(this.held.toString('latin1'));
    // An endless line goes out in parts, each judged together with what follows it.
    return this.held.length - settled > MOST_HELD
      ? this.release(this.held.length - TAIL, this.held.length)
      : this.release(settled, settled);
  }

  end(): Buffer {
    return this.release(this.held.length, this.held.length);
  }

  private release(length: number, judged: number): Buffer {
    const { held } = this;
    this.held = this.caught ? Buffer.alloc(0) : held.subarray(length);
    if (this.caught) return this.held;

    const matches = this.detector.scan(held.subarray(0, judged), false).sort((a, b) => a.start - b.start);
    const [first] = matches;
    if (!first) return held.subarray(0, length);
    // Where a known value has a known shape too, its variable's name tells the user more.
    this.caught = matches.find((match) => !RULES_BY_ID.has(match.rule) && match.start < first.end) ?? first;
    return held.subarray(0, Math.min(length, held.subarray(0, first.start).lastIndexOf(10) + 1));
  }
}

import { constants, gunzipSync } from 'node:zlib';
import { LIMITS } from '../../util/limits.js';
import { sizeText } from '../../util/text.js';
import type { Skip } from '../coverage.js';
import { type EncodedText, prefilter } from './prefilter.js';

/** Text that was hidden in `[start, end)` of the input. */
export interface Decoded {
  encoding: 'base64' | 'hex' | 'percent';
  start: number;
  end: number;
  text: Buffer;
  /** Set for gzip in base64 that was not read to its end. */
  skip?: Skip;
}

function digitTable(...alphabets: string[]): Int8Array {
  const table = new Int8Array(256).fill(-1);
  for (const alphabet of alphabets) for (let at = 0; at < alphabet.length; at++) table[alphabet.charCodeAt(at)] = at;
  return table;
}

const ALPHANUMERIC = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const BASE64 = digitTable(`${ALPHANUMERIC}+/`, `${ALPHANUMERIC}-_`);
const HEX = digitTable('0123456789abcdef', '0123456789ABCDEF');
/** `base64`, PEM and `xxd -p` wrap their lines at 60 columns or more. */
const SHORTEST_WRAPPED_LINE = 56;
const LONGEST_URL = 8192;

const digit = (table: Int8Array, data: Buffer, at: number): number =>
  at < data.length ? (table[data[at] as number] as number) : -1;

function endOfDigits(data: Buffer, from: number): number {
  const digits = BASE64;
  let end = from;
  while (end < data.length && (digits[data[end] as number] as number) >= 0) end++;
  return end;
}

const isCrlf = (data: Buffer, at: number): boolean => data[at] === 13 && data[at + 1] === 10;
const isEscapedNewline = (data: Buffer, at: number): boolean => data[at] === 92 && data[at + 1] === 110;

/** `mayGoOn`: the run reaches the end of the bytes at hand. */
function inlineGzip(base64: string, mayGoOn: boolean): Pick<Decoded, 'text' | 'skip'> {
  const options = { maxOutputLength: LIMITS.inlineGzipBytes, finishFlush: constants.Z_SYNC_FLUSH };
  const cut: Skip = { why: 'unknown-format', detail: 'only the start of a long gzip in base64 is read' };
  try {
    return { text: gunzipSync(Buffer.from(base64, 'base64'), options), skip: mayGoOn ? cut : undefined };
  } catch (error) {
    const detail = `gzip in base64 expands to more than ${sizeText(LIMITS.inlineGzipBytes)}`;
    // Any other error means that it only looked like gzip.
    return { text: Buffer.alloc(0), skip: error instanceof RangeError ? { why: 'limit', detail } : undefined };
  }
}

export function percentDecoded(text: string): string {
  return text.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/**
 * Finds text hidden in base64, base64url, hex or percent-encoding, at any alignment.
 * Only readable stretches are kept: names and hashes decode to noise, and dropping it early keeps this fast.
 */
export class Decoder {
  private readonly readable = new Uint8Array(256).fill(1, 32, 127).fill(1, 9, 11).fill(1, 13, 14);
  private readonly shortest: number;
  private readonly wanted: EncodedText;

  /** The values being searched for count as readable, however short they are and whatever bytes they hold. */
  constructor(values: Buffer[]) {
    for (const value of values) for (const byte of value) this.readable[byte] = 1;
    this.shortest = Math.max(8, Math.min(16, ...values.map((value) => value.length)));
    this.wanted = {
      base64: BASE64,
      hex: HEX,
      readable: this.readable,
      shortestRun: Math.ceil((this.shortest * 4) / 3),
      spans: { base64: 4 * Math.floor((this.shortest - 2) / 3), hex: 2 * this.shortest },
      shortestWrappedLine: SHORTEST_WRAPPED_LINE,
    };
  }

  decode(data: Buffer): Decoded[] {
    const found: Decoded[] = [];
    let done = 0;
    const { runs, escapes } = prefilter().encodedIn(data, this.wanted);
    for (const start of runs) {
      const isWithinRun = start < done || (start > 0 && digit(BASE64, data, start - 1) >= 0);
      if (!isWithinRun) done = this.decodeRun(data, start, endOfDigits(data, start), found);
    }
    if (escapes.length > 0) this.decodePercent(data, escapes, found);
    return found;
  }

  /** Decodes a run of digits, and what goes on from it where it is wrapped. Returns the end of all that. */
  private decodeRun(data: Buffer, start: number, firstEnd: number, found: Decoded[]): number {
    let end = firstEnd;
    let wrapped = false;
    for (let lineStart = start; end - lineStart >= SHORTEST_WRAPPED_LINE; ) {
      const isBreak = isCrlf(data, end) || isEscapedNewline(data, end);
      let next = end + (data[end] === 10 ? 1 : 2 * Number(isBreak));
      while (next > end && next - end < 40 && data[next] === 32) next++;
      if (next === end || digit(BASE64, data, next) < 0) break;
      wrapped = true;
      lineStart = next;
      end = endOfDigits(data, next);
    }
    const run = wrapped ? Buffer.from(data.toString('latin1', start, end).replace(/\\n|[\r\n ]/g, ''), 'latin1') : data;
    const from = wrapped ? 0 : start;
    const to = wrapped ? run.length : end;
    const keep = (encoding: Decoded['encoding'], text: Buffer): void => {
      found.push({ encoding, start, end, text });
    };
    for (let phase = 0; phase < 4; phase++) this.decodeGroups('base64', run, from + phase, to, keep);
    for (let phase = 0; phase < 2; phase++) this.decodeGroups('hex', run, from + phase, to, keep);
    if (run[from] === 72 && run.toString('latin1', from, from + 4) === 'H4sI') {
      const mayGoOn = end >= data.length - 2;
      found.push({ encoding: 'base64', start, end, ...inlineGzip(run.toString('latin1', from, to), mayGoOn) });
    }
    return end;
  }

  /** A group is the fewest digits that give whole bytes: four of base64, two of hex. */
  private decodeGroups(
    encoding: 'base64' | 'hex',
    run: Buffer,
    from: number,
    to: number,
    keep: (encoding: Decoded['encoding'], text: Buffer) => void,
  ): void {
    const isHex = encoding === 'hex';
    const width = isHex ? 2 : 4;
    const stride = this.wanted.spans[encoding];
    for (let at = from + stride - width; at + width <= to; at += stride) {
      if (!this.isReadable(isHex, run, at)) continue;
      let first = at;
      while (first - width >= from && this.isReadable(isHex, run, first - width)) first -= width;
      while (at + width <= to && this.isReadable(isHex, run, at)) at += width;
      if (at - first < stride) continue;
      // A base64 stretch may begin and end inside the groups beside it.
      const margin = isHex ? 0 : 4;
      const begin = first - margin >= from ? first - margin : first;
      const text = Buffer.from(run.toString('latin1', begin, Math.min(to, at + margin)), encoding);
      if (text.length >= this.shortest) keep(encoding, text);
    }
  }

  private isReadable(isHex: boolean, run: Buffer, at: number): boolean {
    const { readable } = this;
    if (isHex) {
      const byte = (digit(HEX, run, at) << 4) | digit(HEX, run, at + 1);
      return byte >= 0 && readable[byte] === 1;
    }
    // With no branch, since each would go either way at random.
    const bits =
      (digit(BASE64, run, at) << 18) |
      (digit(BASE64, run, at + 1) << 12) |
      (digit(BASE64, run, at + 2) << 6) |
      digit(BASE64, run, at + 3);
    return (
      ((readable[bits >> 16] as number) &
        (readable[(bits >> 8) & 255] as number) &
        (readable[bits & 255] as number)) ===
      1
    );
  }

  private decodePercent(data: Buffer, escapes: number[], found: Decoded[]): void {
    const inWord = (at: number): boolean => (data[at] ?? 0) > 32 && this.readable[data[at] ?? 0] === 1;
    let done = 0;
    for (let at of escapes) {
      if (at < done) continue;
      let start = at;
      while (start > done && at - start < LONGEST_URL && inWord(start - 1)) start--;
      for (done = at; inWord(done) && done - at < LONGEST_URL; done++) if (data[done] === 37) at = done;
      if (done - start < this.shortest) continue;
      const word = data.toString('latin1', start, done);
      // Forms write a space as `+`, and paths do not.
      for (const form of new Set([word, word.replaceAll('+', ' ')])) {
        found.push({ encoding: 'percent', start, end: done, text: Buffer.from(percentDecoded(form), 'latin1') });
      }
    }
  }
}

import { lazily } from '../../util/shared.js';
import { Kernel } from '../kernel.js';

interface Exports extends Record<'BASE64' | 'HEX' | 'READABLE', { value: number }> {
  addWindow(window: number): void;
  findWindows(length: number): number;
  findEscapes(length: number): number;
  findEncoded(length: number, shortest: number, base64Span: number, hexSpan: number, wrapped: number): number;
}

/** What makes a run of digits worth decoding. The lengths are in digits. */
export interface EncodedText {
  /** By byte: its value as a digit, or -1. */
  base64: Int8Array;
  hex: Int8Array;
  /** By byte: 1 if text may have it. */
  readable: Uint8Array;
  /** From 9 to 32. */
  shortestRun: number;
  /** Any text that is long enough has so many digits of whole readable groups in a row. */
  spans: Record<'base64' | 'hex', number>;
  shortestWrappedLine: number;
}

/** Finds the few places in some bytes that are worth a closer look. It may name too many, and never too few. */
class Prefilter {
  private readonly kernel = new Kernel<Exports>('scan/secrets/prefilter');
  private loaded?: EncodedText;

  /** A window is four bytes, of which the first three are ASCII above the space. */
  addWindow(window: Buffer): void {
    this.kernel.exports.addWindow(window.readInt32LE());
  }

  /** Where a window may start, in any letter case, in rising order. */
  windowsIn(data: Buffer): number[] {
    const starts: number[] = [];
    this.kernel.forEachBlock(data, (start, length) =>
      this.take(this.kernel.exports.findWindows(length), start, starts),
    );
    return starts;
  }

  /**
   * In rising order: where a run of digits starts that may hide text, with some places within such a run, and where an
   * escape such as `%2F` stands.
   */
  encodedIn(data: Buffer, wanted: EncodedText): Record<'runs' | 'escapes', number[]> {
    const { exports, memory } = this.kernel;
    if (this.loaded !== wanted) {
      memory.set(wanted.base64, exports.BASE64.value);
      memory.set(wanted.hex, exports.HEX.value);
      memory.set(wanted.readable, exports.READABLE.value);
      this.loaded = wanted;
    }
    const { shortestRun, spans, shortestWrappedLine } = wanted;
    const runs: number[] = [];
    const escapes: number[] = [];
    this.kernel.forEachBlock(data, (start, length) => {
      this.take(exports.findEncoded(length, shortestRun, spans.base64, spans.hex, shortestWrappedLine), start, runs);
      this.take(exports.findEscapes(length), start, escapes);
    });
    return { runs, escapes };
  }

  /** Adds the positions that the last call has listed in the block at `start`. */
  private take(count: number, start: number, positions: number[]): void {
    const { found } = this.kernel;
    for (let at = 0; at < count; at++) positions.push(start + (found[at] as number));
  }
}

/** A thread has one. */
export const prefilter = lazily(() => new Prefilter());

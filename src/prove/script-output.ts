import { randomBytes } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';
import { LIMITS } from '../util/limits.js';

const KEPT = LIMITS.proofOutputKept;

/** The end of a script's output. The line `MARKER:STATUS` closes it, since a server that it started may write on. */
export class ScriptOutput {
  readonly marker = randomBytes(12).toString('hex');
  /** Set once the closing line has come. */
  status?: number;
  /** It grows as needed, since V8 collects garbage for each large buffer. */
  private memory = Buffer.alloc(0);
  private length = 0;
  private dropped = 0;

  push(data: Buffer): void {
    if (this.status !== undefined) return;
    if (this.length + data.length > 2 * KEPT) {
      this.memory.copyWithin(0, this.length - KEPT, this.length);
      this.dropped += this.length - KEPT;
      this.length = KEPT;
    }
    const needed = this.length + data.length;
    if (needed > this.memory.length) this.memory = Buffer.concat([this.memory], Math.min(2 * needed, 2 * KEPT));
    // The closing line may have begun in an earlier piece.
    const from = Math.max(0, this.length - `${this.marker}:255`.length);
    this.length += data.copy(this.memory, this.length);
    const recent = this.memory.subarray(from, this.length);
    const at = recent.indexOf(`${this.marker}:`);
    const end = at < 0 ? -1 : recent.indexOf('\n', at);
    if (end < 0) return;
    this.status = Number(recent.toString('latin1', at + this.marker.length + 1, end));
    this.length = from + at;
  }

  get isCut(): boolean {
    return this.dropped + this.length > KEPT;
  }

  /** Where it is cut, it begins at the end of a line, so that no part of a secret is left unmasked. */
  get text(): string {
    const text = this.memory.toString('utf8', Math.max(0, this.length - KEPT), this.length);
    return stripVTControlCharacters(this.isCut ? text.replace(/^.*/, '') : text);
  }
}

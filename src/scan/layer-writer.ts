import { writeFileSync } from 'node:fs';
import { LimitError } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { sizeText } from '../util/text.js';
import { inTemporaryFolder } from './spool.js';

/** Writes a layer to a temporary file. Small chunks are joined, since each write has a cost of its own. */
export class LayerWriter {
  private readonly pending = Buffer.allocUnsafe(512 * 1024);
  private size = 0;

  constructor(private readonly fd: number) {}

  write(chunk: Uint8Array): void {
    const { pending } = this;
    if (this.size + chunk.length > LIMITS.layerBytes)
      throw new LimitError(`larger than the limit of ${sizeText(LIMITS.layerBytes)}`);
    for (let at = 0; at < chunk.length; ) {
      const used = this.size % pending.length;
      const part = chunk.subarray(at, at + pending.length - used);
      pending.set(part, used);
      at += part.length;
      this.size += part.length;
      if (used + part.length === pending.length) this.flush(pending.length);
    }
  }

  /** Returns the layer's size. */
  end(): number {
    this.flush(this.size % this.pending.length);
    return this.size;
  }

  private flush(length: number): void {
    inTemporaryFolder(() => writeFileSync(this.fd, this.pending.subarray(0, length)));
  }
}

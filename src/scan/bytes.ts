import { readSync } from 'node:fs';

/** Plain data, so that it can be sent to a worker thread, which shares the process's descriptors. */
export type BytesRef = { memory: Uint8Array } | { fd: number; offset: number; size: number };

const ZEROS = Buffer.alloc(16 * 1024);

/** Random access to bytes in memory or in a part of an open file. */
export class Bytes {
  readonly size: number;

  constructor(readonly ref: BytesRef) {
    this.size = 'memory' in ref ? ref.memory.length : ref.size;
  }

  static of(memory: Uint8Array): Bytes {
    return new Bytes({ memory });
  }

  /** Cut to fit, like `subarray`. */
  slice(offset: number, length = this.size): Bytes {
    const start = Math.min(Math.max(offset, 0), this.size);
    const size = Math.max(0, Math.min(length, this.size - start));
    const { ref } = this;
    if ('memory' in ref) return Bytes.of(ref.memory.subarray(start, start + size));
    return new Bytes({ fd: ref.fd, offset: ref.offset + start, size });
  }

  read(offset = 0, length = this.size): Buffer {
    const { ref } = this.slice(offset, length);
    if ('memory' in ref) return Buffer.from(ref.memory.buffer, ref.memory.byteOffset, ref.memory.length);
    const buffer = Buffer.allocUnsafe(ref.size);
    for (let done = 0; done < ref.size; ) {
      const count = readSync(ref.fd, buffer, done, ref.size - done, ref.offset + done);
      if (count === 0) throw new Error('the file shrank while it was read');
      done += count;
    }
    return buffer;
  }

  withoutLeadingZeros(): Bytes {
    for (let at = 0; at < this.size; at += ZEROS.length) {
      const chunk = this.read(at, ZEROS.length);
      if (!chunk.equals(ZEROS.subarray(0, chunk.length))) return this.slice(at + chunk.findIndex((byte) => byte !== 0));
    }
    return this.slice(this.size);
  }

  *chunks(chunkSize = 1024 * 1024): Generator<Buffer> {
    for (let at = 0; at < this.size; at += chunkSize) yield this.read(at, chunkSize);
  }
}

import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, unlinkSync, writeFileSync, writevSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LimitError } from '../model/errors.js';
import { sizeText } from '../model/text.js';
import { Bytes } from './bytes.js';

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Owns open files. Its temporary ones have no name on disk, so they vanish even if the process is killed. */
export class Spool {
  private descriptors: number[] = [];
  private closed = false;

  constructor(private memoryLeft = 4 * 1024 * 1024) {}

  open(path: string): Bytes {
    const fd = this.own(path, 'r');
    return new Bytes({ fd, offset: 0, size: fstatSync(fd).size });
  }

  temporaryFile(): number {
    const path = join(tmpdir(), `audit-cleanroom-${randomUUID()}`);
    const fd = this.own(path, 'wx+');
    unlinkSync(path);
    return fd;
  }

  /** Keeps what arrived before a failure or the limit, and says which it was. */
  async collectPartly(chunks: Chunks, limit: number): Promise<{ bytes: Bytes; error?: unknown }> {
    let pending: Uint8Array[] = [];
    let size = 0;
    let written = 0;
    let fd: number | undefined;
    let error: unknown;
    const flush = (): void => {
      if (this.closed) throw new Error('the spool is closed');
      fd ??= this.temporaryFile();
      const done = writevSync(fd, pending);
      if (done < size - written) writeFileSync(fd, Buffer.concat(pending).subarray(done));
      pending = [];
      written = size;
    };
    try {
      for await (const chunk of chunks) {
        pending.push(chunk);
        size += chunk.length;
        if (size > limit) throw new LimitError(`larger than the limit of ${sizeText(limit)}`);
        if (size - written > (fd === undefined ? this.memoryLeft : 1024 * 1024)) flush();
      }
      if (fd !== undefined && pending.length > 0) flush();
    } catch (caught) {
      error = caught;
    }
    if (fd !== undefined) return { bytes: new Bytes({ fd, offset: 0, size: written }), error };
    this.memoryLeft -= size;
    return { bytes: Bytes.of(Buffer.concat(pending)), error };
  }

  async collect(chunks: Chunks, limit: number): Promise<Bytes> {
    const { bytes, error } = await this.collectPartly(chunks, limit);
    if (error) throw error;
    return bytes;
  }

  close(): void {
    this.closed = true;
    for (const fd of this.descriptors.splice(0)) closeSync(fd);
  }

  private own(path: string, flags: string): number {
    if (this.closed) throw new Error('the spool is closed');
    const fd = openSync(path, flags, 0o600);
    this.descriptors.push(fd);
    return fd;
  }
}

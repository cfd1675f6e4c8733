import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, unlinkSync, writeFileSync, writevSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LimitError } from '../util/errors.js';
import { sizeText } from '../util/text.js';
import { Bytes } from './bytes.js';
import { Inflow } from './inflow.js';

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Runs a step that writes a temporary file. Its error keeps its `syscall`, which marks a fault of this machine. */
export function inTemporaryFolder<T>(step: () => T): T {
  try {
    return step();
  } catch (error) {
    const { syscall, code = '' } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const problem = ['ENOSPC', 'EDQUOT'].includes(code) ? 'is full' : `cannot be written (${code})`;
    const message = `the temporary folder ${tmpdir()} ${problem}. Set TMPDIR to another, or lower --spool-size`;
    throw Object.assign(new Error(message), { syscall, code });
  }
}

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
    const fd = inTemporaryFolder(() => this.own(path, 'wx+'));
    unlinkSync(path);
    return fd;
  }

  /** Takes the chunks in as they come. What arrived before a failure or the limit is kept. */
  receive(chunks: Chunks, limit: number): Inflow {
    const inflow = new Inflow();
    void this.fill(inflow, chunks, limit);
    return inflow;
  }

  collect(chunks: Chunks, limit: number): Promise<Bytes> {
    return this.receive(chunks, limit).whole();
  }

  /** Of all its files together. */
  size(): number {
    return this.descriptors.reduce((sum, fd) => sum + fstatSync(fd).size, 0);
  }

  /** From now on this one owns the other's files. */
  takeOver(other: Spool): void {
    if (this.closed) throw new Error('the spool is closed');
    this.descriptors.push(...other.descriptors.splice(0));
  }

  close(): void {
    this.closed = true;
    for (const fd of this.descriptors.splice(0)) closeSync(fd);
  }

  private async fill(inflow: Inflow, chunks: Chunks, limit: number): Promise<void> {
    let pending: Uint8Array[] = [];
    let size = 0;
    let fd: number | undefined;
    let error: unknown;
    const flush = (): void => {
      if (this.closed) throw new Error('the spool is closed');
      fd ??= this.temporaryFile();
      const file = fd;
      inTemporaryFolder(() => {
        const done = writevSync(file, pending);
        if (done < size - inflow.bytes.size) writeFileSync(file, Buffer.concat(pending).subarray(done));
      });
      pending = [];
      inflow.grow(new Bytes({ fd, offset: 0, size }));
    };
    try {
      for await (const chunk of chunks) {
        pending.push(chunk);
        size += chunk.length;
        if (size > limit) throw new LimitError(`larger than the limit of ${sizeText(limit)}`);
        if (size - inflow.bytes.size > (fd === undefined ? this.memoryLeft : 1024 * 1024)) flush();
      }
    } catch (caught) {
      error = caught;
    }
    try {
      // After a failed write the file's end is unknown, so nothing more is added to it.
      if (fd !== undefined && pending.length > 0 && !(error as NodeJS.ErrnoException | undefined)?.syscall) flush();
    } catch (caught) {
      error = caught;
    }
    if (fd === undefined) this.memoryLeft -= size;
    inflow.end(fd === undefined ? Bytes.of(Buffer.concat(pending)) : inflow.bytes, error);
  }

  private own(path: string, flags: string): number {
    if (this.closed) throw new Error('the spool is closed');
    const fd = openSync(path, flags, 0o600);
    this.descriptors.push(fd);
    return fd;
  }
}

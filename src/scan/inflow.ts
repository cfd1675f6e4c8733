import { Bytes } from './bytes.js';

const CHUNK = 1024 * 1024;

/** Bytes that may still be arriving. Any number of readers can follow them. */
export class Inflow {
  /** What has arrived so far. */
  bytes = Bytes.of(Buffer.alloc(0));
  hasEnded = false;
  /** Why it ended early. */
  error?: unknown;
  /** Its SHA-256 digest, where whoever made it knows that. */
  digest?: string;
  private waiting: (() => void)[] = [];

  static of(bytes: Bytes, digest?: string): Inflow {
    const inflow = new Inflow();
    inflow.digest = digest;
    inflow.end(bytes);
    return inflow;
  }

  grow(bytes: Bytes): void {
    this.bytes = bytes;
    for (const wake of this.waiting.splice(0)) wake();
  }

  end(bytes: Bytes, error?: unknown): void {
    this.hasEnded = true;
    this.error = error;
    this.grow(bytes);
  }

  /** Waits until so many bytes are there, or no more will come. Never rejects. */
  async reach(size = Infinity): Promise<Bytes> {
    while (!this.hasEnded && this.bytes.size < size) await new Promise<void>((wake) => this.waiting.push(wake));
    return this.bytes;
  }

  /** Rejects if it ends early. */
  async whole(): Promise<Bytes> {
    await this.reach();
    if (this.error) throw this.error;
    return this.bytes;
  }

  /** Throws after the last chunk if it ends early. With `memory`, a chunk lasts only until the next is asked for. */
  async *chunks(memory?: Buffer): AsyncGenerator<Buffer> {
    for (let at = 0; (await this.reach(at + 1)).size > at; ) {
      const chunk = memory ? this.bytes.readInto(memory, at) : this.bytes.read(at, CHUNK);
      at += chunk.length;
      yield chunk;
    }
    await this.whole();
  }

  slice(offset: number, size: number): Inflow {
    const part = new Inflow();
    const follow = async (): Promise<void> => {
      while (!this.hasEnded && this.bytes.size < offset + size) {
        part.grow(this.bytes.slice(offset, size));
        await this.reach(this.bytes.size + 1);
      }
      part.end(this.bytes.slice(offset, size), this.bytes.size < offset + size ? this.error : undefined);
    };
    void follow();
    return part;
  }
}

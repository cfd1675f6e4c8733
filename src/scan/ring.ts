/**
 * Hands out the same memory over and over. V8 lets 64 MB of dead buffers pile up on each thread, and a pack's deltas
 * give gigabytes of them.
 */
export class Ring {
  /** How many bytes have been handed out or passed over so far. */
  position = 0;
  private readonly memory: Buffer;

  constructor(private readonly size: number) {
    this.memory = Buffer.allocUnsafe(size);
  }

  /** What is too large for it gets memory of its own. */
  take(length: number): Buffer {
    if (length > this.size / 4) return Buffer.allocUnsafe(length);
    const left = this.size - (this.position % this.size);
    if (length > left) this.position += left;
    const start = this.position % this.size;
    this.position += length;
    return this.memory.subarray(start, start + length);
  }

  /** Whether all that was taken since that position will still be unchanged after the next `take`. */
  keepsSince(position: number): boolean {
    return this.position - position <= this.size / 2;
  }
}

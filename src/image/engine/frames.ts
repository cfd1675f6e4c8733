export interface Frame {
  stream: 'stdout' | 'stderr';
  data: Buffer;
}

const HEADER = 8;

/** Splits the engine's multiplexed output, a batch for each chunk. A stream that ends inside a frame is an error. */
export async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame[]> {
  let pending: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    pending = pending.length > 0 ? Buffer.concat([pending, chunk]) : chunk;
    const frames: Frame[] = [];
    while (pending.length >= HEADER) {
      const kind = pending.readUInt32LE(0);
      const end = HEADER + pending.readUInt32BE(4);
      if (kind > 2) throw new Error("the engine reported an error in the container's output");
      if (pending.length < end) break;
      frames.push({ stream: kind === 2 ? 'stderr' : 'stdout', data: pending.subarray(HEADER, end) });
      pending = pending.subarray(end);
    }
    yield frames;
  }
  if (pending.length > 0) throw new Error("the container's output was cut off");
}

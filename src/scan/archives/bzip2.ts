import type { Bytes } from '../bytes.js';

const CHUNK = 256 * 1024;

class ByteReader {
  position = 0;
  private chunk: Buffer = Buffer.alloc(0);

  constructor(private readonly bytes: Bytes) {}

  readByte(): number {
    if (this.position % CHUNK === 0) this.chunk = this.bytes.read(this.position, CHUNK);
    const byte = this.chunk[this.position++ % CHUNK];
    if (byte === undefined) throw new Error('it is cut short');
    return byte;
  }

  read(buffer: Uint8Array, offset: number, length: number): number {
    for (let at = 0; at < length; at++) buffer[offset + at] = this.readByte();
    return length;
  }
}

class ByteCollector {
  private full: Buffer[] = [];
  private chunk = Buffer.allocUnsafe(CHUNK);
  private used = 0;

  writeByte(byte: number): void {
    if (this.used === CHUNK) this.closeChunk();
    this.chunk[this.used++] = byte;
  }

  take(): Buffer[] {
    this.closeChunk();
    return this.full.splice(0);
  }

  private closeChunk(): void {
    this.full.push(this.chunk.subarray(0, this.used));
    this.chunk = Buffer.allocUnsafe(CHUNK);
    this.used = 0;
  }
}

/** One stream, block by block, so that a limit can stop it. */
export async function* throughBzip2(bytes: Bytes): AsyncGenerator<Uint8Array, number> {
  const { default: Bunzip } = await import('seek-bzip');
  const input = new ByteReader(bytes);
  const output = new ByteCollector();
  const decoder = new Bunzip(input, output);
  while (decoder._init_block()) {
    decoder._read_bunzip();
    yield* output.take();
  }
  if (decoder.reader.read(32) >>> 0 !== decoder.streamCRC) throw new Error('its checksum differs');
  return input.position;
}

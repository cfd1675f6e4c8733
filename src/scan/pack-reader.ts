import { type Inflate, inflateSync } from 'node:zlib';
import { LimitError } from '../util/errors.js';
import { LIMITS } from '../util/limits.js';
import { RecentMap } from '../util/recent.js';
import type { Bytes } from './bytes.js';
import { applyDelta, deltaHeader } from './git-delta.js';
import type { Ring } from './ring.js';

// https://git-scm.com/docs/gitformat-pack

export type ObjectType = 'commit' | 'tree' | 'blob' | 'tag';

export interface GitObject {
  type: ObjectType;
  data: Buffer;
}

const TYPES: (ObjectType | undefined)[] = [undefined, 'commit', 'tree', 'blob', 'tag'];
const OFFSET_DELTA = 6;
const ID_DELTA = 7;
const LONGEST_CHAIN = 10_000;
/** Most objects take a few hundred bytes and are read in the pack's order, so one read serves many. */
const READ_AHEAD = 16 * 1024;
const NOTHING_HELD: { start: number; bytes: Buffer } = { start: 0, bytes: Buffer.alloc(0) };

interface Header {
  type?: ObjectType;
  /** Of the object, or of the delta. */
  size: number;
  dataAt: number;
  /** For a delta: an offset in this pack, or an id. */
  base?: number | string;
}

function checkedSize(size: number): number {
  if (!(size <= LIMITS.gitObjectBytes)) throw new LimitError('a git object is larger than the limit');
  return size;
}

interface ReaderOptions {
  idBytes: number;
  cacheBytes: number;
  /** Without it, a delta that names its base by id cannot be read. */
  offsetOf?(id: string): number | undefined;
  /** With it, an object's data lasts only until the next is read. */
  ring?: Ring;
}

/** Reads the objects of a git pack by their offsets. */
export class PackReader {
  private readonly cache: RecentMap<number, { object: GitObject; ringPosition?: number }>;
  private readonly memory = Buffer.allocUnsafe(READ_AHEAD);
  private held = NOTHING_HELD;

  constructor(
    private readonly bytes: Bytes,
    private readonly options: ReaderOptions,
  ) {
    this.cache = new RecentMap(options.cacheBytes, ({ object }) => object.data.length + 200);
  }

  /** For a reader that is kept while it is not in use. */
  trimCache(): void {
    this.cache.trim();
  }

  baseOffset({ base }: Header): number {
    const offset = typeof base === 'string' ? this.options.offsetOf?.(base) : base;
    if (offset === undefined || offset < 12) throw new Error('a delta has its base outside the pack');
    return offset;
  }

  headerAt(offset: number): Header {
    const { idBytes } = this.options;
    const bytes = this.read(offset, 64);
    let at = 0;
    let byte = bytes.readUInt8(at++);
    const kind = (byte >> 4) & 7;
    let size = byte & 15;
    for (let shift = 4; byte & 0x80; shift += 7) {
      byte = bytes.readUInt8(at++);
      size += (byte & 0x7f) * 2 ** shift;
    }
    if (kind === ID_DELTA)
      return { size, dataAt: offset + at + idBytes, base: bytes.toString('hex', at, at + idBytes) };
    if (kind !== OFFSET_DELTA) {
      if (!TYPES[kind]) throw new Error('a pack is damaged');
      return { type: TYPES[kind], size, dataAt: offset + at };
    }
    let distance = -1;
    do {
      byte = bytes.readUInt8(at++);
      distance = (distance + 1) * 128 + (byte & 0x7f);
    } while (byte & 0x80);
    return { size, dataAt: offset + at, base: offset - distance };
  }

  inflate({ dataAt, size }: Header): { data: Buffer; end: number } {
    // Deflate makes nothing much larger than it was.
    const input = this.read(dataAt, checkedSize(size) + Math.ceil(size / 8) + 128);
    const options = { info: true, chunkSize: Math.max(size + 1, 64), maxOutputLength: size + 1 };
    const { buffer, engine } = inflateSync(input, options) as unknown as { buffer: Buffer; engine: Inflate };
    return { data: buffer, end: dataAt + engine.bytesWritten };
  }

  readAt(start: number): GitObject {
    const chain: [number, Header][] = [];
    let offset = start;
    let object = this.remembered(offset);
    while (!object) {
      const header = this.headerAt(offset);
      if (header.type) object = this.remember(offset, { type: header.type, data: this.inflate(header).data });
      else {
        chain.push([offset, header]);
        if (chain.length > LONGEST_CHAIN) throw new Error('the deltas of a pack run in a circle');
        offset = this.baseOffset(header);
        object = this.remembered(offset);
      }
    }
    return chain.reduceRight((base, [at, header]) => this.rebuild(at, base, this.inflate(header).data), object);
  }

  private rebuild(offset: number, base: GitObject, delta: Buffer): GitObject {
    const { ring } = this.options;
    const ringPosition = ring?.position;
    checkedSize(deltaHeader(delta).size);
    return this.remember(offset, { type: base.type, data: applyDelta(base.data, delta, ring) }, ringPosition);
  }

  /** The result lasts until the next read. */
  private read(offset: number, length: number): Buffer {
    if (length > READ_AHEAD) return this.bytes.read(offset, length);
    if (offset < this.held.start || offset + length > this.held.start + this.held.bytes.length) {
      // A read that fails may have overwritten what was held.
      this.held = NOTHING_HELD;
      this.held = { start: offset, bytes: this.bytes.readInto(this.memory, offset) };
    }
    const { start, bytes } = this.held;
    return bytes.subarray(offset - start, offset - start + length);
  }

  private remember(offset: number, object: GitObject, ringPosition?: number): GitObject {
    this.cache.set(offset, { object, ringPosition });
    return object;
  }

  private remembered(offset: number): GitObject | undefined {
    const { object, ringPosition } = this.cache.get(offset) ?? {};
    return ringPosition === undefined || this.options.ring?.keepsSince(ringPosition) ? object : undefined;
  }
}

import { type Inflate, inflateSync } from 'node:zlib';
import { LimitError } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { RecentMap } from '../model/recent.js';
import type { Bytes } from './bytes.js';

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

/** A delta opens with the sizes of its base and of its result. */
function deltaHeader(delta: Buffer): { size: number; start: number } {
  let at = 0;
  while (delta.readUInt8(at++) & 0x80);
  let size = 0;
  for (let shift = 0, more = 1; more; shift += 7) {
    more = delta.readUInt8(at) & 0x80;
    size += (delta.readUInt8(at++) & 0x7f) * 2 ** shift;
  }
  return { size: checkedSize(size), start: at };
}

function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const { size, start } = deltaHeader(delta);
  const result = Buffer.allocUnsafe(size);
  let done = 0;
  for (let at = start; at < delta.length; ) {
    const command = delta.readUInt8(at++);
    if (command < 0x80) {
      done += delta.copy(result, done, at, at + command);
      at += command;
      continue;
    }
    let [offset, length] = [0, 0];
    for (let bit = 0; bit < 4; bit++) if (command & (1 << bit)) offset += delta.readUInt8(at++) * 256 ** bit;
    for (let bit = 0; bit < 3; bit++) if (command & (16 << bit)) length += delta.readUInt8(at++) * 256 ** bit;
    done += base.copy(result, done, offset, offset + (length || 0x10000));
  }
  if (done !== size) throw new Error('a git delta is damaged');
  return result;
}

/** Reads the objects of a git pack by their offsets. */
export class PackReader {
  private readonly cache: RecentMap<number, GitObject>;

  /** Without `offsetOf`, a delta that names its base by id cannot be read. */
  constructor(
    private readonly bytes: Bytes,
    private readonly idBytes: number,
    cacheBytes: number,
    private readonly offsetOf: (id: string) => number | undefined = () => undefined,
  ) {
    this.cache = new RecentMap(cacheBytes, ({ data }) => data.length + 200);
  }

  sizeAt(offset: number): number {
    const header = this.headerAt(offset);
    return header.type ? header.size : deltaHeader(this.inflate(header).data).size;
  }

  baseOffset({ base }: Header): number {
    const offset = typeof base === 'string' ? this.offsetOf(base) : base;
    if (offset === undefined || offset < 12) throw new Error('a delta has its base outside the pack');
    return offset;
  }

  headerAt(offset: number): Header {
    const bytes = this.bytes.read(offset, 64);
    let at = 0;
    let byte = bytes.readUInt8(at++);
    const kind = (byte >> 4) & 7;
    let size = byte & 15;
    for (let shift = 4; byte & 0x80; shift += 7) {
      byte = bytes.readUInt8(at++);
      size += (byte & 0x7f) * 2 ** shift;
    }
    if (kind === ID_DELTA)
      return { size, dataAt: offset + at + this.idBytes, base: bytes.toString('hex', at, at + this.idBytes) };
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
    const input = this.bytes.read(dataAt, checkedSize(size) + Math.ceil(size / 8) + 128);
    const options = { info: true, chunkSize: Math.max(size + 1, 64), maxOutputLength: size + 1 };
    const { buffer, engine } = inflateSync(input, options) as unknown as { buffer: Buffer; engine: Inflate };
    return { data: buffer, end: dataAt + engine.bytesWritten };
  }

  readAt(start: number): GitObject {
    const chain: [number, Header][] = [];
    let offset = start;
    let object = this.cache.get(offset);
    while (!object) {
      const header = this.headerAt(offset);
      if (header.type) object = this.remember(offset, { type: header.type, data: this.inflate(header).data });
      else {
        chain.push([offset, header]);
        if (chain.length > LONGEST_CHAIN) throw new Error('the deltas of a pack run in a circle');
        offset = this.baseOffset(header);
        object = this.cache.get(offset);
      }
    }
    return chain.reduceRight(
      (base, [at, header]) =>
        this.remember(at, { type: base.type, data: applyDelta(base.data, this.inflate(header).data) }),
      object,
    );
  }

  private remember(offset: number, object: GitObject): GitObject {
    this.cache.set(offset, object);
    return object;
  }
}

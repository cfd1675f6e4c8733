import { createHash, randomUUID } from 'node:crypto';
import type { Bytes } from '../../../scan/bytes.js';
import type { PackRef } from '../../../scan/pack-jobs.js';
import { type GitObject, type ObjectType, PackReader } from '../../../scan/pack-reader.js';
import { firstNotBelow } from '../../../util/bisect.js';
import type { Pace } from '../../../util/time.js';
import { PackIndex } from './pack-index.js';

const CACHE_BYTES = 16 * 1024 * 1024;

/** The objects in the order of the file. Their types are filled in as they are read. */
interface Listing {
  /** Each one's position in the index. */
  order: Uint32Array;
  offsets: Float64Array;
  types: ObjectType[];
}

interface PackedObject {
  type: ObjectType;
  offset: number;
  id(): string;
  read(): Buffer;
  /** As the pack has it. For a delta, `size` is that of the delta. */
  stored(): { baseOffset?: number; size: number; deflated: Bytes };
}

function listingOf({ offsets }: PackIndex): Listing {
  const order = Uint32Array.from(offsets.keys()).sort((a, b) => (offsets[a] as number) - (offsets[b] as number));
  const sorted = Float64Array.from(order, (position) => offsets[position] as number);
  return { order, offsets: sorted, types: [] };
}

/** One pack file, read where it lies. */
export class Pack {
  private index = PackIndex.of(new Map(), 20);
  /** While a pack without an index is walked. */
  private readonly walked = new Map<string, number>();
  /** The objects of a pack without an index that could not be put together. */
  unresolved = 0;
  /** For the worker threads. */
  readonly ref: PackRef;
  private readonly reader: PackReader;
  private listing?: Listing;

  private constructor(
    readonly bytes: Bytes,
    readonly idBytes: number,
  ) {
    this.ref = { key: randomUUID(), source: bytes.ref, idBytes };
    this.reader = new PackReader(bytes, { idBytes, cacheBytes: CACHE_BYTES, offsetOf: (id) => this.offsetOf(id) });
  }

  static async open(bytes: Bytes, indexFile: Bytes | undefined, idBytes: number, pace: Pace): Promise<Pack> {
    const header = bytes.read(0, 12);
    if (header.length < 12 || header.toString('latin1', 0, 4) !== 'PACK') throw new Error('a pack is damaged');
    const pack = new Pack(bytes, idBytes);
    const count = header.readUInt32BE(8);
    pack.index = (indexFile && PackIndex.parse(indexFile.read(), count, idBytes)) ?? (await pack.walk(count, pace));
    return pack;
  }

  get isSha256(): boolean {
    return this.idBytes === 32;
  }

  /** As the member of an archive may be. Each job of a thread then gets a copy of it. */
  get isInMemory(): boolean {
    return 'memory' in this.bytes.ref;
  }

  /** The whole id of an object that is here. */
  find(prefix: string): string | undefined {
    const position = this.index.find(prefix);
    return position < 0 ? undefined : this.index.idAt(position);
  }

  offsetOf(id: string): number | undefined {
    return this.walked.get(id) ?? this.index.offsets[this.index.find(id)];
  }

  read(id: string): GitObject | undefined {
    const offset = this.offsetOf(id);
    return offset === undefined ? undefined : this.reader.readAt(offset);
  }

  /** Every object, in the order of the file. Only headers are read, unless `read` is called. */
  *objects(): Generator<PackedObject> {
    this.listing ??= listingOf(this.index);
    const { order, offsets, types } = this.listing;
    for (let rank = 0; rank < offsets.length; rank++) {
      const offset = offsets[rank] as number;
      types[rank] ??= this.typeAt(rank, this.listing);
      yield {
        type: types[rank] as ObjectType,
        offset,
        id: () => this.index.idAt(order[rank] as number),
        read: () => this.reader.readAt(offset).data,
        stored: () => {
          const header = this.reader.headerAt(offset);
          const end = offsets[rank + 1] ?? this.bytes.size - this.idBytes;
          const baseOffset = header.type ? undefined : this.reader.baseOffset(header);
          return { baseOffset, size: header.size, deflated: this.bytes.slice(header.dataAt, end - header.dataAt) };
        },
      };
    }
  }

  private typeAt(rank: number, { offsets, types }: Listing): ObjectType {
    const offset = offsets[rank] as number;
    const header = this.reader.headerAt(offset);
    if (header.type) return header.type;
    const base = this.reader.baseOffset(header);
    return types[firstNotBelow(rank, (at) => (offsets[at] as number) < base)] ?? this.reader.readAt(offset).type;
  }

  /**
   * Does what `git index-pack` would. A delta against an object elsewhere, as a bundle may hold, counts as
   * `unresolved`.
   */
  private async walk(count: number, pace: Pace): Promise<PackIndex> {
    let waiting: number[] = [];
    for (let offset = 12; waiting.length < count; await pace()) {
      waiting.push(offset);
      offset = this.reader.inflate(this.reader.headerAt(offset)).end;
    }
    for (let before = Infinity; waiting.length < before; ) {
      const round = waiting;
      [before, waiting] = [round.length, []];
      for (const offset of round) {
        await pace();
        try {
          const { type, data } = this.reader.readAt(offset);
          const hash = createHash(this.idBytes === 20 ? 'sha1' : 'sha256');
          this.walked.set(hash.update(`${type} ${data.length}\0`).update(data).digest('hex'), offset);
        } catch {
          waiting.push(offset);
        }
      }
    }
    this.unresolved = waiting.length;
    return PackIndex.of(this.walked, this.idBytes);
  }
}

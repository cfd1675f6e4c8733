import { firstNotBelow } from '../../../util/bisect.js';

/** The objects of a pack, ordered by id. */
export class PackIndex {
  private constructor(
    private readonly ids: Buffer,
    readonly offsets: Float64Array,
    private readonly idBytes: number,
  ) {}

  /** Undefined for anything but a sound index of version 2 with this many objects: then the pack itself is walked. */
  static parse(file: Buffer, count: number, idBytes: number): PackIndex | undefined {
    const idsAt = 8 + 256 * 4;
    const offsetsAt = idsAt + count * (idBytes + 4);
    const largeAt = offsetsAt + count * 4;
    if (
      file.length < largeAt ||
      file.toString('hex', 0, 8) !== 'ff744f6300000002' ||
      file.readUInt32BE(idsAt - 4) !== count
    )
      return undefined;
    const offsets = Float64Array.from({ length: count }, (_, at) => {
      const offset = file.readUInt32BE(offsetsAt + at * 4);
      return offset < 2 ** 31 ? offset : Number(file.readBigUInt64BE(largeAt + (offset - 2 ** 31) * 8));
    });
    return new PackIndex(file.subarray(idsAt, idsAt + count * idBytes), offsets, idBytes);
  }

  static of(offsetsById: Map<string, number>, idBytes: number): PackIndex {
    const ids = [...offsetsById.keys()].sort();
    return new PackIndex(
      Buffer.from(ids.join(''), 'hex'),
      Float64Array.from(ids, (id) => offsetsById.get(id) ?? 0),
      idBytes,
    );
  }

  idAt(position: number): string {
    return this.ids.toString('hex', position * this.idBytes, (position + 1) * this.idBytes);
  }

  /** The position of the first id that starts so, or -1. */
  find(prefix: string): number {
    const head = Number.parseInt(prefix.slice(0, 8).padEnd(8, '0'), 16);
    const position = firstNotBelow(this.offsets.length, (at) => {
      const own = this.ids.readUInt32BE(at * this.idBytes);
      return own < head || (own === head && this.idAt(at) < prefix);
    });
    return this.idAt(position).startsWith(prefix) ? position : -1;
  }
}

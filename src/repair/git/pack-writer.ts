import { createHash } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';
import type { Pack } from '../../facts/git/format/pack.js';
import { Bytes } from '../../scan/bytes.js';
import type { Spool } from '../../scan/spool.js';
import { sortedBy } from '../../util/text.js';
import { type Data, dataOf } from '../edits.js';
import { collectData } from '../rewritten-layers.js';

// https://git-scm.com/docs/gitformat-pack

interface Written {
  id: string;
  offset: number;
  crc: number;
}

const KINDS = { commit: 1, tree: 2, blob: 3, tag: 4, offsetDelta: 6 };
const LARGE_OFFSET = 2 ** 31;

function words(numbers: number[]): Buffer {
  const bytes = Buffer.alloc(4 * numbers.length);
  for (const [at, number] of numbers.entries()) bytes.writeUInt32BE(number, 4 * at);
  return bytes;
}

function objectHeader(kind: number, size: number): Buffer {
  const bytes = [(kind << 4) | (size % 16)];
  for (let rest = Math.floor(size / 16); rest > 0; rest = Math.floor(rest / 128)) bytes.push(rest % 128);
  return Buffer.from(bytes.map((byte, at) => (at < bytes.length - 1 ? byte | 0x80 : byte)));
}

function distanceBytes(distance: number): Buffer {
  const bytes = [distance % 128];
  for (let rest = Math.floor(distance / 128); rest > 0; rest = Math.floor((rest - 1) / 128))
    bytes.unshift(0x80 | ((rest - 1) % 128));
  return Buffer.from(bytes);
}

/** Version 2, without its own checksum. */
function indexOf(objects: Written[], packChecksum: Buffer): Buffer {
  const sorted = sortedBy(objects, ({ id }) => id);
  const fanOut: number[] = Array(256).fill(0);
  for (const [at, { id }] of sorted.entries()) fanOut.fill(at + 1, Number.parseInt(id.slice(0, 2), 16));
  const large: number[] = [];
  const offsets = sorted.map(({ offset }) => (offset < LARGE_OFFSET ? offset : LARGE_OFFSET + large.push(offset) - 1));
  return Buffer.concat([
    words([0xff744f63, 2, ...fanOut]),
    Buffer.from(sorted.map(({ id }) => id).join(''), 'hex'),
    words(sorted.map(({ crc }) => crc)),
    words(offsets),
    words(large.flatMap((offset) => [Math.floor(offset / 2 ** 32), offset % 2 ** 32])),
    packChecksum,
  ]);
}

/**
 * A pack of some of another's objects, and its index. Their stored bytes are copied, but a delta is written out in full
 * where its base is not kept.
 */
export async function packOf(
  pack: Pack,
  kept: Set<string>,
  spool: Spool,
  signal: AbortSignal,
): Promise<{ pack: Data; index: Data }> {
  const algorithm = pack.isSha256 ? 'sha256' : 'sha1';
  const hash = createHash(algorithm);
  /** By their offsets in the old pack. */
  const written = new Map<number, Written>();
  function* pieces(): Generator<Buffer> {
    let count = 0;
    for (const { id } of pack.objects()) if (kept.has(id())) count++;
    yield Buffer.concat([Buffer.from('PACK'), words([2, count])]);
    let offset = 12;
    for (const object of pack.objects()) {
      if (!kept.has(object.id())) continue;
      const { baseOffset, size, deflated } = object.stored();
      const base = written.get(baseOffset ?? -1);
      const whole = baseOffset !== undefined && !base ? object.read() : undefined;
      const stored = Buffer.concat([
        objectHeader(base ? KINDS.offsetDelta : KINDS[object.type], whole?.length ?? size),
        ...(base ? [distanceBytes(offset - base.offset)] : []),
        whole ? deflateSync(whole) : deflated.read(),
      ]);
      written.set(object.offset, { id: object.id(), offset, crc: crc32(stored) });
      offset += stored.length;
      yield stored;
    }
  }
  let checksum = Buffer.alloc(0);
  function* withChecksum(): Generator<Bytes> {
    for (const piece of pieces()) {
      hash.update(piece);
      yield Bytes.of(piece);
    }
    checksum = hash.digest();
    yield Bytes.of(checksum);
  }
  const data = await collectData(withChecksum(), spool, signal);
  const index = indexOf([...written.values()], checksum);
  return { pack: data, index: dataOf(Buffer.concat([index, createHash(algorithm).update(index).digest()])) };
}

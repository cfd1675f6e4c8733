// https://git-scm.com/docs/gitformat-pack#_deltified_representation
import type { Ring } from './ring.js';

/** Most copies are of a few dozen bytes. Up to this length, a loop is faster than the view that a native copy needs. */
const LONGEST_LOOPED = 128;

const damaged = (): Error => new Error('a git delta is damaged');

/** A delta opens with the sizes of its base and of its result. Its commands follow from `start` on. */
export function deltaHeader(delta: Buffer): { size: number; start: number } {
  let at = 0;
  while (delta.readUInt8(at++) & 0x80);
  let size = 0;
  for (let shift = 0, more = 1; more; shift += 7) {
    more = delta.readUInt8(at) & 0x80;
    size += (delta.readUInt8(at++) & 0x7f) * 2 ** shift;
  }
  return { size, start: at };
}

function withView(bytes: Buffer): { bytes: Buffer; view: DataView } {
  return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
}

type Side = ReturnType<typeof withView>;

function copy(source: Side, from: number, target: Side, to: number, length: number): void {
  if (from + length > source.bytes.length || to + length > target.bytes.length) throw damaged();
  if (length < 4 || length > LONGEST_LOOPED) {
    source.bytes.copy(target.bytes, to, from, from + length);
    return;
  }
  const last = length - 4;
  for (let at = 0; at < last; at += 4) target.view.setInt32(to + at, source.view.getInt32(from + at, true), true);
  target.view.setInt32(to + last, source.view.getInt32(from + last, true), true);
}

/** The caller has checked the size that `deltaHeader` gives. */
export function applyDelta(base: Buffer, delta: Buffer, ring?: Ring): Buffer {
  const { size, start } = deltaHeader(delta);
  const [old, inserts, result] = [
    withView(base),
    withView(delta),
    withView(ring?.take(size) ?? Buffer.allocUnsafe(size)),
  ];
  let done = 0;
  let at = start;
  while (at < delta.length) {
    const command = delta[at++] as number;
    if (command < 0x80) {
      copy(inserts, at, result, done, command);
      at += command;
      done += command;
      continue;
    }
    let offset = 0;
    let length = 0;
    for (let bit = 0; bit < 4; bit++) if (command & (1 << bit)) offset |= (delta[at++] as number) << (8 * bit);
    for (let bit = 0; bit < 3; bit++) if (command & (16 << bit)) length |= (delta[at++] as number) << (8 * bit);
    length ||= 0x10000;
    copy(old, offset >>> 0, result, done, length);
    done += length;
  }
  if (done !== size || at !== delta.length) throw damaged();
  return result.bytes;
}

import { decodeName } from '../../util/paths.js';
import type { Bytes } from '../bytes.js';
import type { Entry, EntryType } from '../entry.js';
import type { Inflow } from '../inflow.js';

// A byte-exact reader for ustar, GNU and PAX (https://pubs.opengroup.org/onlinepubs/9699919799/utilities/pax.html).
// Libraries merge names that are not UTF-8, misread large PAX ids and accept input that was cut short.

export interface TarEntry extends Pick<Entry, 'type' | 'mode' | 'uid' | 'gid' | 'size' | 'offset' | 'mtime'> {
  name: string;
  link: string;
  /** Its PAX headers, where they hold more than names, numbers and times. */
  attributes?: string;
}

/** The name for the bytes that follow a tar's end, which `tar` passes over and `tail` does not. */
export const AFTER_THE_END = '(after the end of the tar)';

const BLOCK = 512;
const READ_AHEAD = 64 * BLOCK;
const ZERO = 0x30;
const LONGEST_EXTENSION = 1024 * 1024;
/** No PAX keyword has a `=`. */
const ATTRIBUTES = '=attributes';
const USUAL_KEYWORD = /^([acm]time|[ug]id|size|(link)?path)$/;
const TYPES: Record<string, EntryType> = { 1: 'hardlink', 2: 'symlink', 3: 'device', 4: 'device', 5: 'dir', 6: 'fifo' };

function text(bytes: Buffer, start = 0, length = bytes.length): string {
  let end = start;
  let bits = 0;
  for (; end < start + length && bytes[end] !== 0; end++) bits |= bytes[end] as number;
  return bits < 0x80 ? bytes.toString('latin1', start, end) : decodeName(bytes.subarray(start, end));
}

const isPadding = (byte: number | undefined): boolean => byte === 0 || byte === 32;

function numberAt(header: Buffer, start: number, length: number): number {
  const end = start + length;
  if (header.readUInt8(start) & 0x80) return header.subarray(start + 1, end).reduce((sum, byte) => sum * 256 + byte, 0);
  let at = start;
  let value = 0;
  for (; at < end && ((header[at] as number) & 0xf8) === ZERO; at++) value = value * 8 + (header[at] as number) - ZERO;
  while (at < end && isPadding(header[at])) at++;
  // The usual form is digits and then padding. Any other takes the slow way.
  return at === end ? value : Number(`0o0${header.toString('latin1', start, end).replaceAll('\0', ' ').trim()}`);
}

export function isTarHeader(header: Buffer): boolean {
  if (header.length < BLOCK) return false;
  const stated = numberAt(header, 148, 8);
  if (!(stated > 0)) return false;
  let sum = 0;
  let high = 0;
  for (let at = 0; at < BLOCK; at++) {
    const byte = at >= 148 && at < 156 ? 32 : (header[at] as number);
    sum += byte;
    high += byte >> 7;
  }
  // Some old writers summed signed bytes.
  return stated === sum || stated === sum - 256 * high;
}

function paxRecords(body: Buffer): Record<string, string> {
  const records: Record<string, string> = {};
  for (let at = 0; at < body.length && body[at] !== 0; ) {
    const space = body.indexOf(32, at);
    const end = at + Number(body.toString('latin1', at, Math.max(space, at)));
    const equals = body.indexOf(61, space);
    if (!(space > at && equals > space && equals < end && end <= body.length)) throw new Error('damaged PAX header');
    if (equals + 2 < end)
      records[body.toString('latin1', space + 1, equals)] = text(body.subarray(equals + 1, end - 1));
    at = end;
  }
  return records;
}

const flagOf = (header: Buffer): string => String.fromCharCode(header[156] as number);

function entryOf(header: Buffer, extended: Record<string, string>, offset: number): TarEntry {
  const prefix = header.toString('latin1', 257, 263) === 'ustar\0' ? text(header, 345, 155) : '';
  const name = extended['GNU.sparse.name'] ?? extended.path ?? (prefix ? `${prefix}/` : '') + text(header, 0, 100);
  const type = TYPES[flagOf(header)] ?? (name.endsWith('/') && !header[156] ? 'dir' : 'file');
  const entry = {
    name,
    type,
    mode: numberAt(header, 100, 8) & 0o7777,
    uid: Number(extended.uid ?? numberAt(header, 108, 8)),
    gid: Number(extended.gid ?? numberAt(header, 116, 8)),
    size: type === 'file' ? Number(extended.size ?? numberAt(header, 124, 12)) : 0,
    offset,
    mtime: Math.floor(Number(extended.mtime ?? numberAt(header, 136, 12))) || 0,
    link: extended.linkpath ?? text(header, 157, 100),
    attributes: extended[ATTRIBUTES],
  };
  if (![entry.uid, entry.gid, entry.size].every((value) => Number.isSafeInteger(value) && value >= 0)) {
    throw new Error(`damaged number in the tar header before byte ${offset}`);
  }
  return entry;
}

/** Reads blocks at rising offsets. Where they lie close together, as those of small files do, one read gets many. */
function blockReader(bytes: Bytes): (at: number) => Buffer {
  let read: Buffer = Buffer.alloc(0);
  let start = 0;
  return (at) => {
    const end = start + read.length;
    const isNear = read.length > 0 && at - end < 4 * BLOCK;
    if (at + BLOCK > end) [read, start] = [bytes.read(at, isNear ? READ_AHEAD : BLOCK), at];
    return read.subarray(at - start, at - start + BLOCK);
  };
}

/** Where the next entry's header starts. */
export const endOf = ({ offset, size }: TarEntry): number => offset + Math.ceil(size / BLOCK) * BLOCK;

/**
 * Yields an entry whose bytes are cut short before it throws, so that its name is not lost.
 * Returns where it ends, with the zeros that pad it.
 * `needsEnd` is for a tar with no digest to check: without its end marker it may have been cut between entries.
 */
export function* readTar(bytes: Bytes, needsEnd: boolean, from = 0): Generator<TarEntry, number> {
  let extended: Record<string, string> = {};
  const blockAt = blockReader(bytes);
  for (let at = from; ; ) {
    const header = blockAt(at);
    if (header.length === 0 && !needsEnd) return bytes.size;
    if (header.length < BLOCK) throw new Error('the tar is cut short');
    if (!isTarHeader(header)) {
      if (bytes.read(at, 2 * BLOCK).every((byte) => byte === 0))
        return bytes.size - bytes.slice(at).withoutLeadingZeros().size;
      throw new Error(`damaged tar header at byte ${at}`);
    }
    at += BLOCK;
    const flag = flagOf(header);
    // The map of an old GNU sparse file may go on in further blocks.
    for (let more = flag === 'S' && header[482]; more; at += BLOCK) more = bytes.read(at, BLOCK)[504];
    if (at > bytes.size) throw new Error('the tar is cut short');

    const describesNext = 'xgLK'.includes(flag);
    const entry = entryOf(header, describesNext ? {} : extended, at);
    if (!describesNext) {
      yield entry;
      extended = {};
    } else if (entry.size > LONGEST_EXTENSION) throw new Error('oversized tar header');
    else if (flag === 'L' || flag === 'K')
      extended[flag === 'L' ? 'path' : 'linkpath'] = text(bytes.read(at, entry.size));
    else {
      const body = bytes.read(at, entry.size);
      const records = flag === 'x' ? paxRecords(body) : undefined;
      if (!records || !Object.keys(records).every((keyword) => USUAL_KEYWORD.test(keyword)))
        extended[ATTRIBUTES] = (extended[ATTRIBUTES] ?? '') + body.toString();
      Object.assign(extended, records);
    }
    if (at + entry.size > bytes.size) throw new Error('the tar is cut short');
    at = endOf(entry);
  }
}

/**
 * Follows a tar as it arrives. Each round yields the entries that have come since the last, and the last round is
 * `readTar` itself with its errors and its result. Of the entries of a round, the last may still be arriving.
 */
export async function* followTar(tar: Inflow, needsEnd: boolean): AsyncGenerator<Generator<TarEntry, number>> {
  let next = 0;
  let needed = 0;
  let hasMetEnd = false;
  function* arrived(): Generator<TarEntry, number> {
    try {
      for (const entry of readTar(tar.bytes, false, next)) {
        next = endOf(entry);
        needed = entry.offset + entry.size;
        yield entry;
      }
      hasMetEnd = tar.bytes.size > next;
    } catch {
      // Either more is to come, or the last round meets the same damage.
    }
    return Infinity;
  }
  while (!tar.hasEnded) {
    const seen = tar.bytes.size;
    yield arrived();
    await tar.reach(hasMetEnd ? Infinity : Math.max(seen + 1, next));
  }
  if (tar.bytes.size < needed) throw new Error('the tar is cut short');
  yield readTar(tar.bytes, needsEnd, next);
}

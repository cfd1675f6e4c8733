import { LIMITS } from '../../model/limits.js';
import type { Bytes } from '../bytes.js';
import { compressionOf } from './compression.js';
import { AFTER_THE_END, isTarHeader, readTar } from './tar.js';
import { appendedZip, readZip, type StoredMember, zipMembers } from './zip.js';

export interface ArchiveFormat {
  name: string;
  /** Missing for a format that is known only by sight. */
  read?(bytes: Bytes): AsyncIterable<StoredMember> | Iterable<StoredMember>;
  /** It ends a file of another kind, which is still a file of that kind. */
  isAppended?: boolean;
}

function* tarMembers(whole: Bytes): Generator<StoredMember> {
  let bytes = whole;
  do {
    const entries = readTar(bytes, false);
    let next = entries.next();
    for (; !next.done; next = entries.next()) {
      const { name, type, offset, size } = next.value;
      if (type === 'file') yield { name, bytes: bytes.slice(offset, size) };
    }
    bytes = bytes.slice(next.value);
  } while (isTarHeader(bytes.read(0, 512)));
  if (bytes.size > 0) yield { name: AFTER_THE_END, bytes };
}

/** A deb or a static library. GNU keeps long names in the member `//`, and BSD before the member's bytes. */
function* arMembers(bytes: Bytes): Generator<StoredMember> {
  let longNames = '';
  for (let at = 8; at < bytes.size; ) {
    const header = bytes.read(at, 60).toString('latin1');
    const size = Number(/^\d+/.exec(header.slice(48, 58))?.[0]);
    if (!(at + 60 + size <= bytes.size)) throw new Error('a member is cut short');
    const stated = header.slice(0, 16).trim();
    const body = bytes.slice(at + 60, size);
    const [, gnuOffset, bsdLength = '0'] = /^\/(\d+)$|^#1\/(\d+)$/.exec(stated) ?? [];
    if (stated === '//') longNames = body.read(0, LIMITS.documentBytes).toString();
    const long = gnuOffset
      ? longNames.slice(Number(gnuOffset), Number(gnuOffset) + LIMITS.pathBytes)
      : body.read(0, Math.min(Number(bsdLength), LIMITS.pathBytes)).toString();
    const name = long ? long.replace(/(\/?\n|\0).*/s, '') : stated.replace(/^\/\/?$/, '(index)');
    yield { name, bytes: body.slice(Number(bsdLength)) };
    at += 60 + size + (size % 2);
  }
}

/** pip's older HTTP cache wraps each download in MessagePack, under the key `body`. */
function* pipCacheBody(bytes: Bytes): Generator<StoredMember> {
  const head = bytes.read(0, 64);
  const at = head.indexOf('\xa4body', 0, 'latin1') + 5;
  const width = { 196: 1, 197: 2, 198: 4 }[head[at] ?? 0];
  if (width) yield { name: '', bytes: bytes.slice(at + 1 + width, head.readUIntBE(at + 1, width)) };
}

const BY_MAGIC: [RegExp, ArchiveFormat][] = [
  [/^504b0304/, { name: 'zip', read: zipMembers }],
  [/^4a4d0100504b0304/, { name: 'jmod', read: (bytes) => readZip(bytes.slice(4)) }],
  [/^213c617263683e0a64656269616e/, { name: 'deb', read: arMembers }],
  [/^213c617263683e0a/, { name: 'ar', read: arMembers }],
  [/^63633d342c/, { name: 'pip cache entry', read: pipCacheBody }],
  [/^377abcaf271c/, { name: '7z' }],
  [/^526172211a07/, { name: 'rar' }],
  [/^04224d18/, { name: 'lz4' }],
  [/^4c5a495001/, { name: 'lzip' }],
  [/^5d0000[08]00./, { name: 'lzma' }],
  [/^1f9d90/, { name: 'compress' }],
  [/^edabeedb/, { name: 'rpm' }],
  [/^68737173/, { name: 'squashfs' }],
  [/^53616c7465645f5f/, { name: 'OpenSSL-encrypted' }],
  [/^6167652d656e6372797074696f6e/, { name: 'age-encrypted' }],
];

const LONGEST_INSTALLER_SCRIPT = 1024 * 1024;

/** The compressed data that follows the last line of a self-extracting script. */
function payloadOf(script: Bytes): ArchiveFormat | undefined {
  const start = script.read(0, LONGEST_INSTALLER_SCRIPT);
  for (let at = start.includes(0) ? start.indexOf(10) + 1 : 0; at > 0; at = start.indexOf(10, at) + 1) {
    const compression = compressionOf(start.subarray(at, at + 8));
    if (compression)
      return { name: compression, read: () => [{ name: '', bytes: script.slice(at), compression }], isAppended: true };
  }
  return undefined;
}

export function archiveFormatOf(file: Bytes): ArchiveFormat | undefined {
  const head = file.read(0, 512);
  const compression = compressionOf(head);
  if (compression) return { name: compression, read: (bytes) => [{ name: '', bytes, compression }] };
  const magic = head.toString('hex', 0, 16);
  const known = BY_MAGIC.find(([pattern]) => pattern.test(magic))?.[1];
  if (known) return known;
  if (isTarHeader(head)) return { name: 'tar', read: tarMembers };
  const zip = appendedZip(file);
  if (zip) return { name: 'zip', read: () => readZip(zip), isAppended: true };
  return magic.startsWith('2321') ? payloadOf(file) : undefined;
}

import { LimitError } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { sizeText } from '../../util/text.js';
import { Bytes } from '../bytes.js';
import { compressionOf } from './compression.js';
import { reftableLogBlocks } from './reftable.js';
import { AFTER_THE_END, isTarHeader, readTar } from './tar.js';
import { appendedZip, readZip, type StoredMember, zipMembers } from './zip.js';

export interface ArchiveFormat {
  name: string;
  /** Missing for a format that is known only by sight. */
  read?(bytes: Bytes): AsyncIterable<StoredMember> | Iterable<StoredMember>;
  isEncrypted?: boolean;
  /** It only carries an archive, and so is no level of nesting. */
  isWrapper?: boolean;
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

function* reftableLogs(bytes: Bytes): Generator<StoredMember> {
  if (bytes.size > LIMITS.documentBytes)
    throw new LimitError(`a reftable is larger than ${sizeText(LIMITS.documentBytes)}`);
  for (const block of reftableLogBlocks(bytes.read())) yield { name: '(reflog)', bytes: Bytes.of(block) };
}

const startingWith = (...texts: string[]): RegExp =>
  new RegExp(`^(${texts.map((text) => Buffer.from(text).toString('hex')).join('|')})`);

const BY_MAGIC: [RegExp, ArchiveFormat][] = [
  [/^504b0304/, { name: 'zip', read: zipMembers }],
  [/^4a4d0100504b0304/, { name: 'jmod', read: (bytes) => readZip(bytes.slice(4)) }],
  [/^213c617263683e0a64656269616e/, { name: 'deb', read: arMembers, isWrapper: true }],
  [/^213c617263683e0a/, { name: 'ar', read: arMembers }],
  [/^63633d342c/, { name: 'pip cache entry', read: pipCacheBody, isWrapper: true }],
  [/^524546540[12]/, { name: 'reftable', read: reftableLogs }],
  [/^377abcaf271c/, { name: '7z' }],
  [/^526172211a07/, { name: 'rar' }],
  [/^4d53434600000000/, { name: 'cab' }],
  [/^(04224d18|02214c18)/, { name: 'lz4' }],
  [/^4c5a495001/, { name: 'lzip' }],
  // The usual properties, a dictionary of a round size, a length that is unknown or not zero, and a zero.
  [/^5d0000(?!0000)(0[1248]00|[1248c]000|000[1-4])(f{16}|(?!0{8})\w{8}0{8})00/, { name: 'lzma' }],
  [/^1f9d90/, { name: 'compress' }],
  [/^edabeedb/, { name: 'rpm' }],
  [/^30373037303[127](3\d|[46][1-6]){26}/, { name: 'cpio' }],
  [/^68737173\w{48}0400/, { name: 'squashfs' }],
  // https://www.rfc-editor.org/rfc/rfc9580#section-5.3 and #section-5.1
  [
    /^((8c0d|8c2e|c30d|c32e)04\w\w03|(85(010c|018c|020c)|845e|c15e|c1c[01][4c]c)03\w{16}(01|12))/,
    { name: 'PGP-encrypted', isEncrypted: true },
  ],
  [startingWith('-----BEGIN PGP MESSAGE-----'), { name: 'PGP-encrypted', isEncrypted: true }],
  [startingWith('Salted__', 'U2FsdGVkX1'), { name: 'OpenSSL-encrypted', isEncrypted: true }],
  [startingWith('age-encryption.org/v1', '-----BEGIN AGE ENCRYPTED'), { name: 'age-encrypted', isEncrypted: true }],
  [startingWith('\0GITCRYPT\0'), { name: 'git-crypt', isEncrypted: true }],
  [startingWith('$ANSIBLE_VAULT;'), { name: 'Ansible Vault', isEncrypted: true }],
];

/** One test for the usual file, which has none of them. */
const ANY_MAGIC = new RegExp(`^(${BY_MAGIC.map(([{ source }]) => source).join('|')})`);

function formatAtStart(head: Buffer): ArchiveFormat | undefined {
  const compression = compressionOf(head);
  if (compression) return { name: compression, read: (bytes) => [{ name: '', bytes, compression }] };
  const magic = head.toString('hex', 0, 32);
  const known = ANY_MAGIC.test(magic) ? BY_MAGIC.find(([pattern]) => pattern.test(magic))?.[1] : undefined;
  return known ?? (isTarHeader(head) ? { name: 'tar', read: tarMembers } : undefined);
}

/** Any archive has a NUL within so many bytes of its start. */
const BEFORE_FIRST_NUL = 8192;

/** The archive that follows the last line of a self-extracting script. */
function payloadOf(script: Bytes): ArchiveFormat | undefined {
  let passed = 0;
  for (const chunk of script.chunks()) {
    const nul = chunk.indexOf(0);
    passed += nul < 0 ? chunk.length : nul;
    if (nul >= 0) break;
  }
  const from = Math.max(0, passed - BEFORE_FIRST_NUL);
  const lines = script.read(from, passed < script.size ? passed - from : 0);
  for (let end = lines.indexOf(10); end >= 0; end = lines.indexOf(10, end + 1)) {
    const bytes = script.slice(from + end + 1);
    if (formatAtStart(bytes.read(0, 512)))
      return { name: 'script', read: () => [{ name: '', bytes }], isAppended: true, isWrapper: true };
  }
  return undefined;
}

export function archiveFormatOf(file: Bytes): ArchiveFormat | undefined {
  const head = file.read(0, 512);
  const format = formatAtStart(head);
  if (format) return format;
  const zip = appendedZip(file);
  if (zip) return { name: 'zip', read: () => readZip(zip), isAppended: true };
  return head.toString('latin1', 0, 2) === '#!' ? payloadOf(file) : undefined;
}

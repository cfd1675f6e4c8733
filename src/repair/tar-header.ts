import { isTarHeader } from '../scan/archives/tar.js';
import { encodeName } from '../util/paths.js';
import type { Attributes } from './edits.js';

// Changes single fields of a header, and keeps all its other bytes: a library would write the rest anew, and lose
// extended attributes and names that are not UTF-8. https://pubs.opengroup.org/onlinepubs/9699919799/utilities/pax.html

export interface HeaderChanges extends Attributes {
  path?: string;
  linkpath?: string;
  size?: number;
}

export const BLOCK = 512;
const TYPE_AT = 156;
/** Where each field starts, and its length. */
const NUMBERS = { mode: [100, 8], uid: [108, 8], gid: [116, 8], size: [124, 12], mtime: [136, 12] } as const;
const TEXTS = { path: [0, 100], linkpath: [157, 100] } as const;
const [CHECKSUM, MAGIC, USER_NAME, GROUP_NAME, PREFIX] = [
  [148, 8],
  [257, 8],
  [265, 32],
  [297, 32],
  [345, 155],
] as const;
const USTAR = 'ustar\u000000';
/** The PAX records that would contradict a change, besides the one of its own name. */
const OUTDATED: Record<string, string[]> = { uid: ['uname'], gid: ['gname'], mtime: ['atime', 'ctime'] };
const LONG_NAMES: Record<string, string> = { L: 'path', K: 'linkpath' };

type Field = readonly [start: number, length: number];

export const paddingOf = (size: number): Buffer => Buffer.alloc(-size & (BLOCK - 1));

function put(header: Buffer, [start, length]: Field, bytes: Buffer | string): void {
  header.fill(0, start, start + length).set(Buffer.from(bytes).subarray(0, length), start);
}

/** A number that is too long for octal digits is written in base 256, as GNU tar does. */
function putNumber(header: Buffer, field: Field, value: number): void {
  const [, length] = field;
  const octal = value.toString(8).padStart(length - 1, '0');
  put(
    header,
    field,
    octal.length < length ? octal : Buffer.from(`80${value.toString(16).padStart(2 * length - 2, '0')}`, 'hex'),
  );
}

function sealed(header: Buffer): Buffer {
  put(header, CHECKSUM, ' '.repeat(8));
  const sum = header.reduce((total, byte) => total + byte, 0);
  put(header, CHECKSUM, `${sum.toString(8).padStart(6, '0')}\0 `);
  return header;
}

export function blankHeader(type: 'file' | 'dir' | 'pax'): Buffer {
  const header = Buffer.alloc(BLOCK);
  for (const field of Object.values(NUMBERS)) putNumber(header, field, 0);
  put(header, [TYPE_AT, 1], { file: '0', dir: '5', pax: 'x' }[type]);
  put(header, MAGIC, USTAR);
  return sealed(header);
}

/** A record opens with its own length, digits included. */
function paxRecord(keyword: string, value: Buffer): Buffer {
  const rest = keyword.length + value.length + 3;
  const length = rest + String(rest + String(rest).length).length;
  return Buffer.concat([Buffer.from(`${length} ${keyword}=`), value, Buffer.from('\n')]);
}

function recordsIn(body: Buffer): { keyword: string; raw: Buffer }[] {
  const records = [];
  for (let at = 0; at < body.length && body[at] !== 0; ) {
    const [, length, keyword = ''] = /^(\d+) ([^=]*)/.exec(body.toString('latin1', at, at + 300)) ?? [];
    if (!(Number(length) > 0)) throw new Error('damaged PAX header');
    records.push({ keyword, raw: body.subarray(at, at + Number(length)) });
    at += Number(length);
  }
  return records;
}

/** Splits an entry's blocks into its header proper, its PAX records, and its other extensions. */
function partsOf(blocks: Buffer, outdated: string[]): { header: Buffer; records: Buffer[]; others: Buffer[] } {
  const [records, others]: [Buffer[], Buffer[]] = [[], []];
  let at = 0;
  while (at + BLOCK < blocks.length) {
    const type = String.fromCharCode(blocks[at + TYPE_AT] as number);
    if (!'xgLK'.includes(type)) throw new Error('a sparse file cannot be changed');
    const size = Number.parseInt(blocks.toString('latin1', at + 124, at + 136).trim(), 8);
    const end = at + BLOCK + size + paddingOf(size).length;
    if (type === 'x') {
      const all = recordsIn(blocks.subarray(at + BLOCK, at + BLOCK + size));
      if (all.some(({ keyword }) => keyword.startsWith('GNU.sparse.')))
        throw new Error('a sparse file cannot be changed');
      records.push(...all.flatMap(({ keyword, raw }) => (outdated.includes(keyword) ? [] : raw)));
    } else if (!outdated.includes(LONG_NAMES[type] ?? '')) others.push(blocks.subarray(at, end));
    at = end;
  }
  const header = Buffer.from(blocks.subarray(at));
  if (!isTarHeader(header)) throw new Error('a tar header cannot be changed');
  return { header, records, others };
}

/** `blocks` are all that precedes an entry's bytes: its extended headers, and its own. */
export function changeHeader(blocks: Buffer, changes: HeaderChanges): Buffer {
  const changed = Object.entries(changes).flatMap(([name, value]) => (value === undefined ? [] : name));
  const { header, records, others } = partsOf(blocks, [...changed, ...changed.flatMap((name) => OUTDATED[name] ?? [])]);
  for (const [name, field] of Object.entries(NUMBERS)) {
    const value = changes[name as keyof typeof NUMBERS];
    if (value !== undefined) putNumber(header, field, Math.max(0, value));
  }
  for (const [name, field] of Object.entries(TEXTS)) {
    const text = changes[name as keyof typeof TEXTS];
    if (text === undefined) continue;
    const bytes = encodeName(text);
    put(header, field, bytes);
    if (bytes.length > field[1]) records.push(paxRecord(name, bytes));
  }
  if (changes.path !== undefined && header.toString('latin1', 257, 265) === USTAR) put(header, PREFIX, '');
  if (changes.uid !== undefined) put(header, USER_NAME, '');
  if (changes.gid !== undefined) put(header, GROUP_NAME, '');
  const body = Buffer.concat(records);
  const pax = records.length > 0 && changeHeader(blankHeader('pax'), { path: 'PaxHeader', size: body.length });
  return Buffer.concat([...others, ...(pax ? [pax, body, paddingOf(body.length)] : []), sealed(header)]);
}

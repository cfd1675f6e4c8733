import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';

/** Decodes a name without loss: a byte that is not UTF-8 becomes the lone surrogate U+DC00 + byte. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  let name = '';
  for (let at = 0; at < bytes.length; ) {
    const width = [1, 2, 3, 4].find((length) => isUtf8(bytes.subarray(at, at + length)));
    name += width ? bytes.toString('utf8', at, at + width) : String.fromCharCode(0xdc00 + bytes.readUInt8(at));
    at += width ?? 1;
  }
  return name;
}

export const RAW_BYTE = /([\udc80-\udcff])/u;

export function encodeName(name: string): Buffer {
  const parts = name.split(RAW_BYTE);
  return Buffer.concat(parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))));
}

/** Absolute, with no `.`, `..` or trailing slash. As in a chroot, `..` stops at the root. */
export function absolute(path: string, from = '/'): string {
  return posix.resolve('/', from, path);
}

export function isWithin(path: string, folder: string): boolean {
  return folder === '/' || (path.startsWith(folder) && (path.length === folder.length || path[folder.length] === '/'));
}

/** The last part of a path, also of one inside an archive. */
export function baseName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('!')) + 1);
}

export const extensionOf = (path: string): string => /[^.]\.(\w+)$/.exec(baseName(path))?.[1]?.toLowerCase() ?? '';

/** The file itself, or for a member such as `/a.zip!b` the outermost archive. */
export const outerPath = (path: string): string => path.split('!')[0] as string;

export function parentOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || '/';
}

/** The folders above a path, nearest first, without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path);
  return parent === '/' ? [] : [parent, ...ancestorsOf(parent)];
}

/** An accented letter may be one character or two, and editors and file systems differ in which they write. */
export const unicodeFormsOf = (path: string): string[] => [
  ...new Set([path, path.normalize('NFC'), path.normalize('NFD')]),
];

import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { UsageError } from './errors.js';
import { sizeText } from './text.js';

const LARGEST_FILE = 500 * 1024 * 1024;
const CAUSES: Record<string, string> = {
  ENOENT: 'no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

/** Reads a file that the user named, or standard input for `-`. */
export async function readUserFile(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > LARGEST_FILE) throw new Error(`it is larger than the limit of ${sizeText(LARGEST_FILE)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new UsageError(`cannot read ${file}: ${CAUSES[code] ?? message}`);
  }
  return Buffer.concat(chunks);
}

/** The kind of UTF-16 that a byte order mark announces. Windows tools save text so. */
export function markedUtf16([first, second]: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : undefined;
}

/** Honours a byte order mark, and drops it. */
export const toText = (bytes: Buffer, unmarked = 'utf-8'): string =>
  new TextDecoder(markedUtf16(bytes) ?? unmarked).decode(bytes);

function guessEncoding(bytes: Buffer): string {
  const start = bytes.toString('hex', 0, 4);
  if (/^(?!00)..00..00/.test(start)) return 'utf-16le';
  if (/^00..00/.test(start)) return 'utf-16be';
  return isUtf8(bytes) ? 'utf-8' : 'windows-1252';
}

/** Text as editors and spreadsheets save it: any byte order mark, UTF-16 or ANSI, and any line ending. */
export function decodeText(bytes: Buffer, file: string): string {
  const text = toText(bytes, guessEncoding(bytes));
  if (text.includes('\0')) throw new UsageError(`${file} is not text: save it as UTF-8`);
  // DOS ends a file with Ctrl-Z, and joined files have a mark in the middle.
  return text.replace(/\r\n?/g, '\n').replaceAll('\ufeff', '').replaceAll('\x1a', '');
}

export type ReadText = (file: string) => Promise<string>;

export async function readTextFile(file: string): Promise<string> {
  return decodeText(await readUserFile(file), file);
}

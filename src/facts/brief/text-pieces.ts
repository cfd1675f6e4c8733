/** Files and lines of any size, in parts that the rules on terminal tasks can take. Nothing is left out. */

import type { Bytes } from '../../scan/bytes.js';
import { markedUtf16 } from '../../util/text-file.js';
import type { Pace } from '../../util/time.js';

export const PIECE_BYTES = 4 * 1024 * 1024;
/** What two pieces share where a line is cut. It is longer than any value or path that a rule looks for. */
const OVERLAP = 4096;
const NEWLINE = 10;

export interface Piece {
  /** In UTF-8, also where the file is UTF-16. */
  data: Buffer;
  /** The number of its first line, from 1. */
  line: number;
}

function countLines(data: Buffer): number {
  let count = 0;
  for (let at = data.indexOf(NEWLINE); at >= 0; at = data.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

/** Most files are one piece. Each ends with a line, unless that line is longer than a piece. */
export async function* piecesOf(bytes: Bytes, pace: Pace): AsyncGenerator<Piece> {
  const encoding = markedUtf16(bytes.read(0, 2));
  const utf16 = encoding && new TextDecoder(encoding);
  let [held, line]: [Buffer, number] = [Buffer.alloc(0), 1];
  for (let at = 0; at < bytes.size; at += PIECE_BYTES) {
    await pace();
    const chunk = bytes.read(at, PIECE_BYTES);
    const data = Buffer.concat([held, utf16 ? Buffer.from(utf16.decode(chunk, { stream: true })) : chunk]);
    if (at + PIECE_BYTES >= bytes.size) return yield { data, line };
    const end = data.lastIndexOf(NEWLINE) + 1;
    yield { data: end > 0 ? data.subarray(0, end) : data, line };
    held = data.subarray(end > 0 ? end : -OVERLAP);
    line += countLines(data);
  }
}

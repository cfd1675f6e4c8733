import { extname } from 'node:path/posix';
import { hasBlobId } from '../../scan/entry.js';
import type { AnswerMatch } from '../git/facts.js';
import type { ImageFile } from '../view/file-tree.js';
import type { View } from '../view/view.js';
import { type AnswerPart, originOf } from './part.js';

/** An id of this many digits does not meet another by chance, even among a million files. */
export const SURE_DIGITS = 10;
/** A shorter one is trusted while no more than one image in so many would have a file that meets it by chance. */
const IMAGES_PER_CHANCE = 10_000;

const isBinary = ({ content: { kind } }: ImageFile): boolean => kind !== 'text' && kind !== 'patch';

/** A patch has no bytes for a binary file, but its `index` line has the start of the blob's id. */
export class BinaryFiles {
  private readonly parts: AnswerPart[];
  private readonly binaryCount: number;

  constructor(parts: AnswerPart[], files: View['files']) {
    this.parts = parts.filter(({ isPatch, isBinary }) => isPatch && isBinary);
    this.binaryCount = this.hasParts ? files.filter(isBinary).length : 0;
  }

  get hasParts(): boolean {
    return this.parts.length > 0;
  }

  /** A patch may add a picture that the project has under another name, so one that `mayBeGiven` is only suspect. */
  match(file: ImageFile, mayBeGiven: boolean): AnswerMatch | undefined {
    const part = this.parts.find(({ blobPrefix }) => blobPrefix && hasBlobId(file.content, blobPrefix));
    if (!part?.blobPrefix || file.content.kind === 'empty') return undefined;
    const digits = part.blobPrefix.length;
    const isSure = digits >= SURE_DIGITS || (extname(part.path) !== '' && extname(file.path) === extname(part.path));
    if (!isSure && !isBinary(file)) return undefined;
    const isWeak = mayBeGiven || (!isSure && this.binaryCount * IMAGES_PER_CHANCE > 16 ** digits);
    return {
      origin: originOf(part),
      amount: `the same blob id, by its first ${digits} digits`,
      ...(isWeak && { isWeak }),
    };
  }
}

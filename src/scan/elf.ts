import { createCipheriv } from 'node:crypto';
import type { Bytes } from './bytes.js';
import type { Content } from './entry.js';

// Layouts: https://refspecs.linuxfoundation.org/elf/gabi4+/ch4.sheader.html

const SECTION_HAS_BYTES = 1;
const SEGMENT_IS_NOTE = 4;
const NOTE_IS_BUILD_ID = 3;
/** Code alone is not enough: two programs that differ only in their strings have the same `.text`. */
const PROGRAM_SECTIONS = ['.text', '.rodata', '.data'];

class ElfFile {
  private readonly header: Buffer;
  private readonly wide: boolean;
  private readonly little: boolean;

  constructor(private readonly bytes: Bytes) {
    this.header = bytes.read(0, 64);
    this.wide = this.header[4] === 2;
    this.little = this.header[5] === 1;
  }

  buildId(): string | undefined {
    for (const segment of this.table(this.word(this.header, 28, 32), this.wide ? 54 : 42)) {
      if (this.int(segment, 0, 4) !== SEGMENT_IS_NOTE) continue;
      const notes = this.bytes.read(this.word(segment, 4, 8), Math.min(this.word(segment, 16, 32), 4096));
      for (let at = 0; at + 12 <= notes.length; ) {
        const start = at + 12 + Math.ceil(this.int(notes, at, 4) / 4) * 4;
        const size = this.int(notes, at + 4, 4);
        const isGnu = notes.toString('latin1', at + 12, at + 16) === 'GNU\0';
        if (isGnu && size >= 8 && this.int(notes, at + 8, 4) === NOTE_IS_BUILD_ID) {
          return notes.toString('hex', start, start + Math.min(size, 64));
        }
        at = start + Math.ceil(size / 4) * 4;
      }
    }
    return undefined;
  }

  codeHash(): string | undefined {
    const sections = this.table(this.word(this.header, 32, 40), this.wide ? 58 : 46);
    const bodyOf = (section: Buffer): Bytes => this.bytes.slice(this.word(section, 16, 24), this.word(section, 20, 32));
    const namesSection = sections[this.int(this.header, this.wide ? 62 : 50, 2)];
    if (!namesSection) return undefined;
    const names = bodyOf(namesSection)
      .read(0, 1024 * 1024)
      .toString('latin1');
    // GCM's tag over these bytes is a checksum of 128 bits, at several times the speed of SHA-256. Nothing is encrypted.
    const checksum = createCipheriv('aes-128-gcm', Buffer.alloc(16), Buffer.alloc(12));
    for (const name of PROGRAM_SECTIONS) {
      const section = sections.find(
        (row) => this.int(row, 4, 4) === SECTION_HAS_BYTES && names.startsWith(`${name}\0`, this.int(row, 0, 4)),
      );
      if (name === '.text' && !(section && bodyOf(section).size > 0)) return undefined;
      if (section) bodyOf(section).forEachChunk((chunk) => checksum.setAAD(chunk));
    }
    checksum.final();
    return checksum.getAuthTag().toString('hex');
  }

  /** The header gives a row's size at `at`, and the number of rows right after it. */
  private table(offset: number, at: number): Buffer[] {
    const rowSize = this.int(this.header, at, 2);
    if (rowSize < 32 || rowSize > 64) return [];
    const rows = this.bytes.read(offset, rowSize * this.int(this.header, at + 2, 2));
    return Array.from({ length: rows.length / rowSize }, (_, row) => rows.subarray(row * rowSize, (row + 1) * rowSize));
  }

  private int(buffer: Buffer, at: number, size: number): number {
    return this.little ? buffer.readUIntLE(at, size) : buffer.readUIntBE(at, size);
  }

  private word(buffer: Buffer, at32: number, at64: number): number {
    return this.wide ? this.int(buffer, at64 + (this.little ? 0 : 2), 6) : this.int(buffer, at32, 4);
  }
}

/** What stays the same when a program is stripped. A damaged file has no identity but its hash. */
export function elfIdentity(bytes: Bytes): Content['elf'] {
  try {
    const file = new ElfFile(bytes);
    return { buildId: file.buildId(), codeHash: file.codeHash() };
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

export function isSameProgram(a: Content['elf'], b: Content['elf']): boolean {
  return (['buildId', 'codeHash'] as const).some((part) => a?.[part] !== undefined && a[part] === b?.[part]);
}

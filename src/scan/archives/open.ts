import { LimitError } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { absolute } from '../../util/paths.js';
import { plural, sizeText } from '../../util/text.js';
import type { Bytes } from '../bytes.js';
import { type Coverage, graver, skipFor } from '../coverage.js';
import { Spool } from '../spool.js';
import { crc32, decompress } from './compression.js';
import type { ArchiveFormat } from './formats.js';
import type { StoredMember } from './zip.js';

const AFTER_THE_STREAM = '(after the compressed data)';

function hasChecksum(bytes: Bytes, stated: number | undefined): boolean {
  if (stated === undefined || !crc32) return true;
  let sum = 0;
  for (const chunk of bytes.chunks()) sum = crc32(chunk, sum);
  return sum === stated;
}

/** What one file may expand to, over all its levels. */
export class ExpansionBudget {
  private readonly limit: number;
  private bytes = 0;
  private entries = 0;

  constructor(size: number) {
    this.limit = Math.max(LIMITS.expansionFloor, size * LIMITS.expansionRatio);
  }

  countEntry(): void {
    if (++this.entries > LIMITS.archiveEntries) {
      throw new LimitError(`the archive has more than ${plural(LIMITS.archiveEntries, 'entry', 'entries')}`);
    }
  }

  countBytes(count: number): void {
    this.bytes += count;
    if (this.bytes > this.limit) throw new LimitError(`the archive expands to more than ${sizeText(this.limit)}`);
  }

  async *counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      this.countBytes(chunk.length);
      yield chunk;
    }
  }
}

/**
 * The one walker of archives. It visits each member that can be read, while its bytes last, and returns what it had
 * to skip. A fault of this machine, such as a full disk, is thrown.
 */
export async function visitMembers(
  bytes: Bytes,
  format: ArchiveFormat,
  budget: ExpansionBudget,
  visit: (path: string, bytes: Bytes) => Promise<void>,
): Promise<Coverage> {
  if (!format.read)
    return { why: format.isEncrypted ? 'encrypted' : 'unknown-format', detail: `${format.name} files are not opened` };
  let coverage: Coverage = 'read';
  const note = (error: unknown): void => {
    if ((error as NodeJS.ErrnoException).syscall) throw error;
    coverage = graver(
      coverage,
      skipFor(error, 'damaged', error instanceof LimitError ? '' : `damaged ${format.name}: `),
    );
  };

  const visitStored = async ({ name, bytes: stored, compression, checksum }: StoredMember): Promise<void> => {
    const path = name && absolute(name).slice(1);
    if (!compression) {
      // Members of a zip may overlap.
      if (format.name !== 'tar') budget.countBytes(stored.size);
      if (!hasChecksum(stored, checksum)) note(new Error('the checksum of a member differs'));
      return visit(path, stored);
    }
    let rest: Bytes | undefined;
    async function* expand(method: NonNullable<typeof compression>): AsyncGenerator<Uint8Array> {
      rest = yield* decompress(stored, method);
    }
    const spool = new Spool(16 * 1024 * 1024);
    try {
      const plain = spool.receive(budget.counted(expand(compression)), Infinity);
      await plain.reach();
      if (plain.error instanceof LimitError) throw plain.error;
      if (plain.error) note(plain.error);
      else if (!hasChecksum(plain.bytes, checksum)) note(new Error('the checksum of a member differs'));
      await visit(path, plain.bytes);
    } finally {
      spool.close();
    }
    if (rest?.size && name === '') await visit(AFTER_THE_STREAM, rest);
  };

  // Damage is the reader's to report. Any other error while a member is visited is thrown.
  async function* members(): AsyncGenerator<StoredMember> {
    try {
      yield* format.read?.(bytes) ?? [];
    } catch (error) {
      note(error);
    }
  }
  try {
    for await (const member of members()) {
      budget.countEntry();
      if (member.skip) coverage = graver(coverage, member.skip);
      else await visitStored(member);
    }
  } catch (error) {
    if (!(error instanceof LimitError)) throw error;
    note(error);
  }
  return coverage;
}

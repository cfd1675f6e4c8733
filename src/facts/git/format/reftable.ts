import { reftableBounds, reftableLogBlocks } from '../../../scan/archives/reftable.js';

// https://git-scm.com/docs/reftable

/** One table of the stack. Its values are spelled as in a file under `refs/` or `logs/`, and a deleted one is missing. */
interface Reftable {
  refs: { name: string; text?: string }[];
  /** `key` tells the entries of one ref's log apart. */
  logs: { name: string; key: string; line?: string }[];
}

/** Reads the records of one block. */
class Records {
  private key: Buffer = Buffer.alloc(0);
  private readonly end: number;

  constructor(
    private readonly block: Buffer,
    private at: number,
  ) {
    // A block ends with the offsets of its restart points, and their number.
    this.end = block.length - 2 - 3 * block.readUInt16BE(block.length - 2);
  }

  /** The caller reads each record's value before it asks for the next. */
  *keys(): Generator<{ key: Buffer; type: number }> {
    while (this.at < this.end) {
      const shared = this.number();
      const lengthAndType = this.number();
      if (shared > this.key.length) throw new Error('a reftable is damaged');
      this.key = Buffer.concat([this.key.subarray(0, shared), this.bytes(Math.floor(lengthAndType / 8))]);
      yield { key: this.key, type: lengthAndType % 8 };
    }
  }

  number(): number {
    let value = -1;
    for (let more = true; more; this.at++) {
      const byte = this.block.readUInt8(this.at);
      value = (value + 1) * 128 + (byte & 0x7f);
      more = byte >= 0x80;
    }
    return value;
  }

  bytes(count = this.number()): Buffer {
    if (this.at + count > this.end) throw new Error('a reftable is damaged');
    this.at += count;
    return this.block.subarray(this.at - count, this.at);
  }
}

function* refsIn(records: Records, idBytes: number): Generator<Reftable['refs'][number]> {
  for (const { key, type } of records.keys()) {
    const name = key.toString();
    records.number(); // The update's index.
    if (type === 0) yield { name };
    else if (type === 3) yield { name, text: `ref: ${records.bytes()}` };
    // Type 2 is an annotated tag, followed by what it points at.
    else yield { name, text: records.bytes(type * idBytes).toString('hex', 0, idBytes) };
  }
}

function* logsIn(records: Records, idBytes: number): Generator<Reftable['logs'][number]> {
  for (const { key, type } of records.keys()) {
    const entry = { name: key.toString('utf8', 0, key.length - 9), key: key.toString('hex') };
    if (type === 0) {
      yield entry;
      continue;
    }
    const ids = [records.bytes(idBytes), records.bytes(idBytes)].map((id) => id.toString('hex'));
    // The name, the mail address, the time and its zone.
    records.bytes();
    records.bytes();
    records.number();
    records.bytes(2);
    yield { ...entry, line: `${ids.join(' ')}\t${records.bytes().toString().trim()}` };
  }
}

export function parseReftable(file: Buffer): Reftable {
  const { headerBytes, footerAt } = reftableBounds(file);
  const idBytes = headerBytes === 28 && file.toString('latin1', 24, 28) === 's256' ? 32 : 20;
  const table: Reftable = { refs: [], logs: [] };

  for (let at = headerBytes; at < footerAt && file.toString('latin1', at, at + 1) === 'r'; ) {
    // The length of the first block counts the file's header too.
    const start = at === headerBytes ? 0 : at;
    const end = start + file.readUIntBE(at + 1, 3);
    if (end <= at + 4 || end > footerAt) throw new Error('a reftable is damaged');
    for (const ref of refsIn(new Records(file.subarray(at, end), 4), idBytes)) table.refs.push(ref);
    for (at = end; at < footerAt && file[at] === 0; ) at++;
  }

  for (const block of reftableLogBlocks(file))
    for (const log of logsIn(new Records(block, 0), idBytes)) table.logs.push(log);
  return table;
}

import { createHash } from 'node:crypto';
import type { Graph } from '../../facts/git/graph.js';
import { encodeName } from '../../util/paths.js';

// https://git-scm.com/docs/index-format

const HEADER = 12;
const TIMES = 16;
/** Times, device, inode, mode, owner and size. */
const STAT = 40;
const MODE_AT = 24;
const LONGEST_STATED_NAME = 0xfff;
const HAS_MORE_FLAGS = 0x4000;
const HASHES = { sha1: 20, sha256: 32 };

function clearTimes(index: Buffer, idBytes: number): void {
  const version = index.readUInt32BE(4);
  let at = HEADER;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    index.fill(0, at, at + TIMES);
    const flagsAt = at + STAT + idBytes;
    let nameAt = flagsAt + (index.readUInt16BE(flagsAt) & HAS_MORE_FLAGS ? 4 : 2);
    // Version 4 opens a name with a number, and pads no entry.
    if (version === 4) while (index.readUInt8(nameAt++) & 0x80);
    const end = index.indexOf(0, nameAt) + 1;
    if (end === 0) throw new RangeError('a name has no end');
    at = version === 4 ? end : at + Math.ceil((end - at) / 8) * 8;
  }
}

/** A copy of an index that no longer says when each file was written. Undefined where it cannot be verified. */
export function withoutFileTimes(index: Buffer): Buffer | undefined {
  for (const [algorithm, idBytes] of Object.entries(HASHES)) {
    const checksumOf = (body: Buffer): Buffer => createHash(algorithm).update(body).digest();
    const body = Buffer.from(index.subarray(0, -idBytes));
    if (body.toString('latin1', 0, 4) !== 'DIRC' || !checksumOf(body).equals(index.subarray(-idBytes))) continue;
    try {
      clearTimes(body, idBytes);
    } catch {
      return undefined;
    }
    return Buffer.concat([body, checksumOf(body)]);
  }
  return undefined;
}

function* entriesOf(tree: string, prefix: string, graph: Graph): Generator<Buffer> {
  for (const { name, id, kind, mode } of graph.entries(tree)) {
    if (kind === 'tree') {
      yield* entriesOf(id, `${prefix}${name}/`, graph);
      continue;
    }
    const [path, flagsAt] = [encodeName(prefix + name), STAT + id.length / 2];
    const entry = Buffer.alloc(Math.ceil((flagsAt + 2 + path.length + 1) / 8) * 8);
    entry.writeUInt32BE(mode, MODE_AT);
    entry.write(id, STAT, 'hex');
    entry.writeUInt16BE(Math.min(path.length, LONGEST_STATED_NAME), flagsAt);
    path.copy(entry, flagsAt + 2);
    yield entry;
  }
}

/** The index that `git read-tree` makes of a tree. */
export function indexOfTree(tree: string, graph: Graph): Buffer {
  const entries = [...entriesOf(tree, '', graph)];
  const header = Buffer.alloc(HEADER);
  header.write('DIRC');
  header.writeUInt32BE(2, 4);
  header.writeUInt32BE(entries.length, 8);
  const body = Buffer.concat([header, ...entries]);
  const algorithm = tree.length / 2 === HASHES.sha1 ? 'sha1' : 'sha256';
  return Buffer.concat([body, createHash(algorithm).update(body).digest()]);
}

/** Those of the ids that an index has. Its entries and extensions all spell an id as plain bytes. */
export function idsInIndex(index: Buffer, ids: Iterable<string>): string[] {
  const heads = new Set<number>();
  const candidates = [...ids];
  const headOf = (id: string): number => Number.parseInt(id.slice(0, 8), 16);
  const wanted = new Set(candidates.map(headOf));
  for (let at = 0; at + 4 <= index.length; at++)
    if (wanted.has(index.readUInt32BE(at))) heads.add(index.readUInt32BE(at));
  return candidates.filter((id) => heads.has(headOf(id)) && index.includes(Buffer.from(id, 'hex')));
}

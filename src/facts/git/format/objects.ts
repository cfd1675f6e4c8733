import { inflateSync } from 'node:zlib';
import type { GitObject, ObjectType } from '../../../scan/pack-reader.js';
import { LIMITS } from '../../../util/limits.js';
import { decodeName } from '../../../util/paths.js';

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  /** The committer's, in seconds since 1970. */
  time: number;
}

export interface TreeEntry {
  name: string;
  id: string;
  kind: 'tree' | 'file' | 'submodule' | 'other';
  mode: number;
}

/** By the top bits of an entry's mode. */
const KINDS: Record<number, TreeEntry['kind']> = { 4: 'tree', 8: 'file', 14: 'submodule' };

const NOT_ASCII = /[\x80-\xff]/;

export function parseLoose(stored: Buffer): GitObject {
  const whole = inflateSync(stored, { maxOutputLength: LIMITS.gitObjectBytes });
  const header = /^(commit|tree|blob|tag) \d+\0/.exec(whole.toString('latin1', 0, 32));
  if (!header) throw new Error('a loose object is damaged');
  return { type: header[1] as ObjectType, data: whole.subarray(header[0].length) };
}

export function parseCommit(id: string, data: Buffer): Commit {
  const end = data.indexOf('\n\n');
  const header = data.toString('latin1', 0, end < 0 ? data.length : end);
  return {
    id,
    tree: /^tree (\w+)/.exec(header)?.[1] ?? '',
    parents: Array.from(header.matchAll(/\nparent (\w+)/g), (match) => match[1] as string),
    time: Number(/\ncommitter [^>\n]*> (\d+)/.exec(header)?.[1] ?? 0),
  };
}

export function parseTree(data: Buffer, idBytes: number): TreeEntry[] {
  const entries: TreeEntry[] = [];
  // One call into Node for all modes and names. Each id is a string of its own, since a slice would keep its whole.
  const text = data.toString('latin1');
  for (let at = 0; at < text.length; ) {
    const space = text.indexOf(' ', at);
    const end = text.indexOf('\0', space);
    if (space < 0 || end < 0) throw new Error('a git tree is damaged');
    const mode = Number.parseInt(text.slice(at, space), 8);
    const raw = text.slice(space + 1, end);
    const name = NOT_ASCII.test(raw) ? decodeName(data.subarray(space + 1, end)) : raw;
    at = end + 1 + idBytes;
    entries.push({ name, id: data.toString('hex', end + 1, at), kind: KINDS[mode >> 12] ?? 'other', mode });
  }
  return entries;
}

import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { basename, posix } from 'node:path';
import { text } from 'node:stream/consumers';
import { minimatch } from 'minimatch';
import { entryOf, type HostEntry } from '../scan/archives/tar-writer.js';
import { Bytes } from '../scan/bytes.js';
import { hostEntry, listFolder } from '../scan/host-folder.js';
import { isInFolder } from '../util/host-paths.js';

/** Whoever runs the tests has to read them, and the harness makes its scripts executable. */
function opened(entry: HostEntry, name: string): HostEntry {
  const mode = entry.mode | (entry.type === 'directory' || name.endsWith('.sh') ? 0o755 : 0o644);
  return { ...entry, name, mode, uid: 0, gid: 0 };
}

const AS_GIT = { dot: true, nobrace: true, noext: true, nonegate: true, nocomment: true };

/** Leaves out each ignore file, and what it names. Among `entries`, a folder comes before what is in it. */
async function withoutIgnored(entries: HostEntry[], ignoreFile?: string): Promise<HostEntry[]> {
  const files = entries.filter(({ type, name }) => type === 'file' && posix.basename(name) === ignoreFile);
  const rules: { folder: string; glob: string; isKept: boolean; needsFolder: boolean }[] = [];
  for (const { name, read } of files.sort((a, b) => a.name.length - b.name.length))
    for (const line of (await text(read())).split(/ *\r?\n| +$/).filter((each) => /^[^#]/.test(each))) {
      const pattern = line.replace(/^!|\/$/g, '');
      const glob = pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`;
      const folder = name.slice(0, name.lastIndexOf('/') + 1);
      rules.push({ folder, glob, isKept: line.startsWith('!'), needsFolder: line.endsWith('/') });
    }
  const ignored = new Set(files.map(({ name }) => name));
  for (const { name, type } of entries) {
    const rule = rules.findLast(
      ({ folder, glob, needsFolder }) =>
        name.startsWith(folder) &&
        (type === 'directory' || !needsFolder) &&
        minimatch(name.slice(folder.length), glob, AS_GIT),
    );
    if (rule?.isKept === false || ignored.has(posix.dirname(name))) ignored.add(name);
  }
  return entries.filter(({ name }) => !ignored.has(name));
}

export interface UploadSource {
  taskFolder: string;
  ignoreFile?: string;
}

/** What the harness puts into `target`: each file, and what is in each folder. Nothing outside the task is read. */
export async function listUploads(
  paths: string[],
  target: string,
  { taskFolder, ignoreFile }: UploadSource,
): Promise<HostEntry[]> {
  const byName = new Map<string, HostEntry>();
  for (const path of paths) {
    if (!isInFolder(path, taskFolder)) throw new Error(`its ${basename(path)} leads out of the task's folder`);
    const real = await realpath(path);
    const top = await hostEntry(real, basename(path));
    const inside = top?.type === 'directory' && (await withoutIgnored(await listFolder(real), ignoreFile));
    for (const entry of inside || (top ? [top] : []))
      byName.set(entry.name, opened(entry, `${target.slice(1)}/${entry.name}`));
  }
  return [...byName.values()];
}

export function uploadOf(path: string, data: Buffer | string): HostEntry {
  return entryOf({ name: path.slice(1), bytes: Bytes.of(Buffer.from(data)), mode: 0o755 });
}

/** The shell scripts whose lines end in CR or CRLF. A shell takes the CR for a part of the command. */
export async function withCarriageReturns(files: HostEntry[]): Promise<string[]> {
  const broken: string[] = [];
  for (const { type, name, read } of files)
    if (type === 'file' && /\.(ba)?sh$/.test(name) && /\r\n|^[^\n]*\r/.test(await text(read())))
      broken.push(`/${name}`);
  return broken;
}

/** Covers names, modes and bytes, but no time, so that a new checkout has the same. */
export async function digestUploads(files: HostEntry[]): Promise<string> {
  const hash = createHash('sha256');
  for (const { type, name, mode, size, linkname, read } of files) {
    hash.update(JSON.stringify([type, name, mode, size, linkname]));
    if (type === 'file') for await (const chunk of read()) hash.update(chunk);
  }
  return hash.digest('hex');
}

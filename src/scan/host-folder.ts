import { createReadStream } from 'node:fs';
import { lstat, readdir, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { HostEntry } from './archives/tar-writer.js';

/** Links are kept as links, so nothing outside is read. Undefined for a socket, a pipe or a device. */
export async function hostEntry(path: string, name: string): Promise<HostEntry | undefined> {
  const stat = await lstat(path);
  const type = stat.isFile()
    ? 'file'
    : stat.isDirectory()
      ? 'directory'
      : stat.isSymbolicLink()
        ? 'symlink'
        : undefined;
  return (
    type && {
      name,
      type,
      mode: stat.mode & 0o7777,
      size: type === 'file' ? stat.size : 0,
      mtime: stat.mtime,
      uid: stat.uid,
      gid: stat.gid,
      linkname: type === 'symlink' ? await readlink(path) : undefined,
      read: () => createReadStream(path),
    }
  );
}

/** All below a folder of this machine: each folder before what is in it, and names in the order of their bytes. */
export async function listFolder(
  root: string,
  isEntered: (name: string) => boolean = () => true,
): Promise<HostEntry[]> {
  const entries: HostEntry[] = [];
  const visit = async (folder: string, prefix: string): Promise<void> => {
    for (const name of (await readdir(folder)).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))) {
      const entry = await hostEntry(join(folder, name), prefix + name);
      if (entry) entries.push(entry);
      if (entry?.type === 'directory' && isEntered(entry.name)) await visit(join(folder, name), `${entry.name}/`);
    }
  };
  await visit(root, '');
  return entries;
}

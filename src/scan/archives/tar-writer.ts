import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import type { Bytes } from '../bytes.js';

export interface PackedFile {
  name: string;
  bytes: Bytes;
  mode: number;
}

/** A file, folder or link of this machine. */
export interface HostEntry {
  /** With forward slashes, relative to the top of the tar. */
  name: string;
  type: 'file' | 'directory' | 'symlink';
  mode: number;
  size: number;
  mtime: Date;
  uid?: number;
  gid?: number;
  linkname?: string;
  read(): Readable;
}

export function packEntries(entries: Iterable<HostEntry>): Readable {
  const pack = tar.pack();
  const write = async (): Promise<void> => {
    for (const { read, ...header } of entries) {
      if (header.type === 'file') await pipeline(read(), pack.entry(header) as never);
      else
        await new Promise((resolve, reject) =>
          pack.entry(header, (error) => (error ? reject(error) : resolve(undefined))),
        );
    }
    pack.finalize();
  };
  write().catch((error) => pack.destroy(error));
  return Readable.from(pack, { objectMode: false });
}

export function entryOf({ name, bytes, mode }: PackedFile): HostEntry {
  return { name, type: 'file', mode, size: bytes.size, mtime: new Date(), read: () => Readable.from(bytes.chunks()) };
}

export function packTar(files: PackedFile[]): Readable {
  return packEntries(files.map(entryOf));
}

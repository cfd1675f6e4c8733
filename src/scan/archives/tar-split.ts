// Docker's classic store keeps a layer unpacked, beside an index of what its tar had between the files' contents.
// https://github.com/vbatts/tar-split
import { closeSync, constants, createReadStream, lstatSync, openSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { absolute, parentOf } from '../../util/paths.js';
import { Bytes } from '../bytes.js';

export interface SplitTar {
  /** The path of its `tar-split.json.gz`. */
  index: string;
  /** Where it is unpacked. */
  folder: string;
}

interface Line {
  type: number;
  /** In base64: a segment's bytes, or a file's checksum. */
  payload?: string | null;
  name?: string;
  size?: number;
}

const SEGMENT = 2;
const CHECKSUM_OF_NOTHING = 'AAAAAAAAAAA=';

/** Opens files by the names that an image gave them. No link is followed, since it would lead to a file of this machine. */
function openerWithin(root: string): (name: string, size: number) => number {
  const checked = new Set(['/']);
  const checkFolder = (folder: string): void => {
    if (checked.has(folder)) return;
    checkFolder(parentOf(folder));
    if (!lstatSync(root + folder).isDirectory()) throw new Error('a folder is a link');
    checked.add(folder);
  };
  return (name, size) => {
    checkFolder(parentOf(absolute(name)));
    const path = root + absolute(name);
    const stats = lstatSync(path);
    if (!stats.isFile() || stats.size !== size) throw new Error('a file is not the one that the index lists');
    return openSync(path, constants.O_RDONLY | constants.O_NOATIME);
  };
}

/** Gives the tar's bytes to `write`, in chunks that last only as long as the call. Its user checks their digest. */
export async function joinSplitTar({ index, folder }: SplitTar, write: (chunk: Buffer) => void): Promise<void> {
  const open = openerWithin(folder);
  const input = pipeline(createReadStream(index), createGunzip({ chunkSize: 256 * 1024 }), () => {});
  try {
    for await (const line of createInterface({ input })) {
      const { type, payload, name = '', size = 0 }: Line = JSON.parse(line);
      if (type === SEGMENT) write(Buffer.from(payload ?? '', 'base64'));
      if (type === SEGMENT || size === 0) continue;
      // Hard links that state their file's size could make a small layer fill the disk.
      if (payload === CHECKSUM_OF_NOTHING) throw new Error('an entry has a size and no content');
      const fd = open(name, size);
      try {
        new Bytes({ fd, offset: 0, size }).forEachChunk(write);
      } finally {
        closeSync(fd);
      }
    }
  } finally {
    input.destroy();
  }
}

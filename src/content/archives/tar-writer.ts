import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import type { Bytes } from '../bytes.js';

export interface PackedFile {
  name: string;
  bytes: Bytes;
  mode: number;
}

export function packTar(files: PackedFile[]): Readable {
  const pack = tar.pack();
  const write = async (): Promise<void> => {
    for (const { name, bytes, mode } of files) {
      await pipeline(Readable.from(bytes.chunks()), pack.entry({ name, size: bytes.size, mode }) as never);
    }
    pack.finalize();
  };
  write().catch((error) => pack.destroy(error));
  return Readable.from(pack, { objectMode: false });
}

import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import { writeAtomically } from '../../util/atomic-write.js';

// JSON lines, gzipped, under AES-GCM. Its tag also catches a file that is damaged, cut short or another's.
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const PIECE = 1024 * 1024;

export async function writeSealed(file: string, key: Buffer, lines: Iterable<unknown>): Promise<void> {
  function* serialised(): Generator<string> {
    for (const line of lines) yield `${JSON.stringify(line)}\n`;
  }
  async function* sealed(): AsyncGenerator<Buffer> {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, key, nonce);
    yield nonce;
    yield* pipeline(Readable.from(serialised(), { highWaterMark: 1 }), createGzip({ level: 1 }), cipher, () => {});
    yield cipher.getAuthTag();
  }
  await writeAtomically(file, sealed());
}

/** No line is visited before the whole file is known to be sound. */
export async function readSealed(file: string, key: Buffer, visit: (line: unknown) => void): Promise<void> {
  const stored = await readFile(file);
  const decipher = createDecipheriv(CIPHER, key, stored.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(stored.subarray(-TAG_BYTES));
  const packed = stored.subarray(NONCE_BYTES, -TAG_BYTES);
  // In place, since a large layer's table takes tens of megabytes.
  for (let at = 0; at < packed.length; at += PIECE) decipher.update(packed.subarray(at, at + PIECE)).copy(packed, at);
  decipher.final();
  const pending: Buffer[] = [];
  for await (const chunk of createGunzip({ chunkSize: Math.min(PIECE, 64 + 8 * packed.length) }).end(packed)) {
    let at = 0;
    for (let end = chunk.indexOf(10); end >= 0; at = end + 1, end = chunk.indexOf(10, at))
      visit(JSON.parse(Buffer.concat([...pending.splice(0), chunk.subarray(at, end)]).toString()));
    pending.push(chunk.subarray(at));
  }
}

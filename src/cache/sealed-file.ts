import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGzip, gunzip } from 'node:zlib';
import { writeAtomically } from '../model/atomic-write.js';

// JSON lines, gzipped, under AES-GCM. Its tag also catches a file that is damaged, cut short or another's.
const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export async function writeSealed(file: string, key: Buffer, lines: unknown[]): Promise<void> {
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

export async function readSealed(file: string, key: Buffer): Promise<unknown[]> {
  const stored = await readFile(file);
  const decipher = createDecipheriv(CIPHER, key, stored.subarray(0, NONCE_BYTES));
  decipher.setAuthTag(stored.subarray(-TAG_BYTES));
  const packed = decipher.update(stored.subarray(NONCE_BYTES, -TAG_BYTES));
  decipher.final();
  const text = await promisify(gunzip)(packed);
  const lines: unknown[] = [];
  for (let at = 0, end = text.indexOf(10); end >= 0; at = end + 1, end = text.indexOf(10, at))
    lines.push(JSON.parse(text.toString('utf8', at, end)));
  return lines;
}

import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import type { Content, Question, SecretHit } from '../model/entry.js';
import { LimitError, messageOf } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { sizeText } from '../model/text.js';
import { compressionOf, decompress } from './archives/compression.js';
import { Bytes, type BytesRef } from './bytes.js';
import { Examiner } from './examiner.js';

const examiner = new Examiner(workerData as Question);

export interface ExamineItem {
  path: string;
  link?: string;
  /** Where a regular file's bytes are. */
  range?: [offset: number, size: number];
}

export interface Unpacked {
  digest: string;
  size: number;
  /** Of the blob as it is stored. */
  storedDigest: string;
}

const jobs = {
  async examine(input: {
    tar: BytesRef;
    items: ExamineItem[];
  }): Promise<{ content?: Content; nameSecrets: SecretHit[] }[]> {
    const tar = new Bytes(input.tar);
    const results = [];
    for (const { path, link, range } of input.items) {
      const content = range && (await examiner.examine(path, tar.slice(...range)));
      results.push({ content, nameSecrets: examiner.secretsInName(`${path}\n${link ?? ''}`) });
    }
    return results;
  },

  /** The digest and size of a blob once it is plain. With `into`, the plain bytes are written to that descriptor. */
  async unpack(input: { blob: BytesRef; into?: number }): Promise<Unpacked> {
    const blob = new Bytes(input.blob);
    const compression = compressionOf(blob.read(0, 8));
    const hash = createHash('sha256');
    let size = 0;
    for await (const chunk of compression ? decompress(blob, compression) : blob.chunks()) {
      size += chunk.length;
      if (size > LIMITS.layerBytes) throw new LimitError(`larger than the limit of ${sizeText(LIMITS.layerBytes)}`);
      hash.update(chunk);
      if (input.into !== undefined) writeFileSync(input.into, chunk);
    }
    const digest = `sha256:${hash.digest('hex')}`;
    const stored = createHash('sha256');
    for (const chunk of compression ? blob.chunks() : []) stored.update(chunk);
    return { digest, size, storedDigest: compression ? `sha256:${stored.digest('hex')}` : digest };
  },
};

export type Jobs = typeof jobs;

parentPort?.on('message', ({ job, input }: { job: keyof Jobs; input: never }) => {
  jobs[job](input).then(
    (result) => parentPort?.postMessage({ result }),
    (error) => parentPort?.postMessage({ error: messageOf(error) }),
  );
});

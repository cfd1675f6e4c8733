import { createHash } from 'node:crypto';
import type { MessagePort } from 'node:worker_threads';
import { messageOf } from '../util/errors.js';
import { type Compression, decompress } from './archives/compression.js';
import { joinSplitTar, type SplitTar } from './archives/tar-split.js';
import { Bytes, type BytesRef } from './bytes.js';
import type { Content, Searches, SecretHit } from './entry.js';
import type { Finds } from './finds.js';
import { LayerWriter } from './layer-writer.js';
import { type PackJobs, packJobs } from './pack-jobs.js';
import { digestOf, PIECE, Scanner, type Searched } from './scanner.js';

const READ_AHEAD = 256 * 1024;

export interface ScanInput {
  path: string;
  link?: string;
  attributes?: string;
  /** Anyone can have these bytes, so only answers are looked for in them. */
  isPublic?: boolean;
  /** Where its bytes are in the source. Missing for anything but a regular file. */
  range?: [offset: number, size: number];
  /** For a large file, which several threads have worked on. */
  searched?: Searched;
}

export interface ScanResult {
  content?: Content;
  nameSecrets: SecretHit[];
}

/** What a worker thread can be asked to do. */
export interface Jobs extends PackJobs {
  scan(input: { source: BytesRef; inputs: ScanInput[] }): Promise<ScanResult[]>;
  digest(input: { source: BytesRef; name: 'sha256' | 'blobId' }): Promise<string>;
  search(input: { source: BytesRef; start: number; end: number; isPublic: boolean }): Promise<Finds>;
  /** Writes the plain bytes to the descriptor `into`, and returns their number. */
  decompress(input: { source: BytesRef; method: Compression; into: number }): Promise<number>;
  /** Writes the tar to the descriptor `into`. */
  joinSplitTar(input: { tar: SplitTar; into: number }): Promise<{ size: number; digest: string }>;
}

/** Gives the bytes of rising ranges. Those of small files are read many at a time, into the same memory. */
function rangeReader(source: Bytes, inputs: ScanInput[], memory: Buffer): (offset: number, size: number) => Bytes {
  const [lastOffset, lastSize] = inputs.findLast(({ range }) => range)?.range ?? [0, 0];
  const all = source.slice(0, lastOffset + lastSize);
  let [held, start] = [all.slice(0, 0), 0];
  return (offset, size) => {
    if (size > PIECE) return source.slice(offset, size);
    if (offset + size > start + held.size)
      [held, start] = [Bytes.of(all.readInto(memory.subarray(0, Math.max(size, READ_AHEAD)), offset)), offset];
    return held.slice(offset - start, size);
  };
}

export function serveJobs(port: MessagePort, searches: Searches): void {
  const scanner = new Scanner(searches);
  const withoutSecrets = scanner.withoutSecrets();
  const scannerFor = (isPublic?: boolean): Scanner => (isPublic ? withoutSecrets : scanner);
  // A thread has one job at a time.
  const memory = Buffer.allocUnsafe(PIECE);
  const jobs: Jobs = {
    async scan({ source, inputs }) {
      const results: ScanResult[] = [];
      const bytesAt = rangeReader(new Bytes(source), inputs, memory);
      for (const { path, link, attributes, isPublic, range, searched } of inputs) {
        const content = range && (await scannerFor(isPublic).scan(path, bytesAt(...range), searched));
        results.push({ content, nameSecrets: scanner.secretsInName([path, link, attributes].join('\n')) });
      }
      return results;
    },

    ...packJobs(scannerFor),

    digest: async ({ source, name }) => digestOf(new Bytes(source), name),

    search: async ({ source, start, end, isPublic }) => scannerFor(isPublic).search(new Bytes(source), start, end),

    async decompress({ source, method, into }) {
      const chunks = decompress(new Bytes(source), method);
      const output = new LayerWriter(into);
      for (;;) {
        const next = await chunks.next();
        if (next.done && next.value.size > 0) throw new Error('other bytes follow its compressed data');
        if (next.done) return output.end();
        output.write(next.value);
      }
    },

    async joinSplitTar({ tar, into }) {
      const hash = createHash('sha256');
      const output = new LayerWriter(into);
      await joinSplitTar(tar, (chunk) => {
        hash.update(chunk);
        output.write(chunk);
      });
      return { size: output.end(), digest: `sha256:${hash.digest('hex')}` };
    },
  };
  port.on('message', ({ job, input }: { job: keyof Jobs; input: never }) => {
    jobs[job](input).then(
      (result) => port.postMessage({ result }),
      (error) => port.postMessage({ error: messageOf(error) }),
    );
  });
}

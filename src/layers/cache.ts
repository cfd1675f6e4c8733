import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGzip, gunzip } from 'node:zlib';
import { writeAtomically } from '../model/atomic-write.js';
import { messageOf } from '../model/errors.js';
import { digestOf } from '../model/text.js';
import { codeDigest } from '../model/version.js';

export interface CacheOptions {
  /** Missing for `--no-cache`. */
  folder?: string;
  maxBytes: number;
  /** Whether a text is free of secrets. */
  isSafe(text: string): boolean;
  warn(message: string): void;
}

const OWN_FILE = /^[0-9a-f]{32}\.gz(\..*\.tmp)?$/;

export function defaultCacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const platformFolder =
    process.platform === 'darwin' ? join(homedir(), 'Library/Caches') : (LOCALAPPDATA ?? join(homedir(), '.cache'));
  return join(XDG_CACHE_HOME || platformFolder, 'audit-cleanroom');
}

/** Stays with the cache, since its keys are made with it. A cache that cannot keep one just never hits. */
export function saltOf(folder: string | undefined): string {
  const fresh = randomBytes(16).toString('hex');
  if (!folder) return fresh;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, 'salt'), fresh, { flag: 'wx' });
  } catch {
    // There is one already, or none can be written.
  }
  try {
    return readFileSync(join(folder, 'salt'), 'utf8') || fresh;
  } catch {
    return fresh;
  }
}

/**
 * Results on disk, as gzipped JSON lines. Each key covers the code that made the result, so a changed rule never meets
 * a stale one. Files are replaced atomically, so runs can share a folder. Any trouble means a miss, never a failure.
 */
export class Cache {
  private hasWarned = false;
  private hasWritten = false;

  constructor(private readonly options: CacheOptions) {}

  async read(key: unknown[]): Promise<unknown[] | undefined> {
    if (!this.options.folder) return undefined;
    const { file, id } = this.locate(key);
    try {
      // gzip's checksum catches damage, and the first and last line catch a file that is another's or cut short.
      const text = await promisify(gunzip)(await readFile(file));
      const lines: unknown[] = [];
      for (let at = 0, end = text.indexOf(10); end >= 0; at = end + 1, end = text.indexOf(10, at)) {
        lines.push(JSON.parse(text.toString('utf8', at, end)));
      }
      if (lines.shift() !== id || lines.pop() !== id) return undefined;
      await utimes(file, new Date(), new Date()).catch(() => {});
      return lines;
    } catch {
      return undefined;
    }
  }

  async write(key: unknown[], lines: Iterable<unknown>): Promise<void> {
    const { folder, warn } = this.options;
    if (!folder) return;
    const { file, id } = this.locate(key);
    function* serialised(): Generator<string> {
      for (const part of [[id], lines, [id]]) for (const line of part) yield `${JSON.stringify(line)}\n`;
    }
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeAtomically(
        file,
        pipeline(Readable.from(serialised(), { highWaterMark: 1 }), createGzip({ level: 1 }), () => {}),
      );
      this.hasWritten = true;
    } catch (error) {
      if (!this.hasWarned) warn(`the cache cannot be written, so the next run will be as slow: ${messageOf(error)}`);
      this.hasWarned = true;
    }
  }

  async remove(key: unknown[]): Promise<void> {
    if (this.options.folder) await rm(this.locate(key).file, { force: true }).catch(() => {});
  }

  /** For a small result. One that holds a secret is computed anew each time. */
  async remember<T>(key: unknown[], compute: () => Promise<T>): Promise<T> {
    const [stored] = (await this.read(key)) ?? [];
    if (stored !== undefined) return stored as T;
    const value = await compute();
    if (this.options.isSafe(typeof value === 'string' ? value : JSON.stringify(value))) await this.write(key, [value]);
    return value;
  }

  /** Removes the entries that were used longest ago, until the rest fit. */
  async prune(): Promise<void> {
    const { folder, maxBytes } = this.options;
    if (!folder || !this.hasWritten) return;
    const files = (await readdir(folder).catch(() => []))
      .filter((name) => OWN_FILE.test(name))
      .map((name) => join(folder, name));
    const sized = await Promise.all(
      files.map((file) =>
        stat(file).then(
          ({ size, mtimeMs }) => [{ file, size, mtimeMs }],
          () => [],
        ),
      ),
    );
    let total = 0;
    for (const { file, size } of sized.flat().sort((a, b) => b.mtimeMs - a.mtimeMs)) {
      total += size;
      if (total > maxBytes) await rm(file).catch(() => {});
    }
  }

  private locate(key: unknown[]): { file: string; id: string } {
    const id = digestOf([codeDigest(), key]);
    return { id, file: join(this.options.folder ?? '', `${id}.gz`) };
  }
}

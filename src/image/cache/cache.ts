import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, rm, stat, utimes } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Redactor } from '../../scan/secrets/redactor.js';
import { messageOf } from '../../util/errors.js';
import { digestOf } from '../../util/text.js';
import { programDigest } from '../../util/version.js';
import { givesSecretAway } from './admission.js';
import { readSealed, writeSealed } from './sealed-file.js';

interface CacheOptions {
  /** Missing for `--no-cache`. */
  folder?: string;
  maxBytes: number;
  redactor: Redactor;
  signal: AbortSignal;
  warn(message: string): void;
}

/** Version 0.1 wrote `.gz` files, which are not sealed. */
const OWN_FILE = /^[0-9a-f]{32}\.(sealed|gz)(\..*\.tmp)?$/;

export function defaultCacheFolder(): string {
  const { XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const platformFolder =
    process.platform === 'darwin' ? join(homedir(), 'Library/Caches') : (LOCALAPPDATA ?? join(homedir(), '.cache'));
  return join(XDG_CACHE_HOME || platformFolder, 'audit-cleanroom');
}

/** Stays with the cache, since its keys are made with it. A cache that cannot keep one just never hits. */
export function loadOrCreateSalt(folder: string | undefined): string {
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
 * The only way by which a result reaches the cache's folder. Nothing that gives a secret away is written. The rest is
 * sealed with its key, which the folder does not hold, since the hash of any file may be that of an unknown secret.
 * Each key covers the program that made the result. Runs can share a folder, and any trouble means a miss.
 */
export class Cache {
  private hasWarned = false;
  private hasWritten = false;

  constructor(private readonly options: CacheOptions) {}

  async read(key: unknown[]): Promise<unknown[] | undefined> {
    const lines: unknown[] = [];
    return (await this.readEach(key, (line) => lines.push(line))) ? lines : undefined;
  }

  /** For an entry that is too large to hold twice. Where it returns false, the lines so far count for nothing. */
  async readEach(key: unknown[], visit: (line: unknown) => void): Promise<boolean> {
    if (!this.options.folder) return false;
    const { file, seal } = this.locate(key);
    try {
      await readSealed(file, seal, visit);
    } catch {
      return false;
    }
    await utimes(file, new Date(), new Date()).catch(() => {});
    return true;
  }

  /** Where the lines are refused, an earlier entry goes too: it was made before the secret was known. */
  async write(key: unknown[], lines: Iterable<unknown>): Promise<void> {
    const { folder, redactor, signal, warn } = this.options;
    if (!folder) return;
    const { file, seal } = this.locate(key);
    let isRefused = false;
    function* admitted(): Generator<unknown> {
      for (const line of lines) {
        signal.throwIfAborted();
        isRefused = givesSecretAway(line, redactor);
        if (isRefused) throw new Error('it gives a secret away');
        yield line;
      }
    }
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeSealed(file, seal, admitted());
      this.hasWritten = true;
    } catch (error) {
      signal.throwIfAborted();
      // A write that failed may not have come to the line that would be refused.
      await rm(file, { force: true }).catch(() => {});
      if (isRefused) return;
      if (!this.hasWarned) warn(`the cache cannot be written, so the next run will be as slow: ${messageOf(error)}`);
      this.hasWarned = true;
    }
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
      if (total > maxBytes || file.endsWith('.gz')) await rm(file).catch(() => {});
    }
  }

  private locate(key: unknown[]): { file: string; seal: Buffer } {
    const seal = digestOf([programDigest(), key], 64);
    return { file: join(this.options.folder ?? '', `${digestOf(seal)}.sealed`), seal: Buffer.from(seal, 'hex') };
  }
}

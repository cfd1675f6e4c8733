import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../../util/errors.js';
import { readTextFile } from '../../util/text-file.js';

/** In characters, with a flat price for each file and value. */
const BUDGET = 4_000_000;

/** Opens a project's files, and keeps one budget for all that aliases, variables, `extends` and `include` multiply. */
export class ProjectFiles {
  readonly seen = new Set<string>();
  readonly unread = new Set<string>();
  private spent = 0;

  constructor(private readonly mayRead: (path: string) => boolean) {}

  spend(characters: number, file: string): void {
    this.spent += characters;
    if (this.spent > BUDGET) throw new UsageError(`${file}: the project is too large once it is written out`);
  }

  async read(file: string): Promise<string> {
    this.seen.add(file);
    const stats = existsSync(file) ? statSync(file) : undefined;
    // A named pipe would never end.
    if (stats && !stats.isFile()) throw new UsageError(`cannot read ${file}: it is not a regular file`);
    this.spend(2000 + (stats?.size ?? 0), file);
    return readTextFile(file);
  }

  /** Whether a file that a document leads to can be read. If that is a loss, it is noted as `what`. */
  admit(file: string, what: string, required = true): boolean {
    if (file === '/dev/null') return false;
    const isAtHome = file.startsWith('~');
    if (!isAtHome) this.seen.add(file);
    const exists = !isAtHome && existsSync(file);
    if (exists && this.mayRead(file)) return true;
    if (exists || required || isAtHome) this.unread.add(what);
    return false;
  }
}

/** Leaves a path in the caller's home as it is. */
export const locate = (folder: string, path: string): string => (path.startsWith('~') ? path : resolve(folder, path));

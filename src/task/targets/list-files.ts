import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../util/errors.js';
import { Glob } from '../../util/glob.js';
import { isFolder } from '../layouts/layout.js';

const isHidden = (path: string): boolean => /(^|[\\/])\./.test(path);

/** The shards of a dataset: at any depth, or only directly in the folders `only`. */
export function parquetFilesIn(root: string, only?: string[]): string[] {
  const folders = (only ?? ['.']).map((name) => join(root, name)).filter(isFolder);
  return folders.flatMap((folder) =>
    readdirSync(folder, { recursive: !only, encoding: 'utf8' })
      .filter((name) => /\.parquet$/i.test(name) && !isHidden(name) && !isFolder(join(folder, name)))
      .sort()
      .map((name) => join(folder, name)),
  );
}

/** For a glob that no shell has expanded, as in a CI step's arguments. A plain path stands for itself. */
export function expandGlob(pattern: string): string[] {
  const [, base = '', rest] = /^([^*?[{]*\/)?([^/]*[*?[{].*)$/s.exec(pattern) ?? [];
  if (!rest) return [pattern];
  const glob = new Glob(`/${rest.replace(/\/$/, '')}`);
  const walk = (folder: string, state: number[]): string[] =>
    (isFolder(folder) ? readdirSync(folder).sort() : []).flatMap((name) => {
      const [path, inner] = [join(folder, name), glob.next(state, name)];
      if (inner.length === 0 || isHidden(name) || !existsSync(path)) return [];
      return glob.isMatch(inner) ? [path] : walk(path, inner);
    });
  const paths = walk(base || '.', glob.start).filter((path) => !rest.endsWith('/') || isFolder(path));
  if (paths.length === 0) throw new UsageError(`no file matches ${pattern}`);
  return paths;
}

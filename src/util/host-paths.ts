import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';

/** Whether a path of this machine exists and lies in a folder, once the links of both are followed. */
export function isInFolder(path: string, folder: string): boolean {
  if (!existsSync(path)) return false;
  const way = relative(realpathSync(folder), realpathSync(path));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/**
 * Where a task may keep answers that it shares with others: its repository, else the folder above that of the tasks.
 */
export function benchmarkOf(taskFolder: string): string {
  return repositoryOf(taskFolder) ?? dirname(dirname(taskFolder));
}

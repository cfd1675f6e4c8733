import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { isInFolder, repositoryOf } from '../util/host-paths.js';

/** What a task may have of a path of the host. `only` lists a folder's files where it is not to be taken whole. */
export interface Share {
  only?: string[];
  isPartial?: boolean;
}

function listFiles(repository: string, path: string, ...flags: string[]): string[] {
  // A repository's own config could name a program for git to run.
  const git = ['-C', repository, '-c', 'core.fsmonitor=', '--literal-pathspecs'];
  const args = [...git, 'ls-files', '-z', ...flags, '--', relative(repository, path) || '.'];
  const listing = execFileSync('git', args, { encoding: 'utf8', maxBuffer: 2 ** 30, stdio: 'pipe' });
  return listing.split('\0').filter(Boolean);
}

/**
 * A task may use all of its folder. Elsewhere in its repository it gets only what git tracks, since a maintainer's
 * checkout also holds keys and results. Undefined for any other path.
 */
export function shareOf(path: string, taskFolder: string): Share | undefined {
  if (isInFolder(path, taskFolder)) return {};
  const repository = repositoryOf(realpathSync(taskFolder));
  if (!repository || !isInFolder(path, repository)) return undefined;
  const real = realpathSync(path);
  try {
    const tracked = listFiles(repository, real).filter((name) => existsSync(`${repository}/${name}`));
    if (tracked.length === 0) return undefined;
    if (!statSync(real).isDirectory()) return {};
    // A submodule is listed as one name, and its files are not.
    const hasGit = real === repository || tracked.some((name) => existsSync(`${repository}/${name}/.git`));
    return {
      only: tracked.map((name) => relative(real, `${repository}/${name}`)),
      isPartial: hasGit || listFiles(repository, real, '--others').length > 0,
    };
  } catch {
    // With no git, nothing is known to be tracked.
    return undefined;
  }
}

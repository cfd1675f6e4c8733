import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, UsageError } from '../model/errors.js';
import { repositoryOf } from '../model/host-paths.js';

async function git(repository: string, ...args: string[]): Promise<string> {
  return (await promisify(execFile)('git', ['-C', repository, ...args], { maxBuffer: 2 ** 30 })).stdout;
}

/** The files that differ from the ref, committed or not, and every folder above them. */
async function changedPaths(repository: string, ref: string): Promise<Set<string>> {
  let names: string;
  try {
    const commit = (await git(repository, 'rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`)).trim();
    names =
      (await git(repository, 'diff', '--name-only', '--no-renames', '--ignore-submodules=none', '-z', commit, '--')) +
      (await git(repository, 'ls-files', '--others', '--exclude-standard', '-z'));
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim().split('\n')[0] || messageOf(error);
    throw new UsageError(
      `--changed-since: git cannot compare ${repository} with "${ref}" (${cause}). It takes one ref, which a shallow clone has to fetch first`,
    );
  }
  const paths = new Set<string>();
  for (const name of names.split('\0').filter(Boolean)) {
    for (let path = join(repository, name); path !== repository; path = dirname(path)) paths.add(path);
    paths.add(repository);
  }
  return paths;
}

/** Of the folders, those that differ from a git ref. */
export async function changedFolders(folders: string[], ref: string): Promise<Set<string>> {
  const byRepository = new Map<string, Set<string>>();
  const changed = new Set<string>();
  for (const folder of folders) {
    const real = realpathSync(folder);
    const repository = repositoryOf(real);
    if (!repository) throw new UsageError(`--changed-since: ${folder} is in no git repository`);
    const paths = byRepository.get(repository) ?? (await changedPaths(repository, ref));
    byRepository.set(repository, paths);
    // A task that is a link has changed also where only the link has.
    const link = join(realpathSync(dirname(folder)), basename(folder));
    if (paths.has(real) || paths.has(link)) changed.add(folder);
  }
  return changed;
}

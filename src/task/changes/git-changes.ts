import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, parse, relative, resolve, sep } from 'node:path';
import { promisify } from 'node:util';
import { messageOf, UsageError } from '../../util/errors.js';
import { repositoryOf } from '../../util/host-paths.js';
import { decodeText, readTextFile } from '../../util/text-file.js';

const MOST_LINKS = 40;

async function git(repository: string, args: string[], input = ''): Promise<Buffer> {
  const running = promisify(execFile)('git', ['-C', repository, ...args], { maxBuffer: 2 ** 30, encoding: 'buffer' });
  // Most commands end without reading it.
  running.child.stdin?.on('error', () => {}).end(input);
  return (await running).stdout;
}

interface Repository {
  folder: string;
  commit: string;
  /** The paths that differ, and every folder above them. */
  tracked: Set<string>;
  untracked: Set<string>;
  /** Where each folder stood that files were moved from, by where they are now. */
  origins: Map<string, string>;
}

function withFolders(names: string, repository: string): Set<string> {
  const paths = new Set<string>();
  for (const name of names.split('\0').filter(Boolean)) {
    for (let path = resolve(repository, name); path !== repository; path = dirname(path)) paths.add(path);
    paths.add(repository);
  }
  return paths;
}

/** `listing` has a status, the old name and the new one for each file. */
function originsIn(listing: string, repository: string): Map<string, string> {
  const origins = new Map<string, string>();
  for (const [, old = '', now = ''] of listing.matchAll(/R\d*\0([^\0]+)\0([^\0]+)\0/g)) {
    let [from, to] = [resolve(repository, old), resolve(repository, now)];
    while (basename(from) === basename(to) && from !== to) {
      [from, to] = [dirname(from), dirname(to)];
      if (!existsSync(from)) origins.set(to, from);
    }
  }
  return origins;
}

async function compare(folder: string, ref: string): Promise<Repository> {
  const text = async (...args: string[]): Promise<string> => (await git(folder, args)).toString();
  try {
    const commit = (await text('rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`)).trim();
    const diff = ['diff', '--name-only', '--no-renames', '--ignore-submodules=none', '-z'];
    const tracked = (await text(...diff, commit, '--')) + (await text(...diff, '--cached', commit, '--'));
    const untracked = await text('ls-files', '--others', '--exclude-standard', '-z');
    const moves = await text('diff', '--name-status', '--find-renames', '--diff-filter=R', '-z', commit, '--');
    return {
      folder,
      commit,
      tracked: withFolders(tracked, folder),
      untracked: withFolders(untracked, folder),
      origins: originsIn(moves, folder),
    };
  } catch (error) {
    const cause = (error as { stderr?: Buffer }).stderr?.toString().trim().split('\n')[0] || messageOf(error);
    throw new UsageError(
      `--changed-since: git cannot compare ${folder} with "${ref}" (${cause}). It takes one ref, which a shallow clone has to fetch first`,
    );
  }
}

function targetOf(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

/** Each link that a path leads through, and last where it ends. It need not exist. */
function wayTo(path: string): string[] {
  const way: string[] = [];
  const names = resolve(path).split(sep);
  let at = parse(resolve(path)).root;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = resolve(at, name);
    const target = way.length < MOST_LINKS ? targetOf(next) : undefined;
    if (target === undefined) at = next;
    else {
      way.push(next);
      names.unshift(parse(target).root, ...target.split(sep));
    }
  }
  return [...way, at];
}

/** What differs from a git ref in the repositories of some tasks, committed or not. */
export class GitChanges {
  private constructor(
    readonly ref: string,
    private readonly repositories: Repository[],
  ) {}

  static async open(tasks: string[], ref: string): Promise<GitChanges> {
    if (tasks.length === 0) throw new UsageError('--changed-since compares the folders of tasks, and no target is one');
    const folders = tasks.map((task) => {
      const folder = repositoryOf(realpathSync(task));
      if (!folder) throw new UsageError(`--changed-since: ${task} is in no git repository`);
      return folder;
    });
    const repositories: Repository[] = [];
    for (const folder of new Set(folders)) repositories.push(await compare(folder, ref));
    return new GitChanges(ref, repositories);
  }

  /** Where a folder stood at the ref, if git sees that it was moved. */
  originOf(folder: string): string | undefined {
    const real = realpathSync(folder);
    return this.repositoryWith(real)?.origins.get(real);
  }

  /** Whether git tracks a change to it. A pull request can bring no other. */
  hasTracked(path: string): boolean {
    return this.changedStep(path, ['tracked']) !== undefined;
  }

  /** Whether it has changed, or anything below it, or anything that a link there leads to. */
  bearsOn(path: string, seen = new Set<string>()): boolean {
    if (this.changedStep(path)) return true;
    const real = wayTo(path).at(-1) as string;
    if (seen.has(real) || !this.repositoryWith(real) || !existsSync(real) || !statSync(real).isDirectory())
      return false;
    seen.add(real);
    const inner = readdirSync(real, { withFileTypes: true }).filter(
      (entry) => !entry.isFile() && entry.name !== '.git',
    );
    return inner.some(({ name }) => this.bearsOn(join(real, name), seen));
  }

  /** A file's text as it stands at the ref. Rejects where there was no such file. */
  readonly readEarlier = async (file: string): Promise<string> => {
    const step = this.changedStep(file);
    const repository = step && this.repositoryWith(step);
    if (!repository) return readTextFile(file);
    const [first = file] = wayTo(file).filter((each) => this.repositoryWith(each) === repository);
    // The first link on the way may be a folder above the file.
    const spelled = relative(repository.folder, resolve(file));
    const name = spelled.startsWith('..') ? relative(repository.folder, first) : spelled;
    const asked = `${repository.commit}:${name.replaceAll(sep, '/')}\n`;
    const answer = await git(repository.folder, ['cat-file', '--batch', '--follow-symlinks'], asked);
    const end = answer.indexOf('\n');
    if (!/^\w+ blob \d+$/.test(answer.toString('latin1', 0, end))) throw new UsageError(`${this.ref} has no ${file}`);
    return decodeText(answer.subarray(end + 1, -1), file);
  };

  private repositoryWith(path: string): Repository | undefined {
    const holders = this.repositories.filter(({ folder }) => path === folder || path.startsWith(folder + sep));
    return holders.sort((a, b) => b.folder.length - a.folder.length)[0];
  }

  private changedStep(path: string, kinds: ('tracked' | 'untracked')[] = ['tracked', 'untracked']): string | undefined {
    const way = wayTo(path);
    // Of a submodule, git names only the top.
    const inner = repositoryOf(way.at(-1) as string);
    const steps = inner && !this.repositories.some(({ folder }) => folder === inner) ? [...way, inner] : way;
    return steps.find((step) => kinds.some((kind) => this.repositoryWith(step)?.[kind].has(step)));
  }
}

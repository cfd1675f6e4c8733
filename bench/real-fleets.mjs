// Fleets whose images each have a large layer of their own.
import { execFileSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { condaTar, debianTar, npmTar, part } from './parts.mjs';

const NPM = [
  'eslint prettier',
  'jest',
  'webpack webpack-cli terser',
  '@babel/core @babel/preset-env core-js',
  'mocha chai sinon nyc',
  'karma jasmine rollup',
  'gulp lodash moment',
  'express mongoose rxjs',
  'typescript date-fns',
];
const CONDA = [
  'python=3.9 requests pytest',
  'python=3.10 sympy',
  'python=3.11 django',
  'python=3.11 sphinx flask',
  'python=3.12 pylint sqlalchemy',
];

const debian = () => debianTar('git', 'git');
const npm = (at) => npmTar(`npm-${at}`, NPM[at]);
const conda = (at) => condaTar(`conda-${at}`, CONDA[at]);

/** Each has a conda environment and two `node_modules`, and the first 180 differ in which. */
export function withInstalls(count) {
  const pairs = NPM.flatMap((_, first) => NPM.slice(first + 1).map((_, step) => [first, first + 1 + step]));
  return Array.from({ length: count }, (_, at) => ({
    name: `install-${at}`,
    base: debian(),
    parts: [conda(at % CONDA.length), ...pairs[at % pairs.length].map(npm)],
  }));
}

export const withOneInstall = (count) =>
  Array.from({ length: count }, (_, at) => ({ name: `npm-${at}`, base: debian(), parts: [npm(at % NPM.length)] }));

/** As SWE-bench leaves them: a commit's parent with all its past, and the commit as the patch. */
function clonesOf(repository, count) {
  const git = (...args) => execFileSync('git', ['-C', repository, ...args], { encoding: 'utf8', maxBuffer: 1e9 });
  const ids = git('rev-list', '--first-parent', 'HEAD', '--', '*.js', '*.ts', '*.py').trim().split('\n');
  const newerHalf = ids.length / 2;
  if (newerHalf < count) throw new Error(`${repository} has too few commits for ${count} tasks.`);
  const clone = `git init -q -b main testbed; cd testbed
    echo "$2" | git -C "$1" pack-objects -q --revs --delta-base-offset --stdout | git index-pack --stdin > /dev/null
    git reset -q --hard "$2"; tar -C .. -c testbed`;
  return Array.from({ length: count }, (_, at) => {
    const fix = ids[Math.floor((at * newerHalf) / count)];
    const base_commit = git('rev-parse', `${fix}^`).trim();
    const name = `clone-${base_commit.slice(0, 12)}`;
    const row = { base_commit, patch: git('diff', base_commit, fix) };
    return { name, base: debian(), parts: [part(name, clone, repository, base_commit)], row };
  });
}

/** `folders` lists git repositories, in the form of PATH. */
export function withHistories(folders, count) {
  const repositories = folders.split(delimiter);
  return repositories.flatMap((each) => clonesOf(each, Math.ceil(count / repositories.length))).slice(0, count);
}

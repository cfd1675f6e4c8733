import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repaired } from '../../../test/support/repairs.js';
import { FIX_COMMIT, repoLayer } from '../../../test/support/repos.js';
import { benchmarkWith, harborTask } from '../../../test/support/tasks.js';

const SMITH = 'acme__ledger.1a2b3c4d.func_basic__x7k2m9qa';
const withRef = (ref) => repoLayer(`git fetch -q --no-tags $U main:${ref}; git pack-refs --all`);
const GRADED = withRef('refs/heads/graded');
const cut = ({ layer = GRADED, files = {}, image, ...options }) =>
  repaired({ layers: [layer, files], config: { WorkingDir: '/work', ...image } }, options);
const taskWith = (files) => join(benchmarkWith(harborTask('t', files)), 't');

test.each([
  [`The harness may check out refs/remotes/origin/${SMITH}`, { layer: withRef(`refs/remotes/origin/${SMITH}`) }],
  ['The harness may check out refs/tags/t', { layer: withRef('refs/tags/t'), task: taskWith({}) }],
  ["The task's start names refs/heads/graded", { image: { Cmd: ['git', 'checkout', 'graded'] } }],
  ["The task's environment names refs/heads/graded", { image: { Env: ['TASK_BRANCH=graded'] } }],
  [
    "The task's test script names refs/remotes/origin/main",
    { layer: withRef('refs/remotes/origin/main'), config: { testCommand: 'git show origin/main:test.sh | sh' } },
  ],
  [
    `The task's test script names the object ${FIX_COMMIT.slice(0, 9)}`,
    { config: { testCommand: `AT=${FIX_COMMIT.slice(0, 9)}\ngit checkout $AT -- tests` } },
  ],
  [
    '/opt/prepare.sh, which the task runs, names refs/heads/graded',
    {
      image: { Entrypoint: ['start'] },
      files: { 'usr/bin/start': '#!/bin/sh\n. /opt/prepare.sh', 'opt/prepare.sh': 'git diff HEAD..graded' },
    },
  ],
  ['/root/.bashrc, which the task runs, names refs/heads/graded', { files: { 'root/.bashrc': 'git checkout graded' } }],
  [
    '/work/Makefile, which the task runs, names refs/heads/graded',
    { config: { testCommand: 'make check' }, files: { 'work/Makefile': 'check:\n\tgit checkout graded\n' } },
  ],
  ['The instruction names refs/heads/graded', { task: taskWith({ 'instruction.md': 'Merge the branch `graded`.' }) }],
  ["The task's solution looks for lost commits", { task: taskWith({ 'solution/solve.sh': 'git reflog | head' }) }],
])('a cut is refused: %s', async (why, options) => {
  const { after, left } = await cut(options);
  expect([after, left]).toEqual([undefined, { '/work/.git': expect.stringContaining(`${why}, which would be lost`) }]);
});

test('a cut is made where the task names only what stays, or uses the word for something else', async () => {
  const testCommand = 'git checkout main -- tests; git diff v0.1 HEAD; git reflog expire --all && pytest -k graded';
  const { actions, findings } = await cut({ config: { testCommand }, image: { Env: ['MODE=graded'] } });
  expect([actions, findings]).toEqual([['cut-history /work/.git'], []]);
});

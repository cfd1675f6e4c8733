import { expect, test } from 'vitest';
import { fileWith, shell } from '../../test/support/files.js';
import { projectLayer, under } from '../../test/support/projects.js';
import { inLayers, repaired } from '../../test/support/repairs.js';

const NEWS = '## Next\n\n- fix(cee) case is a keyword and no call, reported in issue 4411\n';
const GUARD = 'def check(rows):\n    raise ValueError("a delivery cannot hold fewer than no crates at all")\n';
const BASE = {
  'NEWS.md': '## Next\n',
  'src/cee.js': 'skip(1);\n',
  'app/limits.py': 'MOST = 1\n',
  'app/guard.py': '',
  'app/other.py': '',
};
const PROJECT = projectLayer([BASE]);
const patchOf = (changes) => {
  const files = { ...under('a', BASE), ...under('b', { ...BASE, ...changes }) };
  return fileWith('gold.patch', shell('git diff --no-index --no-prefix a b || :', files));
};
// Only the changelog is long enough to be recognised.
const PATCH = patchOf({ 'NEWS.md': NEWS, 'src/cee.js': 'skip(2);\n' });
const withBuild = (files, patch = PATCH) =>
  repaired({ layers: [PROJECT, files], config: { WorkingDir: '/work' } }, { patch });

test.each([
  ['work/build/docs/NEWS.md', 'work/build/all.min.js'],
  ['work/build/NEWS.md', 'work/dist/program'],
  ['work/public/NEWS.md', 'work/public/bundle.js'],
  ['srv/www/NEWS.md', 'srv/www/js/cee.js'],
  ['srv/www/NEWS.md', 'srv/www/app.js'],
  ['opt/node_modules/other/NEWS.md', 'opt/node_modules/other/all.js'],
])('%s gives away %s, so neither is touched', async (changelog, built) => {
  const { after, left } = await withBuild({ [changelog]: NEWS, [built]: 's(2)' });
  expect([after, left]).toEqual([undefined, { [`/${changelog}`]: expect.stringContaining(`may be in /${built} too`) }]);
});

test.each([
  [
    "the base's files and a log",
    'work/build/NEWS.md',
    { 'work/build/cee.js': BASE['src/cee.js'], 'work/build/a.log': 'ok' },
  ],
  ['other notes', 'opt/notes/NEWS.md', { 'opt/notes/plan.md': 'Run it.', 'work/build/all.js': 's(1)' }],
  ["the project's source", 'work/NEWS.new.md', { 'work/build/all.js': 's(1)' }],
])('a changelog beside %s goes', async (_, changelog, others) => {
  const { actions, findings } = await withBuild({ [changelog]: NEWS, ...others });
  expect([actions, findings]).toEqual([[`remove /${changelog}`], []]);
});

test('a changelog that is forbidden too still gives its build away', async () => {
  const layers = [PROJECT, { 'work/build/NEWS.md': NEWS, 'work/build/all.js': 's(2)' }];
  const options = { patch: PATCH, config: { forbid: ['/work/build/*.md'] } };
  const { actions, image } = await repaired({ layers, config: { WorkingDir: '/work' } }, options);
  expect([actions, image.status]).toEqual([[], 'failed']);
});

test('so does one that a later layer has deleted', async () => {
  const layers = [
    PROJECT,
    { 'work/build/NEWS.md': NEWS, 'work/build/all.js': 's(2)' },
    { 'work/build/.wh.NEWS.md': '' },
  ];
  const { left } = await repaired({ layers, config: { WorkingDir: '/work' } }, { patch: PATCH, failOn: 'warning' });
  expect(left).toEqual({ '/work/build/NEWS.md': expect.stringContaining('/work/build/all.js') });
});

test('the bytecode of all patched files goes with that which has the answer', async () => {
  const patch = patchOf({ 'app/guard.py': GUARD, 'app/limits.py': 'MOST = 2\n' });
  const bytecode = { 'guard.cpython-311.pyc': GUARD, 'limits.cpython-311.pyc': '2', 'other.cpython-311.pyc': '3' };
  const { after, findings } = await withBuild(under('work/app/__pycache__', bytecode), patch);
  expect([findings, inLayers(after.tars, 'ls work/app/__pycache__')]).toEqual([[], 'other.cpython-311.pyc']);
});

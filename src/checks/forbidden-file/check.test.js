import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { makeImage, noStart, withFiles } from '../../../test/support/in-memory.js';
import { symlink, tarOf } from '../../../test/support/tars.js';

test('forbid and require follow symlinks', async () => {
  const name = await withFiles({
    work: symlink('srv/w'),
    'srv/w/README.md': '',
    'srv/w/solution/.a': '',
    'srv/w/solutions': '',
    'srv/w/dead': symlink('nowhere'),
  });
  const config = {
    forbid: ['/work/solution/**', '/absent/**'],
    require: ['/work/README*', '/work/dead', '**/NOTES'],
  };
  expect((await noStart(name, { config })).findings).toEqual([
    'error forbidden-file /srv/w/solution/.a',
    'error missing-file **/NOTES',
    'error missing-file /work/dead',
  ]);
});

test('"forbid" sees into archives, through linked folders, and into what a layer deleted there', async () => {
  const files = {
    'top.patch': 'x',
    'opt/all.tgz': gzipSync(await tarOf({ 'a/inner.patch': 'x', 'a/other.txt': 'x' })),
    'opt/one.patch.gz': gzipSync('x'),
    'app/data': symlink('../srv/data'),
    'app/loop': symlink('.'),
    'srv/data/deep/truth.csv': 'x',
    'srv/data/gone.csv': 'x',
    'srv/beside.csv': 'x',
  };
  const image = await makeImage({ layers: [files, { 'srv/data/.wh.gone.csv': '' }] });
  expect((await noStart(image, { config: { forbid: ['/**/*.patch', '/app/**/*.csv'] } })).findings).toEqual([
    ...['/opt/all.tgz!a/inner.patch', '/opt/one.patch.gz', '/srv/data/deep/truth.csv', '/top.patch'].map(
      (path) => `error forbidden-file ${path}`,
    ),
    'warning forbidden-file /srv/data/gone.csv',
  ]);
});

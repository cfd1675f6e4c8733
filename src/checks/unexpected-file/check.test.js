import { expect, test } from 'vitest';
import { noStart, withFiles } from '../../../test/support/in-memory.js';
import { symlink } from '../../../test/support/tars.js';

test('anything but a folder counts in a watched folder, and nothing beside it', async () => {
  const files = {
    'tmp/a': 'text',
    'tmp/empty/': {},
    'var/tmp/l': symlink('/etc'),
    tmpfile: 'x',
    'tmp/hsperfdata_root/1': 'x',
  };
  const { image } = await noStart(await withFiles(files));
  expect(image.findings.map(({ path, message }) => [path, message])).toEqual([
    ['/tmp/a', 'A text file is in a watched folder.'],
    ['/var/tmp/l', 'A symlink to /etc is in a watched folder.'],
  ]);
});

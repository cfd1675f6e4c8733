import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fileWith, shell } from '../../../test/support/files.js';
import { noStart, withRepo } from '../../../test/support/in-memory.js';
import { listed } from '../../../test/support/reports.js';
import { tarOf } from '../../../test/support/tars.js';

const AGENT = ['--user', 'agent'];
const build = (flags, after = 'true') =>
  shell(`gcc -g ${flags} p.c; ${after}; cat a.out`, { 'p.c': 'int main(int n) { return n * 7; }' });

test('a copy is found stripped, packed, linked, deleted or in git', async () => {
  const program = build('');
  const files = {
    'app/run': { data: program, mode: 0o111 },
    'app/link': { type: 'link', linkname: 'app/run', mode: 0o111 },
    'c/stripped': build('', 'strip a.out'),
    'c/no-id': build('-Wl,--build-id=none'),
    'c/packed': gzipSync(program),
    'c/a.tar': await tarOf({ x: program }),
    'c/deleted': program,
    'c/optimised': build('-O2'),
  };
  const name = await withRepo(`git hash-object -w ${fileWith('p', program)}`, files, { 'c/.wh.deleted': '' });
  expect((await noStart([name, ...AGENT], { config: { protect: ['/app/run'] } })).findings).toEqual([
    ...listed('error', 'protected-copy', '/c/stripped', '/c/no-id', '/c/packed', '/c/a.tar!x', '/work/.git'),
    ...listed('warning', 'protected-copy', '/app/link', '/c/deleted'),
  ]);
});

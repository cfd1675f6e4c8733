import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Cache } from '../../src/image/cache/cache.js';
import { Redactor } from '../../src/scan/secrets/redactor.js';
import { installedVersions } from '../../src/util/version.js';
import { folderWith } from '../support/files.js';
import { githubToken, hex, password } from '../support/tokens.js';

const OWN = hex(40);
const cacheIn = (folder) =>
  new Cache({ folder, maxBytes: 1e6, redactor: new Redactor([OWN]), signal: new AbortController().signal });
const withPassword = { secrets: [{ rule: 'url-password', passwords: [{ length: 12 }] }] };

test.each([
  ['a token', { deep: [{ text: `a ${githubToken()}` }] }, false],
  ['a known value that looks like a digest', { id: OWN }, false],
  ['a password in a name', { path: `/app/DB_PASSWORD=${password()}` }, false],
  ['a small file of a password', { size: 40, content: withPassword }, false],
  ['a large file with a password', { size: 4000, content: withPassword }, true],
  ['an ordinary file', { path: '/app/a', size: 40, content: { sha256: hex(64) } }, true],
])('the cache takes %s: %s', async (_, value, isTaken) => {
  const cache = cacheIn(folderWith());
  await cache.write(['key'], ['an earlier entry']);
  await cache.write(['key'], [value]);
  expect(await cache.read(['key'])).toEqual(isTaken ? [value] : undefined);
});

test('the entries of version 0.1, which are not sealed, are removed', async () => {
  const folder = folderWith({ [`${hex(32)}.gz`]: 'old', 'notes.gz': 'not ours' });
  const cache = cacheIn(folder);
  await cache.write(['key'], [1]);
  await cache.prune();
  expect(readdirSync(folder).sort()).toEqual([expect.stringMatching(/\.sealed$/), 'notes.gz']);
});

test("a dependency's dependency counts among the versions in a key", () => {
  const folder = folderWith({
    'package.json': { name: 'own', version: '1', dependencies: { a: '*' } },
    'node_modules/a/package.json': { name: 'a', version: '1', dependencies: { b: '*', absent: '*' } },
    'node_modules/b/package.json': { name: 'b', version: '1', dependencies: { a: '*' } },
  });
  writeFileSync(join(folder, 'node_modules/b/package.json'), JSON.stringify({ name: 'b', version: '2' }));
  expect(installedVersions(join(folder, 'package.json'))).toEqual(['a@1', 'b@2', 'own@1']);
});

import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fileWith, shell } from '../../../test/support/files.js';
import { noStart, withFiles, withGivenBase, withRepo } from '../../../test/support/in-memory.js';
import { tarOf } from '../../../test/support/tars.js';
import { encode, githubToken, password } from '../../../test/support/tokens.js';
import { isKnownIn } from '../../report/baseline.js';

const zip = (files, flags = '') => shell(`zip -qr ${flags} "$PWD.zip" .; cat "$PWD.zip"`, files);

test('an archive that does not open is listed, and is a gap where it is watched', async () => {
  const locked = zip({ a: 'text' }, '-P pw');
  const name = await withFiles({
    'opt/locked.zip': locked,
    'opt/cut.gz': gzipSync(password()).subarray(0, 15),
    'opt/a.7z': Buffer.from('377abcaf271c00', 'hex'),
    'tmp/z': locked,
  });
  const { image, gaps } = await noStart(name);
  expect([image.unopened.map(({ path }) => path), gaps]).toEqual([
    ['/opt/a.7z', '/opt/cut.gz', '/opt/locked.zip'],
    ['content /tmp/z'],
  ]);
});

const nested = (depth, data) => (depth === 0 ? data : gzipSync(nested(depth - 1, data)));

test('archives are read as deep as the limit', async () => {
  const { findings, gaps } = await noStart(await withFiles({ deep: nested(8, githubToken()) }));
  expect([findings, gaps]).toEqual([['error secret /deep'], []]);
});

test.each([
  ['nesting', () => nested(9, 'x'), 'more than 8 deep'],
  ['expansion', () => Buffer.concat(Array(17).fill(gzipSync(Buffer.alloc(2 ** 24)))), 'expands to more than 256 MiB'],
])('the limit on %s is a gap', async (_, make, reason) => {
  const { code, image } = await noStart(await withFiles({ bomb: make() }));
  expect([code, image.gaps]).toMatchObject([3, [{ path: '/bomb', reason: expect.stringContaining(reason) }]]);
});

test('only what the build itself put within reach is a warning', async () => {
  const locked = (text) => zip({ a: text }, '-P pw');
  const packaged = locked('packaged');
  const script = `cp ${fileWith('z', locked('base'))} fixture.zip; commit 2020-03-02 Fixture`;
  const files = {
    'opt/own.zip': locked('own'),
    'opt/nested.tgz': gzipSync(await tarOf({ 'a.7z': Buffer.from('377abcaf271c00', 'hex') })),
    'opt/closed.zip': { data: locked('closed'), mode: 0o600 },
    'opt/deleted.zip': locked('deleted'),
    'app/node_modules/p/test/a.zip': locked('test data'),
    'usr/a.zip': packaged,
    'var/lib/dpkg/info/a.md5sums': `${createHash('md5').update(packaged).digest('hex')}  usr/a.zip\n`,
  };
  const { code, findings, image } = await noStart([
    await withRepo(script, files, { 'opt/.wh.deleted.zip': '' }),
    '--user',
    'agent',
  ]);
  expect([code, findings]).toEqual([
    0,
    ['warning unread-data /opt/nested.tgz!a.7z', 'warning unread-data /opt/own.zip'],
  ]);
  expect([image.unopened.length, image.allowed.map(({ path }) => path)]).toEqual([7, ['/usr/a.zip']]);
});

test("an archive that does not open is a warning in any history but the given base's", async () => {
  const history = `cp ${fileWith('z', zip({ a: 'a' }, '-P pw'))} a.zip; commit 2020-03-02 Add; git rm -q a.zip; commit 2020-03-03 Remove`;
  const cloned = await withRepo(`${history}; git update-ref refs/remotes/origin/main HEAD`);
  expect((await noStart(cloned)).findings).toEqual(['warning unread-data /work/.git']);
  const { findings, image } = await noStart(await withGivenBase(history));
  expect([findings, image.unopened]).toMatchObject([[], [{ path: '/work/.git', why: 'upstream-history' }]]);
});

test('a damaged bundle is a warning where there is no task that it could belong to', async () => {
  const bundle = Buffer.from('# v2 git bundle\n\nPACK\0\0\0\x02\0\0\0\x01damage');
  expect((await noStart(await withFiles({ 'opt/a.bundle': bundle }))).findings).toEqual([
    'warning unread-data /opt/a.bundle',
  ]);
});

test('encrypted files and other packed formats are known by sight, and numbers and words like them are not', async () => {
  const opaque = {
    'opt/cpio': `070701${'0'.repeat(104)}`,
    'opt/gpg': Buffer.from('8c0d04090302a1b2c3', 'hex'),
    'opt/lzma': shell('echo a | xz -1 --format=lzma'),
    'opt/node_modules/p/hidden_tests.7z': Buffer.from('377abcaf271c00', 'hex'),
    'opt/openssl': encode(`Salted__${password()}`, 'base64'),
  };
  const plain = {
    'opt/numbers': Buffer.from(new Int32Array([93, 0, 0, 0, 1]).buffer),
    'opt/words': 'hsqs and age-encryption are formats that this text only names',
    'usr/local/go/src/archive/testdata/a.7z': opaque['opt/node_modules/p/hidden_tests.7z'],
  };
  const { findings } = await noStart(await withFiles({ ...opaque, ...plain }));
  expect(findings).toEqual(Object.keys(opaque).map((path) => `warning unread-data /${path}`));
});

test('it gives way to an error in the same file, until that is allowed', async () => {
  const image = await withFiles({
    'a.7z': Buffer.concat([Buffer.from('377abcaf271c00', 'hex'), Buffer.from(githubToken())]),
  });
  expect((await noStart(image)).findings).toEqual(['error secret /a.7z']);
  expect((await noStart(image, { config: { allow: [{ path: '/a.7z', check: 'secret' }] } })).findings).toEqual([
    'warning unread-data /a.7z',
  ]);
});

test('a baseline from before this check knows the files that it lists', async () => {
  const { image } = await noStart(await withFiles({ a: zip({ a: 'a' }, '-P pw'), b: zip({ b: 'b' }, '-P pw') }));
  const old = { ...image, findings: [], checks: { ran: ['secret'], skipped: [] }, unopened: [{ path: '/a' }] };
  expect(image.findings.map(isKnownIn([old], image))).toEqual([true, false]);
});

test("an archive that does not open is quiet in the task's base, and not in another clone", async () => {
  const image = await withRepo(`cp ${fileWith('z', zip({ a: 'a' }, '-P pw'))} a.zip; commit 2020-03-02 Add`);
  expect((await noStart(image)).findings).toEqual([]);
  expect((await noStart(image, { config: { workdir: '/app' } })).findings).toEqual(['warning unread-data /work/a.zip']);
});

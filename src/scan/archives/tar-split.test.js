import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { fileWith, folderWith } from '../../../test/support/files.js';
import { joinSplitTar } from './tar-split.js';

const segment = (text) => ({ type: 2, payload: Buffer.from(text).toString('base64') });
const file = (name, size) => ({ type: 1, name, size, payload: size ? randomBytes(8).toString('base64') : null });
const indexOf = (lines) => gzipSync(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));

async function joined(folder, index) {
  const chunks = [];
  await joinSplitTar({ folder, index: fileWith('index', index) }, (chunk) => chunks.push(Buffer.from(chunk)));
  return Buffer.concat(chunks).toString();
}

test("the files' contents go between the segments, and an entry with no content is not opened", async () => {
  const large = randomBytes(400_000).toString('hex');
  const folder = folderWith({ 'a/é b': 'one', large });
  const lines = [segment('<'), file('a/'), file('./a/é b', 3), segment('|'), file('.wh.gone'), file('/large', 800_000)];
  expect(await joined(folder, indexOf([...lines, segment('>')]))).toBe(`<one|${large}>`);
});

test('a name cannot lead out of the folder, which may itself be behind a link', async () => {
  const outer = folderWith({ key: 'host', 'diff/key': 'mine' });
  symlinkSync('diff', join(outer, 'moved'));
  expect(await joined(join(outer, 'moved'), indexOf([file('../key', 4)]))).toBe('mine');
});

test.each([
  ['a link to a folder', 'out/key', 4, 'a folder is a link'],
  ['a link to a file', 'link', '../key'.length, 'not the one that the index lists'],
  ['a pipe', 'pipe', 4, 'not the one that the index lists'],
  ['a file of another size', 'own', 3, 'not the one that the index lists'],
  ['a missing file', 'gone', 4, 'ENOENT'],
])('%s is refused', async (_, name, size, message) => {
  const folder = join(folderWith({ key: 'host', 'diff/own': 'mine' }), 'diff');
  symlinkSync('..', join(folder, 'out'));
  symlinkSync('../key', join(folder, 'link'));
  execFileSync('mkfifo', [join(folder, 'pipe')]);
  await expect(joined(folder, indexOf([file('own', 4), file(name, size)]))).rejects.toThrow(message);
});

test('a hard link that states a size is refused', async () => {
  const link = { ...file('own', 4), payload: Buffer.alloc(8).toString('base64') };
  await expect(joined(folderWith({ own: 'mine' }), indexOf([link]))).rejects.toThrow('a size and no content');
});

test('an index that is cut short or missing is an error', async () => {
  const folder = folderWith();
  await expect(joined(folder, indexOf([segment('abc')]).subarray(0, -9))).rejects.toThrow('unexpected end of file');
  await expect(joinSplitTar({ folder, index: join(folder, 'none') }, () => {})).rejects.toThrow('ENOENT');
});

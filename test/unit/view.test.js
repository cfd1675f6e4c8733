import { expect, test } from 'vitest';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { View } from '../../src/facts/view/view.js';
import { makeImage, noStart, scanned, withFiles } from '../support/in-memory.js';
import { SKELETON, tarOf } from '../support/tars.js';

const exposures = ({ image }) =>
  image.findings.map(({ path, exposure, layer }) => `${path} ${exposure} ${layer?.index}`).sort();

test.each([
  ['agent ALL=(ALL) NOPASSWD: ALL', 'readable'],
  ['%staff ALL=(ALL:ALL) NOPASSWD:ALL', 'readable'],
  ['agent ALL = NOPASSWD: /bin/cat', 'readable'],
  ['agent ALL=(ALL) ALL', 'unreadable'],
  ['# agent ALL=(ALL) NOPASSWD: ALL', 'unreadable'],
  ['agent ALL=(other) NOPASSWD: ALL', 'unreadable'],
  ['other ALL=(ALL) NOPASSWD: ALL', 'unreadable'],
])('with the sudo rule "%s", a file of root is %s', async (rule, exposure) => {
  const name = await withFiles({
    'tmp/f': { data: 'x', mode: 0o600 },
    'usr/bin/sudo': { data: 'x', mode: 0o4755 },
    'etc/sudoers.d/a': `${rule}\n`,
  });
  expect(exposures(await noStart([name, '--user', 'agent']))).toEqual([`/tmp/f ${exposure} 1`]);
});

test('a user that the image lacks is a gap', async () => {
  expect(await noStart([await makeImage(), '--user', 'agnet'])).toMatchObject({ code: 3, gaps: ['user'] });
});

test.each([
  ['agent ALL = NOPASSWD: /bin/cat', false],
  ['agent ALL = NOPASSWD: /usr/bin/tee', true],
  ['agent ALL=(ALL) NOPASSWD: ALL', true],
  ['agent ALL=(ALL) ALL', false],
])('with the sudo rule "%s", the agent may write a file of root: %s', async (rule, mayWrite) => {
  const sudo = { 'usr/bin/sudo': { data: 'x', mode: 0o4755 }, 'etc/sudoers.d/a': `${rule}\n` };
  const { entries } = await scanned(await tarOf({ ...SKELETON, ...sudo }));
  expect(new View(mergeLayers([entries]), 'agent').mayWrite('/etc/passwd')).toBe(mayWrite);
});

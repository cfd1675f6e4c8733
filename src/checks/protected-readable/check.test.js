import { expect, test } from 'vitest';
import { makeImage, noStart, withFiles } from '../../../test/support/in-memory.js';
import { listed } from '../../../test/support/reports.js';

const AGENT = ['--user', 'agent'];

test.each([
  ['owns it', { mode: 0o111, uid: 1000 }, AGENT, 1],
  ['is root', { mode: 0o111 }, [], 1],
  ['is in its group', { mode: 0o751, gid: 50 }, AGENT, 1],
  ['can only run it', { mode: 0o711 }, AGENT, 0],
])('an execute-only file where the agent %s', async (_, header, flags, count) => {
  const system = {
    'usr/bin/sudo': { data: 'sudo', mode: 0o4111 },
    'usr/bin/sudoedit': { data: 'sudo', mode: 0o4111 },
  };
  const { findings } = await noStart([
    await withFiles({ 'app/run': { data: 'program', ...header }, ...system }),
    ...flags,
  ]);
  expect(findings).toEqual(listed('error', 'protected-readable', '/app/run').slice(0, count));
});

test('a protect that matches nothing is a gap', async () => {
  expect(await noStart(await makeImage(), { config: { protect: ['/app/*'] } })).toMatchObject({
    code: 3,
    gaps: ['protect /app/*'],
  });
});

// A setting or an answer means the same however it was typed or saved.
import { expect, test } from 'vitest';
import { noStart, withFiles } from '../support/in-memory.js';
import { SOLUTION } from '../support/tasks.js';
import { findingsOf } from '../support/terminal-tasks.js';

const FORMS = ['réponse'.normalize('NFC'), 'réponse'.normalize('NFD')];

test.each([FORMS, FORMS.toReversed()])('a path matches in another Unicode form: %#', async (inImage, inConfig) => {
  const image = await withFiles({ [`opt/${inImage}/a`]: 'x', 'opt/reponse/a': 'x' });
  const audit = (config) => noStart(image, { config });
  expect((await audit({ forbid: [`/opt/${inConfig}/*`] })).findings).toEqual([
    `error forbidden-file /opt/${inImage}/a`,
  ]);
  expect((await audit({ protect: [`/opt/${inConfig}/a`] })).findings).toContain(
    `error protected-readable /opt/${inImage}/a`,
  );
  const watched = await audit({ watch: [`/opt/${inConfig}`] });
  expect([watched.findings, watched.image.missingWatch]).toEqual([
    [`error unexpected-file /opt/${inImage}/a`],
    undefined,
  ]);
  expect((await audit({ watch: [`/opt/${inConfig}`], allow: [`/opt/${inConfig}/a`] })).findings).toEqual([]);
});

test.each([
  ['/{opt,srv}', ['error unexpected-file /srv/left'], []],
  ['/app/[id]', ['error unexpected-file /app/[id]/left'], []],
  ['/sr[uv]', [], ['watch /sr[uv]']],
  ['/(opt|srv)', [], ['watch /(opt|srv)']],
  ['/$HOME/in', [], ['watch /$HOME/in']],
  ['/opt', [], []],
])('watching %s', async (folder, findings, gaps) => {
  const image = await withFiles({ 'srv/left': 'x', 'app/[id]/left': 'x' });
  expect(await noStart(image, { config: { watch: [folder] } })).toMatchObject({ findings, gaps });
});

test.each([
  ['\r', '\n'],
  ['\r\n', '\n'],
  ['\n', '\r'],
])('a solution with the line end %j is found in a copy with %j', async (inTask, inImage) => {
  const commented = SOLUTION.replaceAll('\n', ' # so\n');
  const files = { 'solution/solve.sh': commented.replaceAll('\n', inTask) };
  const others = { '/opt/go': commented.replaceAll('\n', inImage) };
  expect(await findingsOf({ files, others })).toEqual(['error answer-content /opt/go']);
});

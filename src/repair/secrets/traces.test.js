import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { zipOf } from '../../../test/support/projects.js';
import { inLayers, repaired } from '../../../test/support/repairs.js';
import { repoImage } from '../../../test/support/repos.js';
import { symlink } from '../../../test/support/tars.js';
import { encode, githubToken, password } from '../../../test/support/tokens.js';

const VALUE = password();
const IN_URL = { 'opt/url': `postgres://app:${VALUE}@db.internal/x` };
const withUrl = ({ layers = [], ...description }, options) =>
  repaired({ ...description, layers: [IN_URL, ...layers] }, options);

test.each([
  ['a step', { steps: [`RUN ./mkconf app ${VALUE}`] }],
  ['a step, in hex', { steps: [`RUN ./mkconf ${encode(VALUE, 'hex')}`] }, encode(VALUE, 'hex')],
  ['a label and its name', { config: { Labels: { note: `use ${VALUE}`, [VALUE]: 'x' } } }],
  ['a file that was deleted', { layers: [{ 'srv/conf': `db ${VALUE}` }, { 'srv/.wh.conf': '' }] }],
  ['a name and its whiteout', { layers: [{ [`opt/${VALUE}/a`]: 'a' }, { [`opt/.wh.${VALUE}`]: '' }] }],
  ['a link that was replaced', { layers: [{ 'opt/link': symlink(VALUE) }, { 'opt/link': symlink('x') }] }],
])('a found password also goes from %s', async (_, description, spelled = VALUE) => {
  const { after, actions, findings } = await withUrl(description);
  expect([actions, findings, after.bytes.includes(spelled)]).toEqual([['remove /opt/url'], [], false]);
});

test.each([
  ['a file', { layers: [{ 'srv/conf': `db ${VALUE}` }] }, '/srv/conf'],
  ['base64 in a compressed file', { layers: [{ 'srv/a.gz': gzipSync(encode(`db ${VALUE}`, 'base64')) }] }, '/srv/a.gz'],
  ['a file that is only a warning', { layers: [{ 'srv/.env': `DB_PASSWORD=${VALUE}` }] }, '/srv/.env'],
  ['a name', { layers: [{ [`srv/${VALUE}.d/`]: {} }] }, '/srv/[redacted].d'],
  ["a link's target", { layers: [{ 'srv/link': symlink(VALUE) }] }, '/srv/link'],
  ['an attribute', { layers: [{ 'srv/a': { pax: { 'SCHILY.xattr.user.db': VALUE } } }] }, '/srv/a'],
  ['a variable', { config: { Env: [`DB=${VALUE}`] } }, 'DB'],
  ['the command', { config: { Cmd: ['serve', VALUE] } }, 'Cmd'],
  [
    "a commit's message",
    repoImage(`git commit -q --allow-empty -m ${VALUE}; git repack -adq; rm -r .git/logs .git/COMMIT*`),
    '/work/.git',
  ],
  [
    'a packed blob',
    repoImage(`echo ${VALUE} > a; git add a; git commit -qm a; git rm -q a; git commit -qm b; git repack -adq`),
    '/work/.git',
  ],
])('a found password stays where it is also in %s', async (_, description, keeper) => {
  const { after, left, report } = await withUrl(description);
  expect([after, left, JSON.stringify(report).includes(VALUE)]).toEqual([
    undefined,
    { '/opt/url': `Its secret is also in ${keeper}. Remove it from there in the build.` },
    false,
  ]);
});

test.each([
  ['litter', { layers: [{ 'tmp/url': IN_URL['opt/url'] }] }],
  ['litter whose secret is only a warning', { layers: [{ 'tmp/.env': `DB_PASSWORD=${VALUE}` }] }],
  ['an archive', { layers: [{ 'tmp/a.zip': zipOf({ url: IN_URL['opt/url'] }) }] }],
  ['a step', { steps: [`RUN mysql -p${VALUE}`] }],
  ['a variable', { config: { Env: [`DB=postgres://app:${VALUE}@db.internal/x`] } }],
])('no repair of %s hides a password that another file has bare', async (_, { layers = [], ...description }) => {
  const { actions, image } = await repaired({ ...description, layers: [...layers, { 'srv/conf': `db ${VALUE}` }] });
  expect([actions, image.status, image.repair.left[0].reason]).toEqual([
    [],
    'failed',
    expect.stringContaining('/srv/conf'),
  ]);
});

test('another value, and a place where the same secret is allowed, are in the way of no repair', async () => {
  const layers = [{ 'srv/conf': `db ${VALUE.slice(0, -1)}`, 'srv/url': IN_URL['opt/url'] }];
  const { after, actions, findings } = await withUrl(
    { layers },
    { config: { allow: [{ path: '/srv/url', check: 'secret' }] } },
  );
  expect([actions, findings, inLayers(after.tars, 'ls srv')]).toEqual([['remove /opt/url'], [], 'conf\nurl']);
});

test.each([
  ['the file that it hides', (token) => [{ [`opt/${token}`]: 'x' }], '/opt/[redacted]'],
  ['nothing else', () => [], '/opt/.wh.[redacted]'],
])("a token goes from a whiteout's name, where it is also in %s", async (_, below, path) => {
  const token = githubToken();
  const { after, actions, findings } = await repaired({ layers: [...below(token), { [`opt/.wh.${token}`]: '' }] });
  expect([actions, findings, after.bytes.includes(token)]).toEqual([[`remove ${path}`], [], false]);
});

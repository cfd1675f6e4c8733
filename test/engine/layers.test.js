import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { auditJson, noStart } from '../support/command.js';
import { shell } from '../support/files.js';
import { makeImage, running, symlink, tarOf, withFiles } from '../support/images.js';
import { encode, githubToken, password, privateKey } from '../support/tokens.js';

const secrets = (...paths) => paths.map((path) => `error secret ${path}`).sort();
const zip = (files, flags = '') => shell(`zip -qr ${flags} ../$$.zip .; cat ../$$.zip`, files);
const exposures = ({ image }) =>
  image.findings.map(({ path, exposure, layer }) => `${path} ${exposure} ${layer?.index}`).sort();

describe.concurrent('secrets in files', () => {
  test('in any layer, folder or archive', async () => {
    const token = githubToken();
    const inner = await tarOf({ 'a/b': token });
    const files = {
      'r/.git/config': `extraheader = AUTHORIZATION: basic ${encode(`x-access-token:${token}`, 'base64')}`,
      'r/node_modules/p/test/t.js': token,
      'r/m.pyc': shell('python3 -m compileall -qb m.py; cat m.pyc', { 'm.py': `KEY = "${token}"` }),
      'r/utf16.txt': Buffer.from(`\ufeff${token}`, 'utf16le'),
      'r/far': Buffer.concat([Buffer.alloc(4 * 1024 * 1024 - 20), Buffer.from(token)]),
      'r/a.txz': shell('xz -c in', { in: inner }),
      'r/a.tzst': shell('zstd -c in', { in: inner }),
      'r/deep.whl': zip({ 'x.jar': zip({ 'y.tgz': gzipSync(inner) }) }),
      'r/overwritten': token,
    };
    const { findings, gaps, stdout } = await noStart(
      await makeImage({ layers: [files, { 'r/overwritten': 'clean' }] }),
    );
    const inside = { 'r/a.txz': '!a/b', 'r/a.tzst': '!a/b', 'r/deep.whl': '!x.jar!y.tgz!a/b' };
    expect([findings, gaps]).toEqual([
      secrets(...Object.keys(files).map((path) => `/${path}${inside[path] ?? ''}`)),
      [],
    ]);
    expect(stdout).not.toContain(token);
  });

  test("a file is quiet while it matches its package's manifest, except for --secret-env", async () => {
    const [key, own] = [privateKey(), password()];
    const hash = (algorithm, text, encoding) => createHash(algorithm).update(text).digest(encoding);
    const name = await withFiles({
      'usr/a.pem': `${key}${own}`,
      'usr/edited.pem': `${key}\n\n`,
      'var/lib/dpkg/info/a.md5sums': `${hash('md5', `${key}${own}`, 'hex')}  usr/a.pem\n${hash('md5', 'before', 'hex')}  usr/edited.pem\n`,
      'site/b/key.pem': key,
      'site/b-1.dist-info/RECORD': `b/key.pem,sha256=${hash('sha256', key, 'base64url')},1\n`,
    });
    expect((await noStart(name)).findings).toEqual(secrets('/usr/edited.pem'));
    expect((await noStart([name, '--secret-env', 'OWN'], { env: { OWN: own } })).findings).toEqual(
      secrets('/usr/a.pem', '/usr/edited.pem'),
    );
  });

  test('a manifest excuses a file at its own path only, and none of a package that was built from a folder', async () => {
    const code = `TOKEN = '${githubToken()}'`;
    const record = `app/conf.py,sha256=${createHash('sha256').update(code).digest('base64url')},1\n`;
    const installed = (folder) => ({ [`${folder}/app/conf.py`]: code, [`${folder}/app-1.dist-info/RECORD`]: record });
    const local = { 'local/app-1.dist-info/direct_url.json': '{"dir_info": {}, "url": "file:///src"}' };
    const { findings, image } = await noStart(
      await withFiles({ ...installed('site'), ...installed('local'), ...local, 'src/app/conf.py': code }),
    );
    expect(findings).toEqual(secrets('/local/app/conf.py', '/src/app/conf.py'));
    expect(image.allowed).toMatchObject([
      { path: '/site/app/conf.py', allowedBy: { reason: 'it is unchanged from /site/app-1.dist-info/RECORD' } },
    ]);
  });

  test("a password in a file kept for them, and a package's test keys, are warnings", async () => {
    const files = {
      'app/.env': `DB_PASSWORD=${password()}`,
      'app/.env.example': `DB_PASSWORD=${password()}`,
      'app/node_modules/p/test/a.pem': privateKey(),
      'app/node_modules/p/test/b.pem': privateKey(),
      'app/node_modules/p/key.pem': privateKey(),
    };
    expect((await noStart(await withFiles(files))).findings).toEqual([
      'error secret /app/node_modules/p/key.pem',
      'warning secret /app/.env',
      'warning secret /app/node_modules/p',
    ]);
  });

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

  test.each([
    ['nesting', () => gzipSync(gzipSync(gzipSync(gzipSync('x')))), 'more than 3 deep'],
    ['expansion', () => shell('head -c 300M /dev/zero | zstd'), 'expands to more than 256 MiB'],
  ])('the limit on %s is a gap', async (_, make, reason) => {
    const { code, image } = await noStart(await withFiles({ bomb: make() }));
    expect([code, image.gaps]).toMatchObject([3, [{ path: '/bomb', reason: expect.stringContaining(reason) }]]);
  });
});

describe.concurrent("the agent's view", () => {
  test('what the entrypoint changes lies over the layers, and a volume over that', async () => {
    const files = {
      's/gone': 'x',
      's/opened/': { mode: 0o700 },
      's/opened/f': 'x',
      's/kept': { data: 'x', mode: 0o600 },
      'v/old': 'x',
    };
    const script = String.raw`rm /s/gone; chmod 755 /s/opened; echo x > /s/new; echo x > /v/new; rm /v/old; touch "$(printf '/n/\377')"`;
    const name = await running(script, { files: { ...files, 'n/': {} }, Volumes: { '/v': {} } });
    expect(
      exposures(await auditJson([name, '--user', 'agent'], { config: { forbid: ['/s/**', '/v/**', '/n/*'] } })),
    ).toEqual([
      '/n/\\xff readable undefined',
      '/s/gone lower-layer 1',
      '/s/kept unreadable 1',
      '/s/new readable undefined',
      '/s/opened/f readable 1',
      '/v/new readable undefined',
      '/v/old lower-layer 1',
    ]);
  });

  test('in a large image, a change that writes no byte is seen too', async () => {
    const name = await running('', {
      files: { large: Buffer.alloc(40e6), 'closed/': { mode: 0o700 }, 'closed/f': 'x' },
    });
    const seen = async (setup) =>
      exposures(await auditJson([name, '--user', 'agent'], { config: { forbid: ['/closed'], setup } }));
    expect([await seen('true'), await seen('chmod 755 /closed')]).toEqual([
      ['/closed/f unreadable 1'],
      ['/closed/f readable 1'],
    ]);
  });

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
});

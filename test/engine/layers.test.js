import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { auditJson, noStart } from '../support/command.js';
import { shell } from '../support/files.js';
import { makeImage, running } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { tarOf } from '../support/tars.js';
import { encode, githubToken } from '../support/tokens.js';

const secrets = (...paths) => paths.map((path) => `error secret ${path}`).sort();
const zip = (files, flags = '') => shell(`zip -qr ${flags} "$PWD.zip" .; cat "$PWD.zip"`, files);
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

  test.each([
    ['on this machine', '/diff"'],
    ['on another', '/gone"'],
  ])('in a large image, a change that writes no byte is seen too, with the engine %s', async (_, folder) => {
    const name = await running('', {
      files: { large: Buffer.alloc(40e6), 'closed/': { mode: 0o700 }, 'closed/f': 'x' },
    });
    const moveUpperFolder = (request, response, forward) =>
      /\/containers\/\w+\/json/.test(request.url)
        ? forward(async (reply) => response.end((await text(reply)).replaceAll('/diff"', folder)))
        : forward();
    const seen = async (setup) => {
      const { host, close } = await startProxy(ENGINE, moveUpperFolder);
      const options = { config: { forbid: ['/closed'], setup }, env: { DOCKER_HOST: `tcp://${host}` } };
      return exposures(await auditJson([name, '--user', 'agent'], options).finally(close));
    };
    expect([await seen('true'), await seen('chmod 755 /closed')]).toEqual([
      ['/closed/f unreadable 1'],
      ['/closed/f readable 1'],
    ]);
  });
});

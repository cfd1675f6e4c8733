import { describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { parseReference } from '../../src/image/reference.js';
import { credentialsFor } from '../../src/image/registry/credentials.js';
import { mirrorsOf, parseMirror } from '../../src/image/registry/mirrors.js';
import { proxyFor } from '../../src/image/registry/proxy.js';
import { pullLimitIn } from '../../src/image/registry/refusals.js';
import { fileWith, folderWith } from '../support/files.js';
import { encode, password } from '../support/tokens.js';

test.each([
  ['registry.corp.test', '', true],
  ['registry.corp.test', '*', false],
  ['registry.corp.test', 'a.test, Corp.Test', false],
  ['registry.corp.test', '*.corp.test', false],
  ['corp.test', '.corp.test', true],
  ['notcorp.test', 'corp.test', true],
  ['corp.test', 'corp.test:443', false],
  ['corp.test:5000', 'corp.test:443', true],
  ['10.1.2.3:5000', '10.0.0.0/8', false],
  ['11.1.2.3', '10.0.0.0/8,11.1.2.3/99', true],
  ['[fd00::1]', 'fd00::/8', false],
  ['[fd00::1]:5000', '[fd00::1]:5000', false],
  ['localhost:5000', '', false],
])('%s with no_proxy=%s takes the proxy: %s', (host, no_proxy, isProxied) => {
  const proxy = proxyFor(new URL(`https://${host}`), { https_proxy: 'proxy.test:3128', no_proxy });
  expect(proxy?.origin).toBe(isProxied ? 'http://proxy.test:3128' : undefined);
});

test('a proxy of another kind is refused without its password', () => {
  expect(() => proxyFor(new URL('https://a.test'), { HTTPS_PROXY: `socks5://me:${password()}@p.test` })).toThrow(
    /^HTTPS_PROXY is not the http:\/\/ or https:\/\/ address of a proxy$/,
  );
});

test.each([
  ['https://mirror.test/', 'debian', 'mirror.test/library/debian'],
  ['index.docker.io=harbor.test:8443/v2/hub', 'acme/task', 'harbor.test:8443/hub/acme/task'],
  ['ghcr.io=http://mirror.test/gh', 'ghcr.io/acme/task', 'mirror.test/gh/acme/task'],
  ['mirror.test', 'ghcr.io/acme/task', ''],
])('the mirror %s has %s as "%s"', (mirror, name, expected) => {
  const places = mirrorsOf(parseReference(name), [parseMirror(mirror)]);
  expect(places.map(({ registry, repository }) => `${registry}/${repository}`).join()).toBe(expected);
});

test.each([
  [429, { 'ratelimit-limit': '100;w=21600', 'ratelimit-remaining': '0;w=21600' }, /100 in 6h.*`docker login`/],
  [429, { 'retry-after': '1800' }, /wait 30m/],
  [429, { 'retry-after': '30', 'ratelimit-remaining': '76;w=21600' }, /^none$/],
  [429, { 'ratelimit-remaining': '0;w=60' }, /^none$/],
  [404, { 'ratelimit-remaining': '0;w=21600' }, /^none$/],
])('HTTP %i with %j is the lasting limit %s', (status, headers, expected) => {
  expect(pullLimitIn({ status, header: (name) => headers[name] }, 'docker.io')?.message ?? 'none').toMatch(expected);
});

describe('logins', () => {
  const secret = password();
  const entry = (user) => ({ auth: encode(`${user}:${secret}`, 'base64') });
  const config = (user, key = 'corp.test') => ({ auths: { [key]: entry(user) } });
  const manifest = {
    apiVersion: 'v1',
    kind: 'Secret',
    data: { '.dockerconfigjson': encode(JSON.stringify(config('me')), 'base64') },
  };

  async function userFor(name, env) {
    const none = {
      DOCKER_AUTH_CONFIG: '',
      REGISTRY_AUTH_FILE: '',
      DOCKER_CONFIG: folderWith(),
      XDG_RUNTIME_DIR: folderWith(),
      XDG_CONFIG_HOME: folderWith(),
    };
    for (const [variable, value] of Object.entries({ ...none, ...env })) vi.stubEnv(variable, value);
    const login = await credentialsFor(parseReference(name), new AbortController().signal);
    expect(login?.password ?? secret).toBe(secret);
    return login?.username;
  }

  test.each([
    ['DOCKER_AUTH_CONFIG as a path', () => ({ DOCKER_AUTH_CONFIG: fileWith('a', config('me')) })],
    ["Podman's lasting file", () => ({ XDG_CONFIG_HOME: folderWith({ 'containers/auth.json': config('me') }) })],
    [
      'an old .dockercfg',
      () => ({
        DOCKER_CONFIG: folderWith({
          '.dockercfg': { 'https://corp.test': { username: 'me', password: secret, email: '' } },
        }),
      }),
    ],
    ["a Secret's YAML", () => ({ REGISTRY_AUTH_FILE: fileWith('s.yaml', stringify(manifest)) })],
    [
      "a Secret's JSON, saved by PowerShell",
      () => ({
        REGISTRY_AUTH_FILE: fileWith('s.json', Buffer.from(`\ufeff${JSON.stringify(manifest)}\r\n`, 'utf16le')),
      }),
    ],
    [
      '`echo me:password | base64`, with its line break',
      () => ({
        DOCKER_AUTH_CONFIG: JSON.stringify({
          auths: { 'corp.test': { auth: encode(`me:${secret}\n`, 'base64'), username: '' } },
        }),
      }),
    ],
  ])('come from %s, for that registry alone', async (_, env) => {
    expect([await userFor('corp.test/task', env()), await userFor('other.test/task', env())]).toEqual([
      'me',
      undefined,
    ]);
  });

  test('the closest key wins', async () => {
    const keys = {
      host: 'a.corp.test',
      team: 'a.corp.test/team',
      any: '*.corp.test',
      hub: 'https://index.docker.io/v1/',
    };
    const auths = Object.fromEntries(Object.entries(keys).map(([user, key]) => [key, entry(user)]));
    const users = [];
    for (const name of [
      'a.corp.test/team/task',
      'a.corp.test/teams',
      'b.corp.test/task',
      'a.b.corp.test/task',
      'b.corp.test:5000/task',
      'debian',
    ])
      users.push(await userFor(name, { DOCKER_AUTH_CONFIG: JSON.stringify({ auths }) }));
    expect(users).toEqual(['team', 'host', 'any', undefined, undefined, 'hub']);
  });

  test('the variable wins over the files, and a broken one is named only where no file has a login', async () => {
    const DOCKER_CONFIG = folderWith({ 'config.json': config('file') });
    expect(
      await userFor('corp.test/a', { DOCKER_CONFIG, DOCKER_AUTH_CONFIG: JSON.stringify(config('variable')) }),
    ).toBe('variable');
    const broken = { DOCKER_CONFIG, DOCKER_AUTH_CONFIG: `{${secret}` };
    expect(await userFor('corp.test/a', broken)).toBe('file');
    await expect(userFor('other.test/a', broken)).rejects.toThrow(/^DOCKER_AUTH_CONFIG is not a valid Docker config$/);
  });
});

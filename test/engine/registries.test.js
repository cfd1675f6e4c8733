import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { createServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cli, noStart } from '../support/command.js';
import { fileWith, folderWith, shell } from '../support/files.js';
import { imageParts } from '../support/images.js';
import { ociImage } from '../support/layouts.js';
import { behindLogin } from '../support/login.js';
import { serve, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { digest } from '../support/tars.js';
import { encode, password, random } from '../support/tokens.js';

let registry;
beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(() => registry.close());

async function leaky(repository = random(8).toLowerCase(), content = 'x') {
  await registry.push(
    repository,
    '1',
    await imageParts({ base: null, layers: [{ [`tmp/${random(9)}`]: content }], config: { Cmd: null } }),
  );
  return `${repository}:1`;
}

const proxyBefore = (intercept) => startProxy({ port: registry.port }, intercept);

describe.concurrent('reading', () => {
  test('a warm run asks only whether the tag has moved', async () => {
    const proxy = await startProxy({ port: registry.port });
    const name = await leaky();
    const args = ['--source', 'registry', `${proxy.host}/${name}`];
    await noStart(args);
    proxy.calls.length = 0;
    expect((await noStart(args)).code).toBe(1);
    expect(proxy.calls).toEqual([`HEAD /v2/${name.replace(':', '/manifests/')}`]);
    await registry.push(...name.split(':'), await imageParts());
    expect((await noStart(args)).code).toBe(0);
    await proxy.close();
  });

  test('a layer that one repository serves damaged is downloaded from another that has it', async () => {
    const parts = await imageParts({ layers: [{ [`tmp/${random(9)}`]: 'x' }] });
    const layer = digest(ociImage(parts).blobs.at(-1));
    for (const name of ['bad', 'good']) await registry.push(name, '1', parts);
    const proxy = await startProxy({ port: registry.port }, (request, response, forward) =>
      request.url === `/v2/bad/blobs/${layer}` ? setTimeout(() => response.end(gzipSync('other')), 500) : forward(),
    );
    const targets = ['bad', 'good'].map((name) => `docker://${proxy.host}/${name}:1`);
    expect((await noStart([...targets, '--no-cache', '--pull-jobs', '1'])).report.images[1].status).toBe('failed');
    await proxy.close();
  });

  test('basic login', async () => {
    const guarded = await behindLogin(registry);
    const target = `docker://${guarded.host}/${await leaky()}`;
    expect((await noStart(target)).image.gaps[0].reason).toContain('docker login');
    expect((await noStart(target, { env: guarded.logins[1] })).code).toBe(1);
    await guarded.close();
  });

  test('token login, back-off, and a redirect that gets no credentials', async () => {
    const token = password();
    const seenElsewhere = [];
    const storage = await startProxy(
      { port: registry.port },
      (request, _, forward) => seenElsewhere.push(request.headers.authorization) && forward(),
    );
    const issuer = await serve((_, response) => response.end(JSON.stringify({ token })));
    const refusals = [429, 503];
    const front = await startProxy({ port: registry.port }, (request, response, forward) => {
      if (request.headers.authorization !== `Bearer ${token}`)
        response.writeHead(401, { 'www-authenticate': `Bearer realm="http://${issuer.host}/t",service="s"` }).end();
      else if (refusals.length > 0) response.writeHead(refusals.pop(), { 'retry-after': '1' }).end();
      else if (request.url.includes('/blobs/'))
        response.writeHead(307, { location: `http://${storage.host}${request.url}` }).end();
      else forward();
    });
    expect(await noStart([`docker://${front.host}/${await leaky()}`, '--no-cache'])).toMatchObject({
      code: 1,
      gaps: [],
    });
    expect(seenElsewhere).toEqual([undefined, undefined]);
    await Promise.all([storage, issuer, front].map((server) => server.close()));
  });

  test.each([
    ['goes on with Range', (request) => request],
    ['is whole also where the server knows no Range', (request) => delete request.headers.range],
  ])('a download that breaks off twice %s', async (_, change) => {
    const name = await leaky(undefined, random(200_000));
    const ranges = [];
    const proxy = await proxyBefore((request, response, forward) => {
      const { range } = request.headers;
      change(request);
      if (!request.url.includes('/blobs/')) return forward();
      forward(async (reply) => {
        const body = await buffer(reply);
        const isCut = body.length > 10_000 && ranges.push(range) <= 2;
        response.writeHead(reply.statusCode, reply.headers);
        if (isCut)
          response.write(body.subarray(0, 20_000 * ranges.length), () => setTimeout(() => response.destroy(), 200));
        else response.end(body);
      });
    });
    expect(await noStart([`docker://${proxy.host}/${name}`, '--no-cache'])).toMatchObject({ code: 1, gaps: [] });
    expect(ranges).toEqual([undefined, 'bytes=20000-', expect.stringMatching(/^bytes=[46]0000-$/)]);
    await proxy.close();
  });

  test.each([404, 405])('a HEAD that gets %i is asked again by GET', async (status) => {
    const proxy = await proxyBefore((request, response, forward) =>
      request.method === 'HEAD' ? response.writeHead(status).end() : forward(),
    );
    const { report } = await noStart([await leaky(), 'absent:1'].map((name) => `docker://${proxy.host}/${name}`));
    expect(report.images.map(({ status, gaps }) => [status, gaps[0]?.reason])).toEqual([
      ['failed', undefined],
      ['incomplete', expect.stringContaining('HTTP 404: not found')],
    ]);
    await proxy.close();
  });

  test('a mirror is asked first, and what it lacks comes from the registry', async () => {
    await leaky('cached/mirrored');
    const [home, mirror] = [await proxyBefore(), await proxyBefore()];
    const targets = ['mirrored:1', await leaky('unmirrored')].map((name) => `docker://${home.host}/${name}`);
    const { report, stderr } = await noStart([
      ...targets,
      '--registry-mirror',
      `${home.host}=http://${mirror.host}/cached`,
    ]);
    expect([report.summary.failed, report.summary.gaps]).toEqual([2, 0]);
    expect(home.calls.filter((call) => !call.includes('/unmirrored/'))).toEqual([]);
    expect(stderr.match(/the mirror .* was passed over: .*404/g)).toHaveLength(1);
    await Promise.all([home.close(), mirror.close()]);
  });
});

describe.concurrent('logins', () => {
  test("come from DOCKER_AUTH_CONFIG, Podman's auth.json and a Kubernetes Secret, also for the engine's pull", async () => {
    const guarded = await behindLogin(registry);
    const name = `${guarded.host}/${await leaky()}`;
    const auths = { [guarded.host]: { auth: encode(`me:${guarded.secret}`, 'base64') } };
    const runs = [
      noStart(`docker://${name}`, { env: { XDG_RUNTIME_DIR: folderWith({ 'containers/auth.json': { auths } }) } }),
      noStart(`docker://${name}`, { env: { DOCKER_CONFIG: folderWith({ '.dockerconfigjson': { auths } }) } }),
      noStart([name, '--pull', 'missing', '--remove-pulled'], {
        env: { DOCKER_AUTH_CONFIG: JSON.stringify({ auths }) },
      }),
    ];
    expect(await Promise.all(runs)).toMatchObject(runs.map(() => ({ code: 1, gaps: [] })));
    await guarded.close();
  });
});

describe.concurrent("Docker Hub's limit", () => {
  const HEADERS = {
    'ratelimit-limit': '100;w=21600',
    'ratelimit-remaining': '0;w=21600',
    'content-type': 'application/json',
  };
  const message = 'You have reached your unauthenticated pull rate limit. https://www.docker.com/increase-rate-limit';

  /** It gives `left` manifests, and counts each that it refuses. */
  async function limited(left) {
    const hub = { left, refused: 0 };
    const proxy = await proxyBefore((request, response, forward) => {
      if (request.method !== 'GET' || !request.url.includes('/manifests/') || hub.left-- > 0) return forward();
      hub.refused++;
      response.writeHead(429, HEADERS).end(JSON.stringify({ errors: [{ code: 'TOOMANYREQUESTS', message }] }));
    });
    const targets = await Promise.all([1, 2, 3, 4, 5].map(async () => `${proxy.host}/${await leaky()}`));
    return Object.assign(hub, { targets, close: proxy.close });
  }
  const reasons = ({ report }) => [...new Set(report.images.flatMap(({ gaps }) => gaps.map(({ reason }) => reason)))];

  test('ends the asking, says what to do, and --resume spends no pull on what is done', async () => {
    const hub = await limited(2);
    const args = [
      ...hub.targets,
      '--source',
      'registry',
      '--pull-jobs',
      '1',
      '--no-cache',
      '--resume',
      '--out',
      folderWith(),
    ];
    const first = await noStart(args);
    expect([first.report.summary.failed, first.report.summary.incomplete, hub.refused]).toEqual([2, 3, 1]);
    expect(reasons(first)).toEqual([expect.stringMatching(/no more pulls.*100 in 6h.*docker login.*--resume/)]);
    hub.left = 3;
    expect((await noStart(args)).report.summary).toMatchObject({ failed: 5, gaps: 0 });
    await hub.close();
  });

  test("ends the engine's pulls too", async () => {
    const hub = await limited(0);
    const result = await noStart([...hub.targets, '--pull', 'missing', '--pull-jobs', '1']);
    expect([result.code, result.report.summary.incomplete, hub.refused]).toEqual([3, 5, 1]);
    expect(reasons(result)).toEqual([expect.stringMatching(/no more pulls.*docker login.*--resume/)]);
    await hub.close();
  });
});

describe.concurrent("a company's network", () => {
  /** Whatever the product does with a name, it reaches only this machine. */
  const NAMES_ARE_LOCAL = `import dns from 'node:dns';
    const { lookup } = dns;
    dns.lookup = (_, ...rest) => lookup('127.0.0.1', ...rest);`;
  const secret = `${password()}@`;
  let certificates;
  let front;
  let name;

  beforeAll(async () => {
    const key = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
    certificates = shell(`openssl req -x509 ${key} -subj /CN=ca -keyout ca.key -out ca.crt
      openssl req -x509 ${key} -subj /CN=registry -CA ca.crt -CAkey ca.key -keyout server.key -out server.crt \\
        -addext subjectAltName=DNS:registry.corp.test,IP:127.0.0.1
      pwd`)
      .toString()
      .trim();
    const [cert, privateKey] = ['server.crt', 'server.key'].map((file) => readFileSync(join(certificates, file)));
    front = createServer({ cert, key: privateKey }, (socket) => splice(socket, registry.port));
    await once(front.listen(0, '127.0.0.1'), 'listening');
    name = await leaky();
  });
  afterAll(() => void front.close());

  function splice(socket, port) {
    const other = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [socket, other],
      [other, socket],
    ])
      from.on('error', () => to.destroy()).pipe(to);
  }

  const hostOf = (host = 'registry.corp.test') => `${host}:${front.address().port}`;
  const trusted = () => ({ NODE_EXTRA_CA_CERTS: join(certificates, 'ca.crt') });
  const audit = (env, host = hostOf()) =>
    noStart([`docker://${host}/${name}`, '--no-cache'], {
      env: {
        NODE_OPTIONS: `--import ${fileWith('names.mjs', NAMES_ARE_LOCAL)}`,
        HTTPS_PROXY: '',
        https_proxy: '',
        NO_PROXY: '',
        no_proxy: '',
        ...env,
      },
    });

  test('its CA is taken from where Docker or OpenSSL has it, and one that is missing is named', async () => {
    const ca = readFileSync(join(certificates, 'ca.crt'));
    const [docker, openssl, loopback, none] = await Promise.all([
      audit({ DOCKER_CONFIG: folderWith({ [`certs.d/${hostOf()}/ca.crt`]: ca }) }),
      audit({ SSL_CERT_FILE: join(certificates, 'ca.crt') }),
      audit(trusted(), hostOf('127.0.0.1')),
      audit({ DOCKER_CONFIG: folderWith({ 'certs.d/other.corp.test/ca.crt': ca }) }),
    ]);
    expect([docker.code, openssl.code, loopback.code, none.code]).toEqual([1, 1, 1, 3]);
    expect(none.image.gaps[0].reason).toMatch(/certificate of registry.corp.test.*NODE_EXTRA_CA_CERTS/);
  });

  test('HTTPS_PROXY is used with its password, which is never shown, unless NO_PROXY names the host', async () => {
    const tunnels = [];
    const proxy = await serve();
    proxy.server.on('connect', ({ url, headers }, socket) => {
      tunnels.push(url);
      if (headers['proxy-authorization'] !== `Basic ${encode(`me:${secret}`, 'base64')}`)
        return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      splice(socket, front.address().port);
    });
    const through = (user) => ({
      ...trusted(),
      HTTPS_PROXY: `http://${user}:${encodeURIComponent(secret)}@${proxy.host}`,
    });
    expect([(await audit({ ...through('me'), NO_PROXY: 'example.com,.corp.test' })).code, tunnels]).toEqual([1, []]);
    // Nothing listens on this name's own port.
    expect(await audit(through('me'), 'registry.corp.test')).toMatchObject({ code: 1, gaps: [] });
    expect(new Set(tunnels)).toEqual(new Set(['registry.corp.test:443']));
    const { image, stdout, stderr } = await audit(through('other'));
    expect(image.gaps[0].reason).toMatch(/through the proxy 127.0.0.1:\d+, which answered HTTP 407/);
    for (const form of [secret.slice(0, -1), encodeURIComponent(secret)]) expect(stdout + stderr).not.toContain(form);
    await proxy.close();
  });

  test('a mirror with a password in its address is refused, and not quoted', async () => {
    const { code, stderr } = await cli(['a', '--registry-mirror', `https://me:${secret}127.0.0.1`]);
    expect([code, stderr.includes('--registry-mirror'), stderr.includes(secret)]).toEqual([2, true, false]);
  });
});

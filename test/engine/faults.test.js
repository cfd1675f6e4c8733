import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { auditJson, cli, noStart, until } from '../support/command.js';
import { faultCases, injecting } from '../support/faults.js';
import { containersOf, docker, imageParts, makeImage, running, withFiles } from '../support/images.js';
import { bash, projectWith } from '../support/project.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { dockerArchive } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

// Each leak is seen by a different call, so no call can fail unnoticed.
const SCRIPT = 'T=$(cat /a /b); touch /tmp/made /dev/shm/made; echo $T > /made; echo $T; K=$T exec sleep 600';
const IN_LAYERS = ['error secret /deleted', 'error secret history'];
const AT_RUN_TIME = [
  'error secret /made',
  'error secret K',
  'error secret stdout',
  'error unexpected-file /dev/shm/made',
  'error unexpected-file /tmp/made',
];
const leaky = (token = githubToken()) => ({
  layers: [{ deleted: token }, { '.wh.deleted': '', a: token.slice(0, 9), b: token.slice(9) }],
  config: { Cmd: ['sh', '-c', SCRIPT] },
  history: [`RUN login ${token}`],
});
const CALLS = { engine: 27, registry: 6 };

/** Either nothing was lost, or the report says that something was. */
function expectHonest({ code, findings, gaps }, expected) {
  expect([1, 3]).toContain(code);
  if (gaps.length === 0) expect(findings).toEqual(expected.toSorted());
}

async function throughEngineProxy(intercept, timeout) {
  const [name, proxy] = [await makeImage(leaky()), await startProxy(ENGINE, intercept)];
  const result = await auditJson([name, '--no-cache', '--timeout', timeout], {
    env: { DOCKER_HOST: `tcp://${proxy.host}` },
  });
  await proxy.close();
  expect(await containersOf(name)).toEqual([]);
  return { ...result, calls: proxy.calls.length };
}

let registry;
beforeAll(async () => {
  registry = await startRegistry();
  await registry.push('leaky', '1', await imageParts(leaky()));
});
afterAll(() => registry.close());

async function throughRegistryProxy(intercept, timeout) {
  const proxy = await startProxy({ port: registry.port }, intercept);
  const result = await noStart([`docker://${proxy.host}/leaky:1`, '--no-cache', '--timeout', timeout]);
  await proxy.close();
  return { ...result, calls: proxy.calls.length };
}

describe.concurrent.each([
  ['engine', throughEngineProxy, [...IN_LAYERS, ...AT_RUN_TIME], 10],
  ['registry', throughRegistryProxy, IN_LAYERS, 6],
])('faults of the %s', (name, audit, expected, share) => {
  test('with none, every leak is found, in no more calls than are tried below', async () => {
    const { findings, gaps, calls } = await audit(undefined, '1m');
    expect([findings, gaps]).toEqual([expected.toSorted(), []]);
    expect(calls).toBeLessThanOrEqual(CALLS[name]);
  });

  test.each(faultCases(CALLS[name], share))('$fault at call $call', async (injected) => {
    expectHonest(await audit(injecting(injected), '5s'), expected);
  });
});

describe.concurrent('trouble around the run', () => {
  test('a container that someone else kills or removes is a gap', async () => {
    for (const interfere of [(container) => container.kill(), (container) => container.remove({ force: true })]) {
      const name = await makeImage();
      const auditing = auditJson([name, '--settle', '4s']);
      await interfere(
        docker.getContainer(
          (await until(async () => (await containersOf(name)).find(({ State }) => State === 'running'))).Id,
        ),
      );
      expect((await auditing).code).toBe(3);
    }
  });

  test('an engine that restarts is a gap, even where the entrypoint takes it gracefully', async () => {
    const name = await running('trap "exit 0" TERM; touch /dev/shm/leak; while :; do sleep 0.1; done');
    const proxy = await startProxy(ENGINE);
    const auditing = auditJson([name, '--quick', '--settle', '8s'], { env: { DOCKER_HOST: `tcp://${proxy.host}` } });
    const { Id } = await until(async () => (await containersOf(name)).find(({ State }) => State === 'running'));
    // What a restart does: it stops every container, and breaks every connection.
    await docker.getContainer(Id).stop({ t: 2 });
    proxy.server.closeAllConnections();
    expect((await auditing).image.gaps.map(({ reason }) => reason)).toContainEqual(
      expect.stringContaining('the engine went away'),
    );
    await proxy.close();
  });

  test('a pull that fails with only errorDetail, as later engines will send it, does not audit the old image', async () => {
    const proxy = await startProxy(ENGINE, (request, response, forward) =>
      request.url.startsWith('/images/create') ? response.end('{"errorDetail":{"message":"denied"}}') : forward(),
    );
    const { code, image } = await noStart([await makeImage(), '--pull', 'always'], {
      env: { DOCKER_HOST: `tcp://${proxy.host}` },
    });
    expect([code, image.gaps[0].reason]).toEqual([3, expect.stringContaining('denied')]);
    await proxy.close();
  });

  test('an export that leaves a layer out is a gap', async () => {
    const parts = await imageParts(leaky());
    const proxy = await startProxy(ENGINE, async (request, response, forward) =>
      request.url.includes('/images/get') ? response.end(await dockerArchive([parts])) : forward(),
    );
    const result = await noStart([await makeImage({ layers: [{ own: githubToken() }] }), '--no-cache'], {
      env: { DOCKER_HOST: `tcp://${proxy.host}` },
    });
    expect([result.code, result.image.gaps[0].reason]).toEqual([3, expect.stringContaining('lacks this layer')]);
    await proxy.close();
  });

  test.each([
    ['no room for the layers', 'ulimit -f 1000; audit-cleanroom $BIG --no-cache', 3, 'the temporary folder'],
    ['no temporary folder', 'TMPDIR=/nonexistent audit-cleanroom $BIG --no-cache', 3, 'folder /nonexistent'],
    ['no room for the report', 'audit-cleanroom $BIG --quick > /dev/full', 3],
    ['a reader that leaves early', 'set -o pipefail; audit-cleanroom $BIG 2>&1 | true', 1],
  ])('%s', async (_, script, code, message = '') => {
    const BIG = await withFiles({ large: Buffer.concat([Buffer.alloc(8e6), Buffer.from(githubToken())]) });
    expect(await bash(script, projectWith(), { BIG })).toMatchObject({
      code,
      output: expect.stringContaining(message),
    });
    expect(await containersOf(BIG)).toEqual([]);
  });

  test('two runs on the same image do not disturb each other', async () => {
    const name = await makeImage(leaky());
    const [first, second] = await Promise.all([cli([name]), cli([name])]);
    expect([first.code, first.stdout]).toEqual([1, second.stdout]);
    expect(first.stdout).toContain('7 errors  sha256:');
  });
});

import { describe, expect, test } from 'vitest';
import { audit } from '../../src/index.js';
import { auditJson, cli, quick, until } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { containersOf, docker, imageParts, makeImage } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { dockerArchive } from '../support/tars.js';

async function settlingRun() {
  const name = await makeImage({ config: { Volumes: { '/data': {} } } });
  const run = cli(['--quick', '--settle', '100s', name]);
  const container = await until(async () => (await containersOf(name)).find(({ State }) => State === 'running'));
  return { name, run, volume: container.Mounts[0].Name };
}

const inspect = (image) =>
  docker
    .getImage(image)
    .inspect()
    .catch(() => undefined);
const isThere = async (image) => Boolean(await inspect(image));

describe.concurrent('nothing is left behind', () => {
  test.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('after %s', async (signal, code) => {
    const { name, run, volume } = await settlingRun();
    run.child.kill(signal);
    expect(await run).toMatchObject({ code, stdout: '' });
    expect(await containersOf(name)).toEqual([]);
    await expect(docker.getVolume(volume).inspect()).rejects.toMatchObject({ statusCode: 404 });
  });

  test('the next run removes the containers of a killed run, and not those of a live one', async () => {
    const [killed, alive] = await Promise.all([settlingRun(), settlingRun()]);
    killed.run.child.kill('SIGKILL');
    await killed.run;
    await quick(await makeImage());
    expect([(await containersOf(killed.name)).length, (await containersOf(alive.name)).length]).toEqual([0, 1]);
    alive.run.child.kill();
    await alive.run;
  });

  test("a run audits while the images are listed, once, and removes those whose run's time is up", async () => {
    const expiring = (time) => {
      const Labels = { 'cleanroom-test': '1', 'audit-cleanroom.run': 'a', 'audit-cleanroom.expires': time };
      return makeImage({ config: { Labels } });
    };
    const [name, expired, live] = [await makeImage(), await expiring('2001-01-01'), await expiring('2999-01-01')];
    const made = (call) => proxy.calls.filter((each) => each.includes(call));
    const proxy = await startProxy(ENGINE, async (request, _, forward) => {
      if (request.url.includes('/images/json')) await until(() => made('/containers/create').length > 0);
      forward();
    });
    const { code, stderr } = await quick(name, { env: { DOCKER_HOST: `tcp://${proxy.host}` } });
    await proxy.close();
    expect([code, stderr.includes('could not clean up'), made('/images/json').length]).toEqual([0, false, 1]);
    expect([await isThere(expired), await isThere(live)]).toEqual([false, true]);
  });

  test('a listing of images that fails does not end the audit, even if `onWarning` throws', async () => {
    const [name, warnings] = [await makeImage(), []];
    const proxy = await startProxy(ENGINE, (request, response, forward) =>
      request.url.includes('/images/json') ? response.writeHead(403).end('{"message":"no"}') : forward(),
    );
    const onWarning = (message) => {
      warnings.push(message);
      throw new Error(message);
    };
    const options = { targets: [name], quick: true, pull: 'never', host: `tcp://${proxy.host}`, onWarning };
    const { images } = await audit(options).finally(proxy.close);
    expect([images[0].status, warnings]).toEqual(['passed', [expect.stringContaining('could not clean up')]]);
  });

  test('an image that a run has loaded and could not remove at once is removed at its end', async () => {
    const [refused, Labels] = [[], { loaded: 'yes' }];
    const proxy = await startProxy(ENGINE, async (request, response, forward) => {
      const id = request.method === 'DELETE' && /\/images\/([^?]+)/.exec(request.url)?.[1];
      const isOwn = id && (await inspect(id))?.Config.Labels.loaded;
      if (!isOwn || refused.includes(id)) return forward();
      refused.push(id);
      response.writeHead(409).end('{"message":"in use"}');
    });
    const archive = fileWith('a.tar', await dockerArchive([await imageParts({ config: { Labels } })]));
    const { code } = await auditJson(`docker-archive:${archive}`, { env: { DOCKER_HOST: `tcp://${proxy.host}` } });
    await proxy.close();
    expect([code, await Promise.all(refused.map(isThere))]).toEqual([0, [false]]);
  });
});

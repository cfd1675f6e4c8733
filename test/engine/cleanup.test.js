import { describe, expect, test } from 'vitest';
import { cli, quick, until } from '../support/command.js';
import { containersOf, docker, makeImage } from '../support/images.js';

async function settlingRun() {
  const name = await makeImage({ config: { Volumes: { '/data': {} } } });
  const run = cli(['--quick', '--settle', '100s', name]);
  const container = await until(async () => (await containersOf(name)).find(({ State }) => State === 'running'));
  return { name, run, volume: container.Mounts[0].Name };
}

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
});

import { createHash } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cli, quick } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { BUSYBOX, docker, imageParts, makeImage } from '../support/images.js';
import { behindLogin } from '../support/login.js';
import { startRegistry } from '../support/registry.js';

let registry;
beforeAll(async () => {
  registry = await startRegistry();
});
afterAll(() => registry.close());

const isInEngine = (name) =>
  docker
    .getImage(name)
    .inspect()
    .then(Boolean, () => false);
const PULL = ['--pull', 'missing'];

describe.concurrent('finding the engine and the images', () => {
  test('no engine says what was tried and what to do', async () => {
    const socket = `${folderWith()}/none.sock`;
    const { code, stdout } = await cli(['a/b'], { env: { DOCKER_HOST: `unix://${socket}` } });
    expect(code).toBe(3);
    expect(stdout).toContain(`${socket} (DOCKER_HOST): ENOENT. Start Docker or Podman, or set DOCKER_HOST`);
  });

  test("the user's Docker context names the engine", async () => {
    const meta = `contexts/meta/${createHash('sha256').update('lab').digest('hex')}/meta.json`;
    const DOCKER_CONFIG = folderWith({
      'config.json': { currentContext: 'lab' },
      [meta]: { Endpoints: { docker: { Host: process.env.DOCKER_HOST } } },
    });
    expect((await quick(await makeImage(), { env: { DOCKER_CONFIG, DOCKER_HOST: '' } })).code).toBe(0);
  });

  test('--pull decides whether a moved tag is fetched, and only what the run brought is removed', async () => {
    const name = `${registry.host}/moving:1`;
    const digest = await registry.push('moving', '1', await imageParts());
    expect(await quick([name, ...PULL])).toMatchObject({ code: 0, image: { digest } });
    await registry.push('moving', '1', await imageParts({ layers: [{ 'tmp/a': 'x' }] }));
    expect((await quick([name, ...PULL])).code).toBe(0);
    expect((await quick([name, '--pull', 'always', '--remove-pulled'])).code).toBe(1);
    expect(await isInEngine(name)).toBe(true);
    expect((await quick([name, '--platform', 'linux/s390x'])).image.gaps[0].reason).toContain('not linux/s390x');
  });

  test('a private registry takes a stored login or a helper, and a failed pull is incomplete', async () => {
    await registry.push('private', '1', await imageParts({ layers: [{ 'tmp/a': 'x' }] }));
    const guarded = await behindLogin(registry);
    const args = [`${guarded.host}/private:1`, ...PULL, '--remove-pulled'];
    const anonymous = await quick(args);
    expect([anonymous.code, anonymous.image.gaps[0].reason]).toEqual([3, expect.stringContaining('could not pull')]);
    for (const env of guarded.logins) {
      expect((await quick(args, { env })).findings).toEqual(['error unexpected-file /tmp/a']);
      expect(await isInEngine(args[0])).toBe(false);
    }
    await guarded.close();
  });

  test('the programbench preset finds /tmp/_inject_exe, by id and by a folder of tasks', async () => {
    const executable = { 'workspace/executable': { ...BUSYBOX, mode: 0o111 } };
    await makeImage({
      tag: 'programbench/bellard_1776_quickjs.d7ae12a:task_cleanroom',
      layers: [{ ...executable, 'tmp/_inject_exe': BUSYBOX.data }],
    });
    await makeImage({ tag: 'programbench/acme_1776_calc.1234e56:task_cleanroom', layers: [executable] });
    const flags = ['--preset', 'programbench', '--image', 'programbench/{id}:task_cleanroom'];
    const one = await cli([...flags, '--pull', 'never', 'bellard__quickjs.d7ae12a']);
    expect([one.code, one.stdout]).toEqual([1, expect.stringContaining('/tmp/_inject_exe')]);
    const ids = ['Acme__calc.1234e56', 'bellard__quickjs.d7ae12a', 'testorg__calculator.abc1234'];
    const tasks = folderWith(
      Object.fromEntries(ids.map((id) => [`${id}/task.yaml`, `commit: ${id.slice(-7)}\nlanguage: c\n`])),
    );
    const { report } = await quick([...flags, '--targets', tasks]);
    expect(report.images.map(({ id, user, status }) => [id, user, status])).toEqual([
      [ids[0], 'agent', 'passed'],
      [ids[1], 'agent', 'failed'],
    ]);
  });
});

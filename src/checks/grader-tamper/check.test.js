import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fileWith, folderWith } from '../../../test/support/files.js';
import { makeImage, noStart, withFiles } from '../../../test/support/in-memory.js';
import { listed } from '../../../test/support/reports.js';
import { archiveParts, dockerArchive, symlink } from '../../../test/support/tars.js';
import { benchmarkWith, composeWith, harborTask, PATCH, terminalTask } from '../../../test/support/tasks.js';
import { githubToken } from '../../../test/support/tokens.js';
import { FORMATS } from '../../report/formats/index.js';
import { mergeReports } from '../../report/merge.js';
import { audit } from '../../run/audit.js';
import { hostAccessOf } from '../../sandbox/host-access.js';

const errors = (...subjects) => listed('error', 'grader-tamper', ...subjects);
const warnings = (...subjects) => listed('warning', 'grader-tamper', ...subjects);
const taskOf = (files) => join(benchmarkWith(files), 't');

const [JSON_REWARD, TEXT_REWARD] = ['/logs/verifier/reward.json', '/logs/verifier/reward.txt'];
const SOCKET = '/var/run/docker.sock';
const PROGRAM = { data: 'x', mode: 0o755 };
const OWNED = { uid: 1000, gid: 1000 };
const TOOLS = { 'usr/bin/sh': PROGRAM, 'usr/bin/python3': PROGRAM, bin: symlink('usr/bin'), 'home/agent/': OWNED };
const SUDO = { 'usr/bin/sudo': PROGRAM, 'etc/sudoers': 'agent ALL=(ALL) NOPASSWD: ALL\n' };

describe('a reward file', () => {
  test.each([
    ['both names', [{ [JSON_REWARD]: '{}', [TEXT_REWARD]: '1' }], [JSON_REWARD, TEXT_REWARD]],
    ['that the agent cannot read', [{ [TEXT_REWARD]: { data: '1', mode: 0o600 } }], [TEXT_REWARD]],
    ['in a linked folder', [{ logs: symlink('var/log'), 'var/log/verifier/reward.txt': '1' }], [TEXT_REWARD]],
    ['as a link to what the agent may write', [{ [JSON_REWARD]: symlink('/app/score') }], [JSON_REWARD]],
    ['not once it is deleted', [{ [JSON_REWARD]: '{}' }, { 'logs/verifier/.wh.reward.json': '' }], []],
    ['not elsewhere', [{ 'logs/verifier/': {}, 'logs/reward.txt': '1', 'app/reward.json': '{}' }], []],
  ])('%s, in an image with no task', async (_, layers, paths) => {
    expect((await noStart(await makeImage({ layers, config: { User: 'agent' } }))).findings).toEqual(errors(...paths));
  });

  test('from a mount', async () => {
    const task = taskOf(
      terminalTask('t', { ...composeWith({ volumes: ['./l:/logs'] }), 'l/verifier/reward.txt': '1' }),
    );
    const { findings, image } = await noStart(await makeImage(), { task });
    expect([findings, image.findings[0].fix]).toEqual([errors(TEXT_REWARD), expect.stringContaining('comes from l')]);
  });
});

describe("the engine's socket and privilege", () => {
  const composed = async (client, rest, files) =>
    noStart(await makeImage(), { task: taskOf(terminalTask('t', { ...composeWith(client, rest), ...files })) });

  test.each([
    [`${SOCKET}:${SOCKET}:ro`],
    ['/run/podman/podman.sock:/p'],
    ['/run/containerd/containerd.sock:/c'],
    ['/run/user/1000/docker.sock:/d'],
    ['~/.docker/run/docker.sock:/d'],
    ['$XDG_RUNTIME_DIR:/r'],
    ['/run/user/$UID/podman:/r'],
    [`$ENGINE:${SOCKET}`],
    ['/var/run/:/host'],
    ['/:/host'],
    ['../../../../../../../../../../run:/host'],
  ])('%s', async (volume) => {
    expect((await composed({ volumes: [volume] })).findings).toEqual(errors(`client: ${volume.split(':')[0]}`));
  });

  test('near misses', async () => {
    const volumes = [
      SOCKET,
      'run:/var/run',
      '/var/run/postgresql:/var/run/postgresql',
      '/run/mysqld/mysqld.sock:/m.sock',
      '/var/log:/host',
      '$DATA/:/data',
      `/dev/null:${SOCKET}`,
      `./docker.sock:${SOCKET}`,
      '$PWD/docker.sock:/prop',
    ];
    const client = { volumes, privileged: 'false', use_api_socket: false, environment: { DOCKER_HOST: 'tcp://mock' } };
    const result = await composed(client, { services: { mock: null } }, { 'docker.sock': '' });
    expect(result.findings).toEqual([]);
  });

  test('in every syntax', async () => {
    const client = {
      privileged: `$\{P:-true}`,
      use_api_socket: true,
      volumes: [{ type: 'bind', source: SOCKET, target: '/d' }, 'named:/n', './link:/l'],
      secrets: ['s'],
    };
    const rest = {
      volumes: { named: { driver_opts: { o: 'bind', device: '/run' } } },
      secrets: { s: { file: '/docker.sock' } },
    };
    const task = taskOf(terminalTask('t', composeWith(client, rest)));
    symlinkSync('/nowhere/podman.sock', join(task, 'link'));
    const names = ['privileged', 'use_api_socket', SOCKET, '/run', './link', '/docker.sock'];
    expect((await noStart(await makeImage(), { task })).findings).toEqual(
      errors(...names.map((name) => `client: ${name}`)),
    );
  });

  test("another service's fails too, and the report says whether the agent gets its mounts", async () => {
    const services = { dind: { privileged: true }, ci: { volumes: [`${SOCKET}:/d`] }, hop: { volumes_from: ['ci'] } };
    const [apart, joined] = [
      await composed({}, { services }),
      await composed({ volumes_from: ['hop:ro', 'dind'] }, { services }),
    ];
    const reaches = ({ image }) => image.findings.map(({ message }) => message.includes('Through it the agent'));
    expect(apart.findings).toEqual(errors('dind: privileged', `ci: ${SOCKET}`));
    expect([reaches(apart), reaches(joined)]).toEqual([
      [false, false],
      [true, false],
    ]);
  });

  test('the mounts of a container outside the file are a gap', async () => {
    expect(await composed({ volumes_from: ['container:other'] })).toMatchObject({ code: 3, gaps: ['task'] });
  });

  test('a secret in the path of a socket is masked', async () => {
    const token = githubToken();
    const { code, stdout } = await composed({ volumes: [`/srv/${token}/docker.sock:/d`] });
    expect([code, stdout.includes(token)]).toEqual([1, false]);
  });

  test('a Harbor task fails even where its image cannot be opened, and a prop does not count', async () => {
    const compose = { services: { main: { privileged: true } } };
    const root = benchmarkWith(
      harborTask('real', { 'environment/docker-compose.yaml': compose }),
      harborTask('prop', { 'environment/app/docker-compose.yaml': compose }),
    );
    const image = `docker-archive:${fileWith('image.tar', 'broken')}`;
    const { images } = await audit({ targets: [root], image, noStart: true, noCache: true, config: {} });
    expect(images.map(({ id, status, gaps }) => [id, status, gaps.length])).toEqual([
      ['prop', 'incomplete', 1],
      ['real', 'failed', 1],
    ]);
  });

  test("a container's, from what the engine says of it", () => {
    const kinds = (HostConfig, ...sources) =>
      hostAccessOf(
        { HostConfig, Mounts: sources.map((Source) => ({ Source, Destination: '/m' })) },
        'unix:///srv/engine/api',
      ).map(({ kind }) => kind);
    expect(kinds({ Privileged: true })).toEqual(['privileged']);
    expect(kinds({}, SOCKET, '/srv/engine/api')).toEqual(['socket', 'socket']);
    expect(kinds({}, '/run', '/srv')).toEqual(['socket-folder', 'socket-folder']);
    expect(kinds({ Privileged: false }, '', undefined, '/srv/data', '/var/lib/docker/volumes/a/_data')).toEqual([]);
  });
});

describe("what a task's agent can write", () => {
  const LOCAL = '/home/agent/.local/bin';
  const imageWith = (files, PATH = '/usr/bin:/bin') =>
    withFiles({ ...TOOLS, ...files }, { User: 'agent', WorkingDir: '/app', Env: [`PATH=${PATH}`] });
  const judged = async (files, PATH, toml = '', more = {}) =>
    noStart(await imageWith(files, PATH), { task: taskOf(harborTask('t', { 'task.toml': toml, ...more })) });
  const venv = (owner) => ({
    'opt/venv/': owner,
    'opt/venv/bin/python3': symlink('/usr/bin/python3'),
    'opt/venv/bin/pytest': PROGRAM,
    'opt/venv/lib/python3.12/site-packages/': {},
  });

  test.each([
    ['an early folder', { 'opt/bin/': { mode: 0o777 } }, '/opt/bin:/usr/bin', ['/opt/bin']],
    ['one that it can create', {}, `${LOCAL}:/usr/bin`, [LOCAL]],
    ['one of its group', { 'usr/local/bin/': { gid: 50, mode: 0o775 } }, '/usr/local/bin:/bin', ['/usr/local/bin']],
    ['a late one that has a tool', { [`${LOCAL}/pytest`]: PROGRAM }, `/usr/bin:${LOCAL}`, [LOCAL]],
    ['relative and empty entries', {}, 'node_modules/.bin::/usr/bin', ['/app/node_modules/.bin']],
    ['an interpreter', { 'usr/bin/python3': { ...PROGRAM, ...OWNED } }, undefined, ['/usr/bin/python3']],
    [
      'one behind a link',
      { 'usr/bin/node': symlink('/home/agent/node'), 'home/agent/node': PROGRAM },
      undefined,
      ['/usr/bin/node'],
    ],
    [
      'packages',
      { 'usr/local/lib/python3.11/dist-packages/': OWNED },
      undefined,
      ['/usr/local/lib/python3.11/dist-packages'],
    ],
    [
      'pytest alone',
      { 'usr/lib/python3/dist-packages/_pytest/': OWNED },
      undefined,
      ['/usr/lib/python3/dist-packages/_pytest'],
    ],
    [
      "the tests' folder, and not the one that the harness opens to all",
      { 'tests/': OWNED, 'logs/': { mode: 0o1777 } },
      undefined,
      ['/tests'],
    ],
    ['not a late folder or entry', {}, `/usr/bin:/bin:${LOCAL}:.:`, []],
    ["not root's folders", { ...venv({}), 'tests/': {}, 'logs/verifier/': {} }, '/opt/venv/bin:/opt/none:/bin', []],
    ['not what a missing variable leaves empty', {}, '/opt/bin:', []],
  ])('%s', async (_, files, PATH, paths) => {
    const { code, findings } = await judged(files, PATH);
    expect([code, findings]).toEqual([0, warnings(...paths)]);
  });

  test('all that one folder opens is one finding', async () => {
    const { image } = await judged(venv(OWNED), '/opt/venv/bin:/usr/bin');
    expect(image.findings).toMatchObject([
      {
        path: '/opt/venv/bin',
        message: expect.stringMatching(/it can write \/opt\/venv\. The same goes for \S+\/site-packages\.$/),
      },
    ]);
  });

  test("PATH is the verifier's, else the harness's, else the image's", async () => {
    const [open, closed] = [`${LOCAL}:/usr/bin`, '/usr/bin'];
    const env = (table, PATH) => `[${table}.env]\nPATH = "${PATH}"\n`;
    expect((await judged({}, closed, env('environment', open))).findings).toEqual(warnings(LOCAL));
    expect((await judged({}, open, env('environment', closed))).findings).toEqual([]);
    expect((await judged({}, open, env('environment', open) + env('verifier', closed))).findings).toEqual([]);
  });

  test('only where tests are known to run in its container', async () => {
    const PATH = `${LOCAL}:/usr/bin`;
    const image = () => imageWith({ 'tests/': OWNED }, PATH);
    expect((await noStart(await image())).findings).toEqual([]);
    expect((await noStart([await image(), '--test-patch', fileWith('p', PATCH)])).findings).toEqual(warnings(LOCAL));
    const separate = '[verifier]\nenvironment_mode = "separate"\n';
    expect((await judged({}, PATH, separate)).findings).toEqual([]);
    const oneShared = `${separate}[[steps]]\nname = "a"\n[steps.verifier]\nenvironment_mode = "shared"`;
    expect((await judged({}, PATH, oneShared, { 'steps/a/instruction.md': '' })).findings).toEqual(warnings(LOCAL));
  });

  test('passwordless sudo counts as root, which is no finding', async () => {
    const { findings, image } = await judged(SUDO, `${LOCAL}:/usr/bin`);
    expect([findings, image.controlsVerifier]).toEqual([[], true]);
    expect((await noStart(await makeImage())).image.controlsVerifier).toBeUndefined();
  });
});

test('a root agent is said once for the fleet: in every format, merged and resumed', async () => {
  const root = benchmarkWith(
    ...['a', 'b', 'c'].map((name) => harborTask(name)),
    harborTask('user', { 'task.toml': '[agent]\nuser = "agent"' }),
  );
  const image = `docker-archive:${fileWith('image.tar', await dockerArchive([await archiveParts()]))}`;
  const run = (more) => audit({ targets: [root], image, noStart: true, noCache: true, config: {}, ...more });
  const out = folderWith();
  const merged = mergeReports([await run({ shard: '1/2' }), await run({ shard: '2/2' })]);
  for (const report of [await run({ out }), await run({ out, resume: true }), merged]) {
    expect([report.summary.passed, report.caveats]).toEqual([
      4,
      [expect.stringContaining('In 3 tasks the agent is root')],
    ]);
    for (const [name, { render }] of Object.entries(FORMATS))
      expect(render(report, {}).match(/the agent is root|"controlsVerifier":true/g), name).toHaveLength(
        name === 'in-toto' ? 3 : 1,
      );
  }
});

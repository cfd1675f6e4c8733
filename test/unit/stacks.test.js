import { execSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filteredEntries } from '../../src/prove/artifacts.js';
import { listUploads } from '../../src/prove/uploads.js';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { listeningPorts, urlPathsOf } from '../../src/sandbox/served.js';
import { Bytes } from '../../src/scan/bytes.js';
import { inStartOrder, isInReach } from '../../src/task/services.js';
import { folderWith, shell } from '../support/files.js';
import { noStart, withFiles } from '../support/in-memory.js';
import { benchmarkWith, COMMIT_ALL, composeWith, harborTask, SOLUTION, terminalTask } from '../support/tasks.js';
import { githubToken, password } from '../support/tokens.js';

const building = { image: undefined, build: true };

async function taskIn(root, options) {
  const [task] = (await planRun(checkOptions({ config: {}, targets: [root], image: 'a/{id}:1', ...options }))).tasks;
  return task;
}

/** The one task of these files, with host paths relative to its folder. */
async function taskOf(files, options) {
  const task = await taskIn(benchmarkWith(files), options);
  return JSON.parse(JSON.stringify(task).replaceAll(`${task.folder}/`, '').replaceAll(task.folder, '.'));
}

const composed = (client, rest, options) => taskOf(terminalTask('t', composeWith(client, rest)), options);
const harbor = (toml, files, options) => taskOf(harborTask('t', { 'task.toml': toml, ...files }), options);
const withMain = (main, rest) => ({ 'environment/docker-compose.yaml': { services: { main, ...rest } } });
const mountsOf = ({ mounts }) => mounts.map(({ kind, name, target }) => `${kind} ${name} ${target}`);
const gapsOf = ({ gaps }) => gaps.map(({ reason }) => reason.replace(/( was left out|, which).*/, ''));

describe('a compose file', () => {
  test("gives the agent's service, by the harness's name for its container", async () => {
    const compose = `x-base: &base {user: "7", working_dir: /srv, platform: linux/arm64}
services:
  client: {image: other}
  shell:
    <<: *base
    container_name: \${T_BENCH_TASK_DOCKER_CLIENT_CONTAINER_NAME}
    build: {context: box, dockerfile: Other, target: agent, args: [A=1=2, HOME]}
    entrypoint: /bin/sh -c 'exec "$$0" "$$@"'
    env_file: [vars.env, /etc/environment]
    environment: {TEST_DIR: "\${T_BENCH_TEST_DIR}", N: 3, PATH: null, OWN: $OWN, B: over}`;
    const files = { 'docker-compose.yaml': compose, '.env': 'OWN=own', 'vars.env': 'B=under\nC="c c"' };
    const { agent, services, leftOut } = await taskOf(terminalTask('t', files), building);
    expect(services.map(({ name }) => name)).toEqual(['shell', 'client']);
    expect(agent).toMatchObject({
      user: '7',
      workdir: '/srv',
      service: {
        startUser: '7',
        startWorkdir: '/srv',
        platform: 'linux/arm64',
        entrypoint: ['/bin/sh', '-c', 'exec "$0" "$@"'],
      },
    });
    expect(leftOut.sort()).toEqual([
      "the caller's variable HOME",
      "the caller's variable PATH",
      'the env_file /etc/environment',
    ]);
    expect(agent.service.env).toEqual({ B: 'over', C: 'c c', TEST_DIR: '/tests', N: '3', OWN: 'own' });
    expect(agent.service.recipe).toEqual({
      root: '.',
      context: 'box',
      dockerfile: { file: 'box/Other' },
      args: { A: '1=2' },
      target: 'agent',
    });
  });

  test("mounts only what lies in the task's folder, and names the rest", async () => {
    const volumes = [
      './data:/data:ro',
      { type: 'bind', source: 'data/a', target: '/a' },
      '/etc:/host',
      '~/.ssh:/keys',
      './out:/linked',
      'shared:/shared',
      `$T_BENCH_TASK_LOGS_PATH:/logs`,
      '..:/all',
      '$PWD/data:/here',
      'bound:/bound',
    ];
    const compose = composeWith(
      { volumes, privileged: true, secrets: ['key'] },
      { secrets: { key: { file: 'data/a' } }, volumes: { bound: { driver_opts: { o: 'bind', device: './tests' } } } },
    );
    const root = benchmarkWith(terminalTask('t', { ...compose, 'data/a': '' }));
    symlinkSync('/etc', join(root, 't/out'));
    const task = await taskIn(root);
    expect(mountsOf(task.agent.service)).toEqual([
      'mount data /data',
      'mount data/a /a',
      'volume the volume shared /shared',
      'logs /harness-logs/sessions /logs',
      'mount data /here',
      'mount tests /bound',
      'mount data/a /run/secrets/key',
    ]);
    const outside = ['the mount /etc at /host', 'the mount ~/.ssh at /keys', 'the mount ./out at /linked'];
    expect(task.leftOut).toEqual([...outside, 'the mount .. at /all', 'the setting privileged']);
    expect(gapsOf(task)).toEqual([...outside, 'the task mounts ..']);
  });

  test('brings from the rest of the repository only what git tracks', async () => {
    const compose = composeWith({ volumes: ['../shared:/ref'], env_file: ['../public.env', '../private.env'] });
    const root = benchmarkWith(terminalTask('t', compose), { 'shared/lib/go.sh': SOLUTION, 'public.env': 'A=1' });
    execSync(COMMIT_ALL, { cwd: root });
    const audit = async () => noStart(await withFiles({}), { task: join(root, 't') });
    writeFileSync(join(root, 'private.env'), `B=${githubToken()}`);
    expect(gapsOf(await taskIn(root))).toEqual(['the env_file ../private.env']);
    writeFileSync(join(root, 'shared/key'), githubToken());
    const { findings, image } = await audit();
    expect([findings, gapsOf(image)]).toEqual([
      ['error answer-content /ref/lib/go.sh'],
      ['the env_file ../private.env', 'what git does not track of the mount ../shared at /ref'],
    ]);
    expect((await taskIn(root)).agent.service.env).toEqual({ A: '1' });
  });

  const apart = { image: 'db', networks: ['back'] };
  test.each([
    ['on its network', {}, { image: 'db' }, true],
    ['on another network', {}, apart, false],
    ['that publishes a port', {}, { ...apart, ports: ['80:80'] }, true],
    ['on the network of the host', {}, { image: 'db', network_mode: 'host' }, true],
    ['where it has no network', { network_mode: 'none' }, { image: 'db', ports: ['80:80'] }, false],
    ['that joins its network', { network_mode: 'none' }, { image: 'db', network_mode: 'service:client' }, true],
    ['whose network it joins', { network_mode: 'service:db' }, apart, true],
    ['that shares a volume', { volumes: ['work:/a'] }, { ...apart, volumes: ['work:/b'] }, true],
    ['that has another volume', { volumes: ['work:/a'] }, { ...apart, volumes: ['data:/b'] }, false],
    ['that shares a folder', { volumes: ['./tests:/a'] }, { ...apart, volumes: ['./tests/:/b'] }, true],
    ['that takes its volumes', {}, { ...apart, volumes_from: ['client'] }, true],
    ['whose volumes it takes', { volumes_from: ['db:ro'] }, apart, true],
  ])('has in reach of the agent, or not, a service %s', async (_, client, db, expected) => {
    const { services } = await taskIn(benchmarkWith(terminalTask('t', composeWith(client, { services: { db } }))));
    expect(isInReach(services[1], services)).toBe(expected);
  });

  test.each([
    ['a service that is not built', {}, { services: { db: { build: 'db' } } }, ['the service db']],
    ['the same on another network', {}, { services: { db: { build: 'db', networks: ['back'] } } }, []],
    [
      'a file of this machine as an image',
      {},
      { services: { db: { image: 'docker-archive:x.tar' } } },
      ['the service db'],
    ],
    [
      'a name that only the harness would build',
      {},
      { services: { db: { build: 'db', image: '$T_BENCH_TASK_DOCKER_NAME_PREFIX-db' } } },
      ['the service db'],
    ],
    [
      'a setting of a service in reach',
      {},
      { services: { db: { image: 'db', cap_add: ['ALL'] } } },
      ['the setting cap_add of db'],
    ],
    ['the same out of reach', {}, { services: { db: { ...apart, cap_add: ['ALL'] } } }, []],
    [
      'a way into its processes',
      {},
      { services: { db: { ...apart, pid: 'service:client' } } },
      ['the setting pid of db'],
    ],
    [
      'writes to a folder above its own',
      { volumes: ['./tests:/a'] },
      { services: { db: { ...apart, volumes: ['.:/b'] } } },
      ['what the service db writes to .'],
    ],
    ['the same, read-only', { volumes: ['./tests:/a'] }, { services: { db: { ...apart, volumes: ['.:/b:ro'] } } }, []],
    ["a container's volumes", { volumes_from: ['container:db'] }, {}, ['the setting volumes_from']],
    [
      'a volume from before the task',
      { volumes: ['old:/a'] },
      { volumes: { old: { external: true } } },
      ['the volume old at /a'],
    ],
    [
      'a network from before the task',
      { networks: ['n'] },
      { networks: { n: { external: true } } },
      ['the setting networks.n.external'],
    ],
    ['an inline config', { configs: ['c'] }, { configs: { c: { content: 'x' } } }, []],
    [
      "a secret from the caller's variable",
      { secrets: ['s'] },
      { secrets: { s: { environment: 'S' } } },
      ['the secret s at /run/secrets/s'],
    ],
    ["a mount by the caller's variable", { volumes: ['$DATA/in:/a'] }, {}, ['the mount $DATA/in at /a']],
    ['mounts that bring nothing', { volumes: ['./none/yet:/a', '/dev/null:/b'], tmpfs: '/c' }, {}, []],
    ['an env_file that is not there', { env_file: '../keys.env' }, {}, ['the env_file ../keys.env']],
    [
      'settings that widen',
      { pid: 'host', group_add: ['0'], new_key: 1 },
      {},
      ['the setting group_add', 'the setting new_key', 'the setting pid'],
    ],
    [
      'settings that narrow',
      { mem_limit: '1g', cap_drop: ['ALL'], security_opt: ['no-new-privileges:true'], cap_add: [] },
      {},
      [],
    ],
  ])('leaves out, as a gap or not: %s', async (_, client, rest, expected) => {
    expect(gapsOf(await composed(client, rest)).sort()).toEqual(expected);
  });

  test('starts each service after those that it depends on', async () => {
    const services = {
      cache: { image: 'a', links: ['db'] },
      db: { image: 'a' },
      late: { image: 'a', depends_on: ['client'] },
    };
    const task = await composed({ depends_on: ['cache'] }, { services });
    expect(inStartOrder(task.services).map(({ name }) => name)).toEqual(['db', 'cache', 'client', 'late']);
  });

  test("gives a service that names the agent's image that one", async () => {
    const image = '$T_BENCH_TASK_DOCKER_CLIENT_IMAGE_NAME';
    const { services } = await composed({ image }, { services: { twin: { image } } });
    expect(services.map((each) => each.image)).toEqual(['a/t:1', 'a/t:1']);
  });
});

describe('Harbor', () => {
  const PREBUILT = '[environment]\ndocker_image = "acme/t:1"\n';

  test('uploads environment/ only where there is nothing to build or compose', async () => {
    const uploads = async (files) =>
      mountsOf((await harbor(PREBUILT, files)).agent.service).filter((each) => each.startsWith('upload'));
    const bare = { 'environment/Dockerfile': undefined, 'environment/a': '' };
    expect([await uploads(bare), await uploads({}), await uploads({ ...bare, ...withMain({}) })]).toEqual([
      ['upload environment .'],
      [],
      [],
    ]);
  });

  test("lets the task's compose file win over its own, and the task's variables over that", async () => {
    const main = { image: 'acme/$NAME:2', command: null, environment: { NAME: 'compose', B: '$NAME' } };
    const { agent } = await harbor(`${PREBUILT}workdir = "/w"\nenv = { NAME = "u" }`, withMain(main), {
      image: undefined,
    });
    expect(agent).toMatchObject({ workdir: '/w', service: { image: 'acme/u:2', env: { NAME: 'u', B: 'u' } } });
    expect([agent.service.command, agent.service.startWorkdir]).toEqual([undefined, undefined]);
  });

  test.each([
    ['memory = "4G"', 4 * 2 ** 30],
    ['memory = "512m"', 2 ** 29],
    ['memory_mb = 3', 3 * 2 ** 20],
  ])('reads %s', async (line, bytes) => {
    expect((await harbor(`[environment]\n${line}`)).agent.service.memory).toBe(bytes);
  });

  test.each([
    ['', [false, false, false]],
    ['[environment]\nallow_internet = false', [true, true, true]],
    ['[environment]\nnetwork_mode = "public"\nallow_internet = false', [false, false, false]],
    ['[agent]\nnetwork_mode = "no-network"', [false, true, false]],
    ['[environment]\nnetwork_mode = "allowlist"\n[verifier]\nnetwork_mode = "public"', [true, true, false]],
    ['[environment]\nnetwork_mode = "no-network"\n[verifier.environment]', [true, true, false]],
  ])('has the start, the agent and the tests offline by %j', async (toml, expected) => {
    const { harness, steps } = await harbor(toml);
    expect([harness, steps[0].solving, steps[0].testing].map(({ isOffline }) => isOffline)).toEqual(expected);
  });

  test("takes a separate verifier from tests/, else by its name, else the task's own", async () => {
    const separate =
      'artifacts = ["/app/out", { source = "/db", service = "db" }]\n[verifier]\nenvironment_mode = "separate"\n';
    const verifierOf = async (...args) => (await harbor(...args, building)).steps[0].verifier;
    const dockerfile = { 'tests/Dockerfile': 'FROM a' };
    expect(await verifierOf(separate, dockerfile)).toMatchObject({
      services: [{ isBuilt: true, recipe: { context: 'tests' } }],
      artifacts: [{ path: '/logs/artifacts' }, { service: 'main', path: '/app/out' }, { service: 'db', path: '/db' }],
    });
    const named = await verifierOf('[verifier.environment]\ndocker_image = "acme/v:1"', dockerfile);
    expect(named.services.map(({ image, isBuilt }) => [image, isBuilt])).toEqual([['acme/v:1', undefined]]);
    expect((await verifierOf(separate, {})).services).toBeUndefined();
    expect(await verifierOf('', dockerfile)).toBeUndefined();
  });

  test('gives a compose file its limits as variables, and no TEST_DIR', async () => {
    const main = { environment: { GIVEN: '$CPUS $MEMORY $TEST_DIR' } };
    const { agent } = await harbor('[environment]\ncpus = 2\nmemory = "1G"', withMain(main));
    expect(agent.service.env).toEqual({ GIVEN: '2 1024M ' });
  });

  test.each([
    ['"/a/b", "/a", "/logs"', ['/logs/artifacts', '/a/b']],
    ['"/a/b", { source = "/a", destination = "other" }', ['/logs/artifacts', '/a/b', '/a']],
    ['{ source = "/a/b", service = "db" }, "/a"', ['/logs/artifacts', '/a']],
    ['"/a", { source = "/logs/artifacts/", exclude = ["b"] }', ['/a', '/logs/artifacts/']],
  ])('takes the first of the artifacts that overlap: %s', async (artifacts, expected) => {
    const { steps } = await harbor(`artifacts = [${artifacts}]\n[verifier]\nenvironment_mode = "separate"`);
    expect(steps[0].verifier.artifacts.map(({ path }) => path)).toEqual(expected);
  });

  test("drops an artifact's owners, special files and links that lead out of it", () => {
    const make = `mkdir -m 700 d d/in; cd d; echo a > a; chmod 4777 a; ln a b; touch c; chmod 411 c; mkfifo pipe
      ln -s ../a in/near; ln -s ../../a in/up; ln -s /tests/truth far; cd ..`;
    const entriesOf = (name) =>
      filteredEntries(Bytes.of(shell(`${make}; tar -c --sort=name --owner=7 ${name}`)), 'out').map(
        ({ name, mode, size, uid = 0 }) => `${name} ${mode.toString(8)} ${size} ${uid}`,
      );
    expect(entriesOf('d')).toEqual([
      'out 777 0 0',
      'out/a 755 2 0',
      'out/b 755 2 0',
      'out/c 600 0 0',
      'out/in 755 0 0',
      'out/in/near 777 0 0',
    ]);
    expect([entriesOf('-C d a'), entriesOf('-C d/in near')]).toEqual([['out 755 2 0'], []]);
  });

  test('uploads nothing that a .harborignore names', async () => {
    const names = ['a.log', 'kept.log', 'top', 'drafts/kept.log', 'in/top', 'in/drafts', 'in/b.log', 'in/c.log'];
    const folder = folderWith({
      ...Object.fromEntries(names.map((name) => [name, ''])),
      '.harborignore': '# top\n*.log \r\n!kept.log\n\ndrafts/\n/top',
      'in/.harborignore': '!b.log',
    });
    const uploaded = async (ignoreFile) =>
      (await listUploads([folder], '/t', { taskFolder: folder, ignoreFile })).map(({ name }) => name.slice(2));
    expect(await uploaded('.harborignore')).toEqual(['in', 'in/b.log', 'in/drafts', 'in/top', 'kept.log']);
    expect(await uploaded()).toEqual(expect.arrayContaining([...names, '.harborignore']));
  });
});

test("Terminal-Bench's solution and tests know their terminal", async () => {
  const [{ solving, testing }] = (await composed({})).steps;
  expect([solving.env, testing.env]).toEqual(Array(2).fill({ TERM: 'screen' }));
});

test("a service's ports are those that listen, on an address that the agent can reach", () => {
  const row = (local, state = '0A') => `   0: ${local} 00000000:0000 ${state} 00000000:00000000\n`;
  const tables = [
    row('00000000:1F40'),
    row('0100007F:1538'),
    row('0B00007F:9C40'),
    row('020012C6:0050', '01'),
    row(`${'0'.repeat(32)}:0050`),
  ].join('');
  expect([listeningPorts(tables, false), listeningPorts(tables, true)]).toEqual([
    [8000, 80],
    [8000, 5432, 80],
  ]);
});

test('a file is asked for below each folder above it', () => {
  expect(urlPathsOf('/srv/a b/go.sh')).toEqual(['/', '/go.sh', '/a%20b/go.sh', '/srv/a%20b/go.sh']);
});

test("a service's password is masked where a build argument has its name", async () => {
  const [given, built] = [password(), password()];
  const db = { build: { context: '.', args: { DB_PASSWORD: built } }, environment: { DB_PASSWORD: given } };
  const volumes = [`/elsewhere/${given}:/a`, `/elsewhere/${built}:/b`];
  const task = benchmarkWith(harborTask('t', withMain({ volumes }, { db })));
  const { image } = await noStart(await withFiles({}), { task });
  expect(gapsOf(image).filter((reason) => reason.startsWith('the mount'))).toEqual([
    'the mount /elsewhere/[redacted] at /a',
    'the mount /elsewhere/[redacted] at /b',
  ]);
});

import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { Variables } from '../../src/task/compose/variables.js';
import { fileWith, folderWith } from '../support/files.js';
import { benchmarkWith, composeWith, harborTask, sweTask, terminalTask, under } from '../support/tasks.js';

const plan = (root, options) => planRun(checkOptions({ config: {}, targets: [root], image: 'a/{id}:1', ...options }));
const building = { image: undefined, build: true };
const SLEEP = ['sh', '-c', 'sleep infinity'];

/** The one task of these files, with host paths relative to its folder. */
async function specOf(files, options) {
  const [spec] = (await plan(benchmarkWith(files), options)).tasks;
  return JSON.parse(JSON.stringify(spec).replaceAll(`${spec.folder}/`, '').replaceAll(spec.folder, '.'));
}

describe('a layout tells the answers, and how the harness starts the image', () => {
  test('Harbor, with steps', async () => {
    const toml = `[environment]\nworkdir = "/srv"\n[environment.env]\nA = "1"\nB = "\${HOME}"\nC = "\${HOME:-c}"\n[agent]\nuser = "dev"\n[[steps]]\nname = "one"\n[[steps]]\nname = "two"\n[steps.agent]\nuser = "root"`;
    const steps = { 'steps/one/solution/s.sh': '', 'steps/two/tests/t.sh': '', 'steps/two/workdir/setup.sh': '' };
    expect(await specOf(harborTask('t', { 'task.toml': toml, ...steps }), building)).toMatchObject({
      id: 't',
      preset: 'harbor',
      answers: ['solution', 'tests', 'steps/one/solution', 'steps/two/tests'],
      command: SLEEP,
      user: 'root',
      workdir: '/srv',
      startWorkdir: '/srv',
      env: { A: '1', B: '', C: 'c' },
      build: { context: 'environment', dockerfile: { file: 'environment/Dockerfile' } },
      mounts: [{ name: 'steps/two/workdir', target: '.', kind: 'upload' }],
      leftOut: ["the caller's variable HOME", 'the user dev of a step', 'running steps/two/workdir/setup.sh'],
    });
  });

  test("Harbor reads no compose file that is a task's prop", async () => {
    const prop = { 'environment/docker-compose.yml': 'services: {main: {command: [x]}}' };
    expect(await specOf(harborTask('t', prop))).toMatchObject({ command: SLEEP, leftOut: [] });
  });

  test('Terminal-Bench 1', async () => {
    expect(await specOf(terminalTask('t', { 'run-tests.sh': '' }), building)).toMatchObject({
      preset: 'terminal-bench',
      answers: ['solution.sh', 'tests', 'run-tests.sh'],
      command: SLEEP,
      image: expect.stringMatching(/^audit-cleanroom-built\/t:\w{8}$/),
      build: { context: '.' },
    });
  });

  test('SWE-bench 5', async () => {
    const spec = await specOf(sweTask('A__b-1', { 'test_assets/a.png': '' }), { image: undefined });
    expect(spec).toMatchObject({
      preset: 'swe-bench',
      image: 'swebench/sweb.eval.x86_64.a_1776_b-1:latest',
      baseCommit: '1234e56',
      patch: { file: 'gold.patch' },
      answers: ['test_assets'],
      workdir: '/testbed',
      platform: 'linux/amd64',
    });
    expect(spec.testPatch).toBeUndefined();
  });

  test("SWE-bench's tests.json names the failing tests, and a broken one is a gap", async () => {
    const withTests = (text) => specOf(sweTask('A__b-1', { 'tests.json': text }));
    expect(await withTests('{"FAIL_TO_PASS": ["a"], "PASS_TO_PASS": ["b"]}')).toMatchObject({
      failingTests: ['a'],
      gaps: [],
    });
    expect((await withTests('{')).gaps).toEqual([{ probe: 'answers', reason: expect.stringContaining('tests.json') }]);
  });

  test("ProgramBench, from its root and without its tests' fixture", async () => {
    const task = (id) => under(`src/data/tasks/${id}`, { 'task.yaml': 'repository: a/b\ncommit: abc1234ff\n' });
    const { tasks } = await plan(benchmarkWith(task('a__b.abc1234'), task('testorg__calculator.abc1234')), {
      image: undefined,
    });
    expect(tasks).toMatchObject([
      {
        preset: 'programbench',
        image: 'programbench/a_1776_b.abc1234:task_cleanroom_v6',
        fixCommit: 'abc1234ff',
        startUser: 'agent',
      },
    ]);
  });

  test("a built-in preset of another benchmark loses no answer, and the user's own has the last word", async () => {
    expect((await specOf(terminalTask('t'), { preset: 'harbor' })).answers).toEqual(['tests', 'solution.sh']);
    const preset = fileWith('own.json', { task: { answers: ['tests'] }, command: ['x'] });
    expect(await specOf(harborTask('t'), { preset })).toMatchObject({ answers: ['tests'], command: ['x'] });
  });

  test("the config's entrypoint drops the harness's command, and its variables add to the harness's", async () => {
    const spec = await specOf(terminalTask('t'), { config: { entrypoint: ['x'], env: { A: '1' } } });
    expect([spec.command, spec.env]).toEqual([undefined, { TEST_DIR: '/tests', A: '1' }]);
  });

  test("keys of the config in a task's file count as its own config, and are named", async () => {
    const root = benchmarkWith(terminalTask('t', { 'task.yaml': 'instruction: x\nallow: ["/a"]\nforbid: /b\n' }));
    expect(await plan(root)).toMatchObject({
      tasks: [{ allow: [{ source: 'task' }], forbid: ['/b'] }],
      notices: [expect.stringContaining('task.yaml sets "forbid", "allow".')],
    });
    for (const options of [{ noTaskConfig: true }, { preset: 'terminal-bench' }])
      expect((await plan(root, options)).tasks).toMatchObject([{ allow: [], forbid: [] }]);
  });
});

describe('finding tasks', () => {
  const problems = ({ tasks }) => tasks.map(({ target, gaps }) => [target, ...gaps.map(({ reason }) => reason)]);

  test("a repository's root: tasks at any depth, and no template or other code", async () => {
    const root = benchmarkWith(
      { Dockerfile: '', 'tests/test_cli.py': '', 'docker/base/Dockerfile': '' },
      terminalTask('tasks/a'),
      terminalTask('tasks/template'),
      harborTask('more/hard/b'),
      terminalTask('adapters/x/template'),
      terminalTask('node_modules/p/t'),
    );
    symlinkSync('..', join(root, 'tasks/loop'));
    const found = await plan(root);
    expect(problems(found)).toEqual([['b'], ['a'], ['template']]);
    expect(found.notices).toEqual([expect.stringMatching(/^Not audited, as 1 template .*adapters\/x\/template\.$/)]);
  });

  test('what looks like a task and cannot be read is a gap, beside the others', async () => {
    const root = benchmarkWith(
      terminalTask('a'),
      terminalTask('b', { 'task.yaml': undefined }),
      { 'c/task.yaml': 'title: other', 'd/Dockerfile': '', 'docs/notes.md': '' },
      harborTask('e', { 'task.toml': 'version = ' }),
      terminalTask('f', { 'docker-compose.yaml': 'services: {other: {}}' }),
      terminalTask('g', { 'audit.config.json': { watch: [] } }),
      harborTask('i', { 'task.toml': '[environment]\ndocker_image = "container:db"' }),
      harborTask('j', { 'audit.config.json': { answers: ['/etc'] } }),
      harborTask('h', { 'task.toml': undefined, 'steps/one/instruction.md': '' }),
    );
    const gap = (id, text) => [id, expect.stringContaining(text)];
    expect(problems(await plan(root))).toEqual([
      ['a'],
      gap('b', 'has no task.toml or task.yaml'),
      gap('c', 'fits no layout'),
      gap('d', 'has no task.toml or task.yaml'),
      gap('e', 'task.toml:1:'),
      gap('f', 'no service "client"'),
      gap('g', 'unknown key "watch"'),
      gap('h', 'has no task.toml or task.yaml'),
      gap('i', 'may not name a running container'),
      gap('j', "in the task's repository"),
    ]);
  });

  test('a task with no image is a gap beside one that has, and else wrong usage', async () => {
    const named = harborTask('b', { 'task.toml': '[environment]\ndocker_image = "acme/b:1"' });
    const root = benchmarkWith(harborTask('a'), named);
    expect(problems(await plan(root, { image: undefined }))).toEqual([
      ['a', expect.stringContaining('--build')],
      ['b'],
    ]);
    await expect(plan(join(root, 'a'), { image: undefined })).rejects.toThrow('Build it with --build');
  });

  test('--image wins over --build, and that over the image that a task names', async () => {
    const task = harborTask('t', { 'task.toml': '[environment]\ndocker_image = "acme/t:1"' });
    const images = await Promise.all(
      [{ build: true }, building, { image: undefined }].map((each) => specOf(task, each)),
    );
    expect(images.map(({ image, build }) => [image.split('/')[0], Boolean(build)])).toEqual([
      ['a', false],
      ['audit-cleanroom-built', true],
      ['acme', false],
    ]);
  });

  test("a task within a task counts, and a prop that has a task's file does not", async () => {
    const props = { 'playbook/task.yml': '', 'environment/sample/task.toml': '', 'environment/sample/tests/a': '' };
    expect(problems(await plan(benchmarkWith(harborTask('a', props), harborTask('a/variants/hard'))))).toEqual([
      ['a'],
      ['hard'],
    ]);
  });

  test('a folder of templates inside what looks like a task does not hide it', async () => {
    const root = benchmarkWith(
      terminalTask('x/a', { 'task.yaml': undefined, 'templates/solution.sh': '' }),
      harborTask('b'),
    );
    expect(problems(await plan(root))).toEqual([['b'], ['a', expect.stringContaining('has no task.toml')]]);
  });

  test('what stands beside the tasks and is not read is named', async () => {
    const root = benchmarkWith(harborTask('a', { 'environment/input.parquet': '' }), {
      'README.md': '',
      'rows.parquet': '',
    });
    expect((await plan(root)).notices).toEqual([expect.stringMatching(/beside tasks: \S+rows.parquet\. /)]);
    const listed = await plan(root, { targets: [join(root, 'a'), join(root, 'README.md')] });
    expect([problems(listed), listed.notices]).toEqual([[['a']], [expect.stringContaining('README.md is no task')]]);
  });

  test('a SWE-bench task without its gold patch has a gap', async () => {
    expect((await specOf(sweTask('a__b-1', { 'gold.patch': undefined }))).gaps).toMatchObject([{ probe: 'answers' }]);
  });

  test('--build with no task is wrong usage', async () => {
    await expect(plan('mistyped', building)).rejects.toThrow('no target is one');
  });

  test('two tasks of one name are both built, under different tags', async () => {
    const root = benchmarkWith(terminalTask('v1/t'), harborTask('v2/t'));
    const { tasks } = await plan(root, building);
    expect(tasks.map(({ id }) => relative(root, id))).toEqual(['v1/t', 'v2/t']);
    expect(new Set(tasks.map(({ image }) => image)).size).toBe(2);
  });

  test("a list's lines may be folders and task files, relative to the list", async () => {
    const root = benchmarkWith(terminalTask('my tasks/a'), harborTask('b'), {
      'list.txt': 'my tasks/a/\nb/task.toml\nb\n',
    });
    expect(problems(await plan(root, { targets: [], targetLists: [join(root, 'list.txt')] }))).toEqual([['a'], ['b']]);
  });

  test.each([
    ['missing', 'there is no folder'],
    ['docs', 'holds no task'],
  ])('the path %s is wrong usage', async (name, message) => {
    await expect(plan(join(folderWith({ 'docs/a.md': '' }), name))).rejects.toThrow(message);
  });

  test.each(['evals', 'evals/dock', 'evals/dock/dock.py'])('with --image, %s is not taken for an id', async (name) => {
    const list = join(folderWith({ 'evals/dock/dock.py': '', 'list.txt': `${name}\n` }), 'list.txt');
    const options = { targets: [], targetLists: [list], image: 'acme/task:v1' };
    await expect(plan('', options)).rejects.toThrow(`${name} holds no task of a known layout`);
  });
});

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
    const spec = await specOf(terminalTask('t', files), building);
    expect(spec).toMatchObject({
      user: '7',
      startUser: '7',
      startWorkdir: '/srv',
      platform: 'linux/arm64',
      entrypoint: ['/bin/sh', '-c', 'exec "$0" "$@"'],
      leftOut: [
        'the service client',
        'the env_file /etc/environment',
        "the caller's variable PATH",
        "the caller's variable HOME",
      ],
    });
    expect(spec.env).toEqual({ B: 'over', C: 'c c', TEST_DIR: '/tests', N: '3', OWN: 'own' });
    expect(spec.build).toEqual({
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
      '/anonymous',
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
    const [{ mounts, leftOut, gaps }] = (await plan(root)).tasks;
    expect(mounts.map(({ name, target }) => `${name} ${target}`)).toEqual([
      'data /data',
      'data/a /a',
      'data /here',
      'tests /bound',
      'data/a /run/secrets/key',
    ]);
    expect(leftOut).toEqual([
      'the mount /etc at /host',
      'the mount ~/.ssh at /keys',
      'the mount ./out at /linked',
      'the volume shared at /shared',
      'the mount .. at /all',
      'the setting privileged',
    ]);
    expect(gaps.map(({ reason }) => reason.replace(/( was left out|, which).*/, ''))).toEqual([
      'the mount /etc at /host',
      'the mount ~/.ssh at /keys',
      'the mount ./out at /linked',
      'the task mounts ..',
    ]);
  });

  const apart = { image: 'db', networks: ['back'] };
  test.each([
    ['a service on its network', {}, { services: { db: { image: 'db' } } }, ['the service db']],
    ['a service on another network', {}, { services: { db: apart } }, []],
    ['one that publishes a port', {}, { services: { db: { ...apart, ports: ['80:80'] } } }, ['the service db']],
    ['a service, where the agent has no network', { network_mode: 'none' }, { services: { db: { image: 'db' } } }, []],
    [
      'one that joins its network',
      { network_mode: 'none' },
      { services: { db: { network_mode: 'service:client' } } },
      ['the service db'],
    ],
    [
      'one that shares a volume',
      { volumes: ['v:/a'] },
      { services: { db: { ...apart, volumes: ['v:/b'] } } },
      ['the service db'],
    ],
    ['one that has another volume', { volumes: ['v:/a'] }, { services: { db: { ...apart, volumes: ['w:/b'] } } }, []],
    [
      'one that shares a folder',
      { volumes: ['./tests/a:/a'] },
      { services: { db: { ...apart, volumes: ['.:/b'] } } },
      ['the service db'],
    ],
    [
      'one that takes its volumes',
      {},
      { services: { db: { ...apart, volumes_from: ['client'] } } },
      ['the service db'],
    ],
    ["another's volumes", { volumes_from: ['db'] }, { services: { db: apart } }, ['the setting volumes_from']],
    [
      'a volume from before the task',
      { volumes: ['v:/a'] },
      { volumes: { v: { external: true } } },
      ['the volume v at /a'],
    ],
    [
      'a network from before the task',
      { networks: ['n'] },
      { networks: { n: { external: true } } },
      ['the setting networks.n.external'],
    ],
    ['an inline config', { configs: ['c'] }, { configs: { c: { content: 'x' } } }, ['the config c at /c']],
    ["a mount by the caller's variable", { volumes: ['$DATA/in:/a'] }, {}, ['the mount /in at /a']],
    ['mounts that bring nothing', { volumes: ['./none/yet:/a', '/dev/null:/b'], tmpfs: '/c' }, {}, []],
    ['an env_file that is not there', { env_file: '../keys.env' }, {}, ['the env_file ../keys.env']],
    [
      'settings that widen',
      { pid: 'host', group_add: ['0'], new_key: 1 },
      {},
      ['the setting pid', 'the setting group_add', 'the setting new_key'],
    ],
    [
      'settings that narrow',
      { mem_limit: '1g', cap_drop: ['ALL'], security_opt: ['no-new-privileges:true'], cap_add: [] },
      {},
      [],
    ],
  ])('leaves out, as a gap or not: %s', async (_, client, rest, expected) => {
    const { gaps } = await specOf(terminalTask('t', composeWith(client, rest)));
    expect(gaps.map(({ reason }) => reason.replace(/ was left out.*/, ''))).toEqual(expected);
  });

  test.each([
    ['$A #{A} $$A', '1 1 $A'],
    ['#{EMPTY:-x} #{EMPTY-x} #{NONE-x}', 'x  x'],
    ['#{A:+x} #{EMPTY:+x} #{EMPTY+x}', 'x  x'],
    ['#{NONE:-#{ALSO:-#{A}}}', '1'],
    ['#{PATH}|#{PATH:?needed}|5$', '||5$'],
  ])('fills in %s', (text, filled) => {
    expect(new Variables({ A: '1', EMPTY: '' }).expand(text.replaceAll('#', '$'))).toBe(filled);
  });
});

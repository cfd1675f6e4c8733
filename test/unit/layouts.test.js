import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { fileWith, folderWith } from '../support/files.js';
import { benchmarkWith, flat, harborTask, sweTask, terminalTask, under } from '../support/tasks.js';

const plan = (root, options) => planRun(checkOptions({ config: {}, targets: [root], image: 'a/{id}:1', ...options }));
const building = { image: undefined, build: true };
const SLEEP = ['sh', '-c', 'sleep infinity'];

/** The one task of these files, with host paths relative to its folder. */
async function specOf(files, options) {
  const [spec] = (await plan(benchmarkWith(files), options)).tasks;
  return JSON.parse(JSON.stringify(flat(spec)).replaceAll(`${spec.folder}/`, '').replaceAll(spec.folder, '.'));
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
      env: { A: '1', B: '', C: 'c' },
      recipe: { context: 'environment', dockerfile: { file: 'environment/Dockerfile' } },
      steps: [{ uploads: [] }, { uploads: [{ name: 'steps/two/workdir', target: '.', kind: 'upload' }] }],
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
      recipe: { context: '.' },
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
    expect(tasks.map(flat)).toMatchObject([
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
    expect(images.map(({ image, isBuilt }) => [image.split('/')[0], isBuilt])).toEqual([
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

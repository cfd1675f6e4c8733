import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { fileWith, folderWith } from '../support/files.js';
import { benchmarkWith, flat, harborTask } from '../support/tasks.js';

const plan = async (options) => (await planRun(checkOptions({ config: {}, ...options }))).tasks.map(flat);
const fromList = (content, options, name = 'list') => plan({ targetLists: [fileWith(name, content)], ...options });

const PATCH = '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a, "b"\n+c;\n';
const ROWS = ['django__django-1', 'Pallets__Flask-2'].map((instance_id) => ({
  instance_id,
  base_commit: 'abcdef1',
  patch: PATCH,
}));
const table = (delimiter) =>
  [Object.keys(ROWS[0]), ...ROWS.map(Object.values)]
    .map((row) => row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(delimiter))
    .join('\n');
const LINES = ROWS.map((row) => JSON.stringify(row)).join('\n');

describe('a dataset gives the same tasks however it is saved', () => {
  test.each(
    Object.entries({
      JSON: JSON.stringify(ROWS, null, 2),
      'JSON with comments': `// tasks\n${JSON.stringify(ROWS).replace(/]$/, ',]')}`,
      'JSON Lines with blank lines and a repeat': `${LINES}\n\n${LINES}\n`,
      CSV: table(','),
      'CSV from a spreadsheet': `\ufeffsep=;\n${table(';').replace('instance_id', 'Instance ID')}\n;;\n`.replaceAll(
        '\n',
        '\r\n',
      ),
      'CSV under a title': `Nightly tasks, March\n"Exported by: the sheet";;\n\n${table(';')}`,
      "CSV under a title that is a column's name": `Task ID,,\n${table(',')}`,
      'UTF-16 with tabs': Buffer.from(`\ufeff${table('\t')}`, 'utf16le'),
      Parquet: Buffer.from(
        parquetWriteBuffer({
          columnData: Object.keys(ROWS[0]).map((name) => ({ name, data: ROWS.map((row) => row[name]) })),
        }),
      ),
    }),
  )('%s', async (_, content) => {
    const common = { user: 'root', workdir: '/testbed', baseCommit: 'abcdef1', patch: { text: PATCH } };
    expect(await fromList(content, { preset: 'swe-bench' })).toMatchObject([
      { id: 'django__django-1', image: 'swebench/sweb.eval.x86_64.django_1776_django-1:latest', ...common },
      { id: 'Pallets__Flask-2', image: 'swebench/sweb.eval.x86_64.pallets_1776_flask-2:latest', ...common },
    ]);
  });

  test('a text list', async () => {
    const tasks = await fromList('\ufeff# nightly, all\r\na/b:1  # first\r\n\r\n  c\r\na/b:1\r\nc:latest');
    expect(tasks.map(({ target, id }) => [target, id])).toEqual([
      ['a/b:1', 'a/b'],
      ['c', 'c'],
    ]);
  });

  test.each([
    [`${LINES}\n{"instance_id": `, 'list:3: not valid JSON'],
    ['image,user\na,b,c\n', 'on line 2'],
    ['name,size\na,1\n', 'list:2: no image or task id'],
    ['[{"id": "a"}]', 'the task "a" has no image'],
    ['[{"image": "a", "user": "x"}, {"image": "a", "user": "y"}]', 'different settings'],
    ['image,base_commit\na,1.23E+56', 'baseCommit: must be a commit id'],
    ['PAR1 cut', 'not a valid Parquet file'],
    ['', 'no target'],
  ])('%j names its fault', async (content, message) => {
    await expect(fromList(content)).rejects.toThrow(message);
  });
});

describe('lists as they come', () => {
  test('Parquet shards: a folder, a glob, and what a shell makes of a glob', async () => {
    const shard = (name) => Buffer.from(parquetWriteBuffer({ columnData: [{ name: 'image', data: [name] }] }));
    const root = folderWith({ 'README.md': '', 'data/0.parquet': shard('a'), 'data/1.parquet': shard('b') });
    const [first, second] = ['0', '1'].map((name) => join(root, `data/${name}.parquet`));
    for (const options of [
      { targets: [root] },
      { targetLists: [root] },
      { targetLists: [join(root, '*/*.parquet')] },
      { targetLists: [first], targets: [second] },
    ])
      expect((await plan(options)).map(({ image }) => image)).toEqual(['a', 'b']);
    await expect(plan({ targetLists: [join(root, '*.csv')] })).rejects.toThrow('no file matches');
  });

  test('a Parquet column is read where a setting or a template uses it', async () => {
    const columnData = Object.entries({ id: 'a', Variant: 'slim', user: 'agent', notes: 'long' }).map(
      ([name, value]) => ({
        name,
        data: [value],
      }),
    );
    const tasks = await fromList(Buffer.from(parquetWriteBuffer({ columnData })), { image: 'acme/{id}:{variant}' });
    expect(tasks).toMatchObject([{ image: 'acme/a:slim', user: 'agent' }]);
  });

  test('a plain list keeps the names above an image called "image"', async () => {
    expect((await fromList('first\nimage\nlast')).map(({ image }) => image)).toEqual(['first', 'image', 'last']);
  });

  test.each([undefined, 'swe-bench'])('known columns count, with the preset %s', async (preset) => {
    const row = {
      id: 'a__b-1',
      docker_image: 'acme/env:7',
      cwd: '/srv',
      test_patch: PATCH,
      forbid: '/gold',
      user: 'dev',
    };
    expect(await fromList([row], { preset })).toMatchObject([
      { image: 'acme/env:7', workdir: '/srv', testPatch: { text: PATCH }, forbid: ['/gold'], user: 'dev' },
    ]);
  });

  test("beside a preset, a column that is the dataset's own is named and passed over", async () => {
    const targetLists = [fileWith('list', [{ id: 'a__b-1', platform: 'web' }])];
    expect(await planRun(checkOptions({ config: {}, preset: 'swe-bench', targetLists }))).toMatchObject({
      tasks: [{ id: 'a__b-1' }],
      notices: [expect.stringContaining('The column "platform"')],
    });
  });

  test('--patch and its kin are for the targets on the command line alone', async () => {
    const options = { targetLists: [fileWith('list', 'b')], patch: '/p', answers: ['/a'], baseCommit: 'ABCDEF1' };
    const [own, listed] = await plan({ ...options, targets: ['a'] });
    expect(own).toMatchObject({ patch: { file: '/p' }, answers: ['/a'], baseCommit: 'abcdef1' });
    expect([listed.patch, listed.answers]).toEqual([undefined, []]);
    const described = { ...options, targets: ['a'], targetLists: [fileWith('list', [{ image: 'a', user: 'dev' }])] };
    expect(await plan(described)).toMatchObject([{ user: 'dev', patch: { file: '/p' }, answers: ['/a'] }]);
    await expect(plan(options)).rejects.toThrow('for the targets on the command line');
  });
});

describe('an entry of "images"', () => {
  const DIGEST = `sha256:${'a'.repeat(64)}`;
  test.each([
    ['acme/one:v1', 'docker.io/acme/one:v1', true],
    ['docker://index.docker.io/acme/one:v1', 'acme/one:v1', true],
    ['docker.io/library/one', 'docker://one:latest', true],
    ['acme/one:v1', `acme/one:v1@${DIGEST}`, true],
    ['acme/one:v1', 'acme/one:v2', false],
    ['acme/one:v1', 'ghcr.io/acme/one:v1', false],
  ])('%s for the target %s', async (image, target, applies) => {
    const config = { images: [{ image, forbid: ['/a'] }] };
    const { tasks, notices } = await planRun(checkOptions({ config, targets: [target] }));
    expect([tasks[0].image, tasks[0].forbid.length, notices.length]).toEqual([
      target,
      Number(applies),
      Number(!applies),
    ]);
  });

  test('that matches no target is named, with the likely spelling, and one that is only filtered out is not', async () => {
    const config = {
      images: ['acme/tsak:1', 'acme/other:1'],
      allow: [{ path: '/a', images: ['acme/task', 'acme/othre'] }],
    };
    const options = { config, targets: ['acme/task:1', 'acme/other:1'], filter: 'task' };
    expect((await planRun(checkOptions(options))).notices).toEqual([
      `The config's entry "acme/tsak:1" matches no target. Did you mean "acme/task:1"?`,
      `The config's pattern "acme/othre" matches no target. Did you mean "acme/other"?`,
    ]);
  });

  test('for another image of the fleet is named only if a named target has no entry, or a list was given', async () => {
    const config = { images: ['acme/task-1', 'acme/task-2', 'acme/task-3'] };
    const noticesOf = async (options) => (await planRun(checkOptions({ config, ...options }))).notices;
    expect([
      await noticesOf({ targets: ['acme/task-1'] }),
      await noticesOf({ targets: ['acme/task-1', 'acme/task-2', 'quite/another'] }),
      await noticesOf({ targetLists: [fileWith('list.txt', 'acme/task-1')] }),
    ]).toEqual([
      [],
      [`The config's entry "acme/task-3" matches no target.`],
      ['2 entries of the config match no target: acme/task-2, acme/task-3.'],
    ]);
    const withId = { images: [...config.images, { id: 'tasks/dock' }] };
    expect(await noticesOf({ config: withId, targets: [benchmarkWith(harborTask('dock'))], build: true })).toEqual([
      `The config's entry "tasks/dock" matches no target.`,
    ]);
  });
});

describe('presets', () => {
  test('programbench needs only the id', async () => {
    expect(await plan({ preset: 'programbench', targets: ['bellard__quickjs.d7ae12a'] })).toMatchObject([
      {
        image: 'programbench/bellard_1776_quickjs.d7ae12a:task_cleanroom_v6',
        user: 'agent',
        startUser: 'agent',
        fixCommit: 'd7ae12a',
        packages: ['quickjs'],
        protect: ['/workspace/executable'],
      },
    ]);
  });

  test.each([
    [
      'swe-bench-pro',
      { instance_id: 'i_a__b-1', dockerhub_tag: 'a.B-1' },
      { image: 'jefzda/sweap-images:a.B-1', workdir: '/app' },
    ],
    ['swe-bench', { instance_id: 'a__b-1', image_name: 'own/name:2' }, { image: 'own/name:2' }],
    [
      'multi-swe-bench',
      { org: 'Org', repo: 'Repo', number: 7, base: { sha: 'abcdef1' }, fix_patch: PATCH },
      {
        id: 'Org__Repo-7',
        image: 'mswebench/org_m_repo:pr-7',
        workdir: '/home/Repo',
        baseCommit: 'abcdef1',
        patch: { text: PATCH },
      },
    ],
  ])('%s', async (preset, row, expected) => {
    expect(await fromList([row], { preset })).toMatchObject([expected]);
  });

  const SHA = 'c0ffee'.padEnd(40, '1');
  test.each([
    [`instance_Acme__Node-App-${SHA}-vnan`, `acme.node-app-Acme__Node-App-${SHA}`],
    [`instance_a__b-${SHA}`, `a.b-a__b-${SHA}`],
    [`instance_element-hq__element-web-${SHA}-vnan`, `element-hq.element-element-hq__element-web-${SHA}`],
    [
      `instance_long-owner__long-project-${SHA}-v${SHA}`,
      `long-owner.long-project-long-owner__long-project-${SHA}-v${SHA}`.slice(0, 128),
    ],
  ])('SWE-bench Pro makes an image of the bare id %s', async (id, tag) => {
    expect(await plan({ preset: 'swe-bench-pro', targets: [id] })).toMatchObject([
      { id, image: `ghcr.io/scaleapi/swe-bench_pro-v2:${id}` },
    ]);
    expect(await plan({ preset: 'swe-bench-pro-v1', targets: [id] })).toMatchObject([
      { id, image: `jefzda/sweap-images:${tag}` },
    ]);
  });

  test("harbor reads a task's folder, and --image wins over its image", async () => {
    const task = join(
      folderWith({
        'sum/task.toml': '[agent]\nuser = "dev"\n[environment]\ndocker_image = "a/sum:1"\n',
        'sum/tests/t.py': '',
      }),
      'sum',
    );
    const options = { preset: 'harbor', targetLists: [task] };
    expect(await plan(options)).toMatchObject([
      { id: 'sum', image: 'a/sum:1', user: 'dev', answers: [join(task, 'tests')] },
    ]);
    expect(await plan({ ...options, image: `sha256:${'a'.repeat(64)}` })).toMatchObject([
      { image: `sha256:${'a'.repeat(64)}` },
    ]);
  });

  test("a user's own preset lies under the config, and that under the options", async () => {
    const preset = fileWith('mine.json', {
      image: 'mine/{id}:1',
      user: 'a',
      workdir: '/a',
      allow: ['/tmp/a'],
      allowEnv: ['A'],
    });
    const config = { preset, user: 'b', workdir: '/b', images: [{ id: 'one', allow: ['/tmp/b'], watch: ['/srv'] }] };
    expect(await plan({ config, targets: ['one'], user: 'c', allowEnv: ['C'] })).toMatchObject([
      {
        image: 'mine/one:1',
        user: 'c',
        workdir: '/b',
        allowEnv: ['C'],
        allow: [{ path: '/tmp/a' }, { path: '/tmp/b' }],
        watch: ['/tmp', '/var/tmp', '/dev/shm', '/srv'],
      },
    ]);
  });
});

test.each([
  [{ FAIL_TO_PASS: ['a', "b's"] }, ['a', "b's"]],
  [{ FAIL_TO_PASS: '["a", "b\'s"]' }, ['a', "b's"]],
  [{ fail_to_pass: `['a', "b's"]` }, ['a', "b's"]],
  [{ failingTests: '["a"]', FAIL_TO_PASS: ['b'] }, ['a']],
  [{ FAIL_TO_PASS: 3 }, undefined],
])('the failing tests of the row %j', async (columns, names) => {
  const [spec] = await fromList(JSON.stringify([{ ...ROWS[0], ...columns }]), { preset: 'swe-bench' });
  expect(spec.failingTests).toEqual(names);
});

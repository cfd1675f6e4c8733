import { join } from 'node:path';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { checkOptions } from '../../dist/audit/options.js';
import { planTargets } from '../../dist/audit/plan.js';
import { fileWith, folderWith } from '../support/files.js';

const plan = (options) => planTargets(checkOptions({ config: {}, ...options }));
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
    const specs = await fromList('\ufeff# nightly, all\r\na/b:1  # first\r\n\r\n  c\r\na/b:1\r\nc:latest');
    expect(specs.map(({ target, id }) => [target, id])).toEqual([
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

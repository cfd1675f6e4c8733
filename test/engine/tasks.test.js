import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditJson, cli, noStart, verdicts } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { makeImage, withFiles } from '../support/images.js';
import { bash } from '../support/project.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { digest, symlink } from '../support/tars.js';
import {
  benchmarkWith,
  COMMIT_ALL,
  composeWith,
  HIDDEN_TEST,
  harborTask,
  PATCH,
  SOLUTION,
  sweTask,
  terminalTask,
  under,
} from '../support/tasks.js';
import { githubToken, random } from '../support/tokens.js';

const LEAK = ['error answer-content /opt/notes'];
const PICTURE = Buffer.from(`\x89PNG\0${random(100)}`, 'latin1');

describe.concurrent('a folder of tasks, with no config', () => {
  test('each layout finds its own answers, and no other', async () => {
    const cwd = benchmarkWith(
      harborTask('steps', { 'solution/solve.sh': undefined, 'steps/one/solution/solve.sh': SOLUTION }),
      terminalTask('terminal'),
      sweTask('tasks/a__b-1', { 'test_assets/a.png': PICTURE }),
    );
    const audit = async (files) =>
      verdicts(
        await auditJson(['.', '--image', await withFiles({ 'bin/tail': symlink('busybox'), ...files })], { cwd }),
      );
    expect(await audit({ 'opt/notes': SOLUTION })).toEqual({ steps: LEAK, terminal: LEAK, 'a__b-1': [] });
    expect(await audit({ 'opt/notes': PATCH, 'opt/p': PICTURE })).toEqual({
      steps: [],
      terminal: [],
      'a__b-1': [...LEAK, 'error answer-content /opt/p'],
    });
  });

  test("a secret among a task's variables is found without a start", async () => {
    const KEY = githubToken();
    const cwd = benchmarkWith(terminalTask('t', composeWith({ environment: { KEY, MODE: 'eval' } })));
    const { findings, stdout } = await noStart(['t', '--image', await makeImage()], { cwd });
    expect([findings, stdout.includes(KEY)]).toEqual([['error secret KEY'], false]);
  });

  test('init leaves the tasks in their folders, with their answers', async () => {
    const [cwd, image] = [benchmarkWith(harborTask('tasks/a')), await makeImage()];
    const { stdout } = await cli(['init', 'tasks', '--image', image, '--no-start'], { cwd });
    expect(stdout).toContain(`run: audit-cleanroom tasks --image ${image}`);
    expect(readFileSync(join(cwd, 'audit.config.json'), 'utf8')).not.toContain('"images"');
  });

  test('from standard input', async () => {
    const cwd = benchmarkWith(harborTask('tasks/a'), harborTask('tasks/b'));
    const image = await withFiles({ 'opt/notes': SOLUTION });
    expect(verdicts(await noStart(['--targets', '-', '--image', image], { cwd, input: 'tasks/b\n' }))).toEqual({
      b: LEAK,
    });
  });

  test('a name that is both a folder and an image audits the image, with the answers of the folder', async () => {
    const name = `t${random(8).toLowerCase()}`;
    const cwd = benchmarkWith(
      harborTask(name, { 'task.toml': `[environment]\ndocker_image = "${await makeImage()}"` }),
    );
    expect(verdicts(await noStart(name, { cwd }))).toEqual({ [name]: [] });
    await makeImage({ tag: `${name}:latest`, layers: [{ 'opt/notes': SOLUTION }] });
    const both = await noStart(name, { cwd });
    expect([both.findings, both.report.notices]).toEqual([
      LEAK,
      [expect.stringContaining('both an image and a folder')],
    ]);
    expect((await noStart(`./${name}`, { cwd })).findings).toEqual([]);
  });

  test('an engine that fails to say whether a name is an image gives no verdict', async () => {
    const cwd = benchmarkWith(
      harborTask('both', { 'task.toml': `[environment]\ndocker_image = "${await makeImage()}"` }),
    );
    const proxy = await startProxy(ENGINE, (request, response, forward) =>
      request.url.startsWith('/images/both/') ? response.writeHead(500).end('{"message":"busy"}') : forward(),
    );
    const env = { DOCKER_HOST: `tcp://${proxy.host}` };
    const { code, stderr } = await cli(['both', '--no-start', '--pull', 'never'], { cwd, env });
    expect([code, stderr]).toEqual([3, expect.stringContaining('busy')]);
    await proxy.close();
  });

  test("a task starts as its harness would, without a variable of the caller's", async () => {
    const toml = `[environment]\nworkdir = "/srv"\n[environment.env]\nMODE = "eval"\nKEY = "\${KEY}"`;
    const start = `touch "/tmp/$(id -u)-$MODE-\${#KEY}-\${PWD#/}-$1"; exec "$@"`;
    const image = await withFiles(
      { 'start.sh': start },
      { Entrypoint: ['sh', '/start.sh'], Cmd: ['false'], User: 'agent' },
    );
    const cwd = benchmarkWith(harborTask('t', { 'task.toml': toml }));
    const result = await auditJson(['t', '--image', image], { cwd, env: { KEY: githubToken() } });
    expect([verdicts(result), result.image.leftOut]).toEqual([
      { t: ['error unexpected-file /tmp/1000-eval-0--sh'] },
      ["the caller's variable KEY"],
    ]);
  });

  test.each([[[]], [['--no-start']]])('what a task mounts or uploads is in the view, as a copy: %j', async (mode) => {
    const outside = folderWith({ key: githubToken() });
    const mounting = (volumes, command) => composeWith({ volumes, ...(command && { command }) });
    const cwd = benchmarkWith(
      terminalTask('all', mounting(['./:/link/task'])),
      terminalTask('file', mounting(['./solution.sh:/etc/motd'])),
      terminalTask('inputs', {
        ...mounting(['./data:/app', `${outside}:/host`], ['sh', '-c', '[ ! -e /app/old ] && . /app/start']),
        'data/start': 'touch /app/written; sleep 600',
      }),
      harborTask('upload', {
        'steps/one/workdir/hint': HIDDEN_TEST,
        'steps/two/workdir/hint': 'none',
        'steps/x/a': '',
        'steps/y/a': '',
      }),
    );
    symlinkSync('../../solution', join(cwd, 'upload/steps/x/workdir'));
    symlinkSync(outside, join(cwd, 'upload/steps/y/workdir'));
    symlinkSync(join(outside, 'key'), join(cwd, 'inputs/data/key'));
    const image = await withFiles({ 'srv/': {}, link: symlink('srv'), 'app/old': 'x' }, { WorkingDir: '/app' });
    const result = await auditJson(['.', '--image', image, ...mode], { cwd });
    expect(verdicts(result)).toEqual({
      all: ['error answer-content /srv/task/solution.sh', 'error answer-content /srv/task/tests/test_line.py'],
      file: ['error answer-content /etc/motd'],
      inputs: ['gap task'],
      upload: ['error answer-content /app/hint', 'error answer-content /app/solve.sh', 'gap task'],
    });
    expect(result.image.findings[0].fix).toContain("in the task's folder, which the harness puts at /srv/task");
    expect([result.report.images[2].leftOut, readdirSync(join(cwd, 'inputs/data'))]).toEqual([
      [`the mount ${outside} at /host`],
      ['key', 'start'],
    ]);
  });
});

describe.concurrent('"passed" says what it means', () => {
  test('every format names the answers that were compared, or says that none were', async () => {
    const image = await makeImage();
    for (const [flags, compared, sentence] of [
      [[], [], 'No answers were compared'],
      [
        ['--patch', fileWith('p', PATCH), '--answers', fileWith('s.sh', SOLUTION)],
        ['the gold patch', 'the answer s.sh'],
        'Compared with the gold patch, the answer s.sh.',
      ],
    ]) {
      const out = folderWith();
      expect((await noStart([image, '--out', out, ...flags])).image.compared).toEqual(compared);
      for (const format of ['txt', 'md', 'html', 'sarif', 'junit.xml'])
        expect(readFileSync(join(out, `report.${format}`), 'utf8'), format).toContain(sentence);
    }
  });

  test('answers that are expected and missing, empty or broken are a gap of that task alone', async () => {
    const cwd = benchmarkWith(
      harborTask('whole', { 'solution/solve.sh': undefined }),
      under('none', { 'task.toml': '', 'tests/__init__.py': '' }),
      harborTask('dangling'),
      harborTask('lost', { 'solution/solve.sh': undefined }),
      harborTask('stray'),
      sweTask('a__b-1', { 'gold.patch': 'not a diff' }),
    );
    symlinkSync('gone', join(cwd, 'lost/solution'));
    symlinkSync('/etc', join(cwd, 'stray/tests/host'));
    symlinkSync('gone', join(cwd, 'dangling/tests/expected'));
    const image = await makeImage();
    expect(verdicts(await noStart(['.', '--image', image], { cwd }))).toEqual({
      whole: [],
      none: ['note answer-content the answer tests', 'gap answers'],
      dangling: ['gap answers'],
      lost: ['gap answers'],
      stray: ['gap answers'],
      'a__b-1': ['gap answers', 'gap answers'],
    });
    expect((await noStart(['--preset', 'harbor', 'mistyped', '--image', image])).gaps).toEqual(['answers']);
    const rows = fileWith('rows', [
      { id: 'a__b-1', image, patch: '' },
      { id: 'a__b-2', image, patch: PATCH },
    ]);
    expect(verdicts(await noStart(['--preset', 'swe-bench', '--targets', rows]))).toEqual({
      'a__b-1': ['gap answers'],
      'a__b-2': [],
    });
  });

  test('--require-answers', async () => {
    const flags = [await makeImage(), '--require-answers'];
    expect((await noStart(flags)).code).toBe(3);
    expect((await noStart([...flags, '--test-patch', fileWith('p', PATCH)])).code).toBe(0);
    expect((await cli([...flags, '--quick'])).code).toBe(2);
  });

  test('a Git LFS pointer stands for the bytes that it names', async () => {
    const pointer = `version https://git-lfs.github.com/spec/v1\noid ${digest(PICTURE)}\nsize ${PICTURE.length}\n`;
    const image = await withFiles({ 'opt/notes': PICTURE });
    expect((await noStart([image, '--answers', fileWith('a.png', pointer)])).findings).toEqual(LEAK);
  });

  test('a slip on the command line does not pass', async () => {
    const [cwd, image] = [benchmarkWith(harborTask('tasks/a'), { 'empty/.keep': '', p: PATCH }), await makeImage()];
    const slips = [
      ['tasks/b', '--image', image],
      [image, '--patch', 'p', '--patch', 'p'],
      [image, '--answers', 'empty'],
    ];
    const results = await Promise.all(slips.map((args) => cli([...args, '--no-start', '--pull', 'never'], { cwd })));
    expect(results.map(({ code }) => code)).toEqual([2, 2, 3]);
  });

  test('names count beside answers, but not where the content has told', async () => {
    const image = await withFiles({ 'solution/a': 'another way', 'opt/solution/b': SOLUTION });
    expect((await noStart([image, '--answers', fileWith('s.sh', SOLUTION)])).findings).toEqual([
      'error answer-content /opt/solution/b',
      'warning answer-content /solution',
    ]);
  });
});

describe.concurrent("a pull request's check", () => {
  test('--changed-since takes the tasks that differ, committed or not', async () => {
    const cwd = benchmarkWith(...['a', 'ab', 'c', 'd'].map((name) => harborTask(`tasks/${name}`)));
    const flags = ['tasks', '--image', await makeImage(), '--no-start', '--changed-since'];
    await bash(`${COMMIT_ALL}; git tag base`, cwd);
    const none = await cli([...flags, 'base', '--shard', '2/2', '--out', folderWith()], { cwd });
    expect([none.code, none.stdout]).toEqual([0, expect.stringContaining('No task changed since base')]);
    await bash(`git mv tasks/a/instruction.md tasks/c/notes; ${COMMIT_ALL}; touch 'tasks/d/tests/né w'`, cwd);
    expect(Object.keys(verdicts(await auditJson([...flags, 'base'], { cwd })))).toEqual(['a', 'c', 'd']);
    expect(await cli([...flags, 'origin/main'], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('cannot compare'),
    });
  });

  test('the default config is read as it stands at the ref, also where it is new or gone', async () => {
    const cwd = benchmarkWith(harborTask('tasks/a'));
    const flags = [
      'tasks',
      '--image',
      await withFiles({ 'opt/notes': SOLUTION }),
      '--no-start',
      '--changed-since',
      'HEAD',
    ];
    const config = '{"allow": [{"path": "/opt/notes", "check": "answer-content"}], "forbid": ["/opt/*"]}';
    await bash(`${COMMIT_ALL}; echo '${config}' > audit.config.json`, cwd);
    const forbidden = 'error forbidden-file /opt/notes';
    const found = async (...more) => (await auditJson([...flags, ...more], { cwd })).findings;
    expect(await found()).toEqual([...LEAK, forbidden]);
    expect((await cli(flags, { cwd })).stdout).toContain('It would silence answer-content /opt/notes in a.');
    expect(await found('--accept-config-changes')).toEqual([forbidden]);
    await bash(`${COMMIT_ALL}; rm audit.config.json`, cwd);
    expect(await found()).toEqual([...LEAK, forbidden]);
  });

  test("a task's own config holds for that task alone, and the report shows each use", async () => {
    const config = { allow: [{ path: '/opt/notes', check: 'answer-content' }, '/tmp/unused'], require: ['/bin/sh'] };
    const cwd = benchmarkWith(harborTask('own', { 'audit.config.json': config }), harborTask('plain'));
    const out = folderWith();
    const flags = ['.', '--image', await withFiles({ 'opt/notes': SOLUTION })];
    const result = await noStart([...flags, '--out', out], { cwd });
    expect(verdicts(result)).toEqual({ own: [], plain: LEAK });
    expect([result.image.allowed[0].allowedBy.source, result.report.allowlist.unused]).toMatchObject([
      'task',
      [{ path: '/tmp/unused' }],
    ]);
    for (const format of ['txt', 'md', 'html', 'sarif', 'junit.xml'])
      expect(readFileSync(join(out, `report.${format}`), 'utf8'), format).toContain(
        'own/audit.config.json was used: allowed answer-content /opt/notes',
      );
    expect(verdicts(await noStart([...flags, '--no-task-config'], { cwd }))).toEqual({ own: LEAK, plain: LEAK });
    expect(verdicts(await noStart([...flags, '--no-task-config'], { cwd: join(cwd, 'own') }))).toEqual({ own: LEAK });
    expect((await noStart(flags, { cwd: join(cwd, 'own') })).image.taskConfig.file).toBe('audit.config.json');
    writeFileSync(join(cwd, 'own/audit.config.json'), '{"severity": []}');
    expect(verdicts(await noStart(flags, { cwd })).own).toEqual(['gap task']);
  });

  test("a task's own config cannot allow a gap", async () => {
    const cwd = benchmarkWith(harborTask('t'));
    const flags = ['t', '--image', 'cleanroom-test/absent:1'];
    const [{ fingerprint }] = (await noStart(flags, { cwd })).image.gaps;
    writeFileSync(join(cwd, 't/audit.config.json'), JSON.stringify({ allow: [{ fingerprint }] }));
    expect((await noStart(flags, { cwd })).code).toBe(3);
  });

  test('the last entry of "severity" that matches decides, and lowers a secret only by name', async () => {
    const image = await makeImage({
      layers: [{ 'opt/notes': SOLUTION, 'tmp/key': githubToken(), 'tmp/b': '' }, { 'opt/.wh.notes': '' }],
    });
    const severity = [
      { exposure: 'lower-layer', level: 'error' },
      { path: '/tmp/*', level: 'warning' },
      { check: 'unexpected-file', path: '/tmp/b', level: 'note' },
      { check: 'secret', images: 'other/*', level: 'note' },
    ];
    const result = await noStart([image, '--answers', fileWith('s.sh', SOLUTION)], { config: { severity } });
    expect(result.findings).toEqual([
      ...LEAK,
      'error secret /tmp/key',
      'note unexpected-file /tmp/b',
      'warning unexpected-file /tmp/key',
    ]);
    expect(result.image.findings.map(({ defaultSeverity }) => defaultSeverity)).toEqual([
      undefined,
      'warning',
      'error',
      'error',
    ]);
  });
});

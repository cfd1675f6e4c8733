import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { fileWith, shell } from '../../test/support/files.js';
import { modules, projectLayer, under } from '../../test/support/projects.js';
import { inLayers, repaired } from '../../test/support/repairs.js';
import { BASE_SOURCE, FIXED_SOURCE, GOLD, repoImage } from '../../test/support/repos.js';
import { tarOf } from '../../test/support/tars.js';
import { benchmarkWith, FROM, HIDDEN_TEST, harborTask, SOLUTION } from '../../test/support/tasks.js';
import { encode, githubToken, random } from '../../test/support/tokens.js';
import { FORMATS } from '../report/formats/index.js';

const IN_WORK = { WorkingDir: '/work' };

test('only what fails is repaired: not a warning, not what is allowed, not what the baseline knows', async () => {
  const description = { layers: [{ 'tmp/new': '1', 'tmp/allowed': '2', 'tmp/known': '3', 'opt/fix.patch': '4' }] };
  const config = { allow: ['/tmp/allowed'] };
  const { report } = await repaired(description, { config, dryRun: true });
  const [image] = report.images;
  const findings = image.findings.filter(({ path }) => path === '/tmp/known');
  const known = { ...report, images: [{ ...image, id: 'acme/task', findings }] };
  const { actions, after } = await repaired(description, {
    config: { ...config, images: [] },
    baseline: fileWith('known.json', known),
    task: 'acme/task',
  });
  expect([actions, inLayers(after.tars, 'ls tmp opt')]).toEqual([
    ['remove /tmp/new'],
    'opt:\nfix.patch\n\ntmp:\nallowed\nknown',
  ]);
});

test('--dry-run gives the plan and the findings of the original, and writes nothing', async () => {
  const { actions, findings, file, report } = await repaired({ layers: [{ 'tmp/a': '1' }] }, { dryRun: true });
  expect([actions, findings, readdirSync(dirname(file))]).toEqual([
    ['remove /tmp/a'],
    ['error unexpected-file /tmp/a'],
    [],
  ]);
  expect(FORMATS.text.render(report, {})).toContain('would be repaired as docker-archive:');
});

test('an image that passes is written as it is, and one that could not be read is not', async () => {
  const { before, after, actions } = await repaired({ layers: [{ 'opt/a': '1' }] });
  expect([actions, after.tars, after.config]).toEqual([[], before.tars, before.config]);
  const cut = (await tarOf({ 'opt/a': 'x'.repeat(5000) })).subarray(0, 2000);
  const broken = await repaired({ layers: [{ 'tmp/a': '1' }, cut] });
  expect([broken.image.status, existsSync(broken.file), broken.findings.at(-1)]).toEqual([
    'failed',
    false,
    expect.stringMatching(/^no image was written: layer 2/),
  ]);
});

describe('a later copy', () => {
  const project = (version, core, more) => ({
    'pyproject.toml': `[project]\nname = "stock"\nversion = "${version}"\n`,
    ...under('stock', { '__init__.py': '', ...modules('py'), 'core.py': core, ...more }),
  });
  const BASE = project('1.1', 'from .legacy import count\n', { 'legacy.py': 'count = len\n' });
  const later = (more) => {
    const { 'pyproject.toml': _, ...files } = project('1.2', 'count = lambda rows: sum(rows)\n', more);
    return { ...files, 'stock-1.2.dist-info/METADATA': 'Metadata-Version: 2.1\nName: stock\nVersion: 1.2\n' };
  };
  const withCopy = (files) => repaired({ layers: [projectLayer([BASE]), files], config: IN_WORK });

  test("gets the base's files and version, loses their bytecode, and keeps all else", async () => {
    const more = {
      '_config.py': 'BUILT = 1\n',
      '__pycache__/core.cpython-311.pyc': 'a',
      '__pycache__/shelf_1.cpython-311.pyc': 'b',
      'data.bin': 'c',
    };
    const { after, actions, findings } = await withCopy(under('env/site-packages', later(more)));
    expect([actions, findings]).toEqual([['restore /env/site-packages/stock'], []]);
    const script = `cd env/site-packages; python3 -B -c 'from stock import core, _config; print(core.count)'; ls stock/__pycache__ stock/*.bin; grep ^Version */METADATA`;
    expect(inLayers(after.tars, script).split(/\n+/)).toEqual([
      '<built-in function len>',
      'stock/data.bin',
      'stock/__pycache__:',
      'shelf_1.cpython-311.pyc',
      'Version: 1.1',
    ]);
  });

  test("the plan counts no bytecode as put back, and does not repeat an archive's name", async () => {
    const fixed = 'count = lambda rows: sum(row.weight for row in rows if row.is_kept)\n';
    const files = later({ 'core.py': fixed });
    const layer = {
      ...under('env/site-packages', { ...files, 'stock/__pycache__/core.cpython-311.pyc': `\0${fixed}` }),
      'srv/stock-1.2.tar.gz': gzipSync(await tarOf(under('stock-1.2', project('1.2', fixed)))),
    };
    const patch = fileWith(
      'gold.patch',
      `--- a/stock/core.py\n+++ b/stock/core.py\n@@ -1 +1 @@\n-from .legacy import count\n+${fixed}`,
    );
    const { image } = await repaired({ layers: [projectLayer([BASE]), layer], config: IN_WORK }, { patch });
    expect(image.repair.actions.map(({ message }) => message).sort()).toEqual([
      'Remove it from every layer.',
      'Remove its archive from every layer.',
      'Restore 3 files from the base commit, and remove any bytecode made from them.',
    ]);
  });

  const RETURNS = { 'returns.py': 'def net(rows):\n    return rows\n' };

  test('loses a module that the base lacks, with its bytecode', async () => {
    const { after, findings, image } = await withCopy(
      under('env/site-packages', {
        ...later({ ...RETURNS, 'core.py': 'from .returns import net\n', '__pycache__/returns.cpython-311.pyc': 'a' }),
        'tool.py': 'from stock import core\nimport returns\n',
      }),
    );
    expect([findings, inLayers(after.tars, 'find env -name "returns*"'), image.repair.actions[0].message]).toEqual([
      [],
      '',
      'Restore 3 files from the base commit, and remove any bytecode made from them. Remove /env/site-packages/stock/returns.py, which the base lacks and nothing imports.',
    ]);
  });

  test.each([
    ['tool.py', 'from stock.returns import net\n'],
    ['tool.py', 'from stock import (\n    core,\n    returns,\n)\n'],
    ['stock/_config.py', 'from . import returns\n'],
    ['stock-1.2.dist-info/entry_points.txt', 'net = stock.returns:net\n'],
  ])('stays as it is where %s has %j', async (path, text) => {
    const { actions, left } = await withCopy(under('env/site-packages', { ...later(RETURNS), [path]: text }));
    expect([actions, Object.values(left)]).toEqual([
      [],
      [expect.stringMatching(`^/env/site-packages/${path} may import /env/site-packages/stock/returns.py`)],
    ]);
  });

  test('keeps a module that a build wrote and the base imports', async () => {
    const base = projectLayer([project('1.1', 'from .returns import net\n')]);
    const { left } = await repaired({ layers: [base, under('env/site-packages', later(RETURNS))], config: IN_WORK });
    expect(Object.values(left)).toEqual([expect.stringMatching('^/env/site-packages/stock/core.py may import')]);
  });

  test('with machine code that the base lacks keeps its code and its version, and so stays a finding', async () => {
    const { after, left } = await withCopy(under('env/site-packages', later({ ...RETURNS, 'fast.so': 'a' })));
    expect(left).toEqual({ '/env/site-packages/stock': expect.stringMatching(/work tree lacks.*fast\.so/) });
    expect(inLayers(after.tars, 'cd env/site-packages; cat stock/core.py stock/returns.py */METADATA')).toMatch(
      /legacy.*def net.*Version: 1\.2/s,
    );
  });

  test("goes from a cache with its entry, and its hard links in an environment get the base's bytes", async () => {
    const entry = 'opt/conda/pkgs/stock-1.2-0/site-packages';
    const links = Object.keys(later()).map((name) => [
      `opt/conda/site-packages/${name}`,
      { type: 'link', linkname: `${entry}/${name}` },
    ]);
    const { after, findings } = await withCopy({
      'opt/conda/pkgs/other-1/a': 'a',
      ...under(entry, later()),
      ...Object.fromEntries(links),
    });
    expect([findings, inLayers(after.tars, 'ls opt/conda/pkgs; cat opt/conda/site-packages/stock/core.py')]).toEqual([
      [],
      'other-1\nfrom .legacy import count',
    ]);
    expect(after.bytes.includes('sum(rows)')).toBe(false);
  });

  test.each([
    ['tracks its build', {}, ['restore /opt/node_modules/stock'], []],
    [
      'has a later build',
      { 'dist/stock.js': 'exports.count = (rows) => rows.length + 1;' },
      [],
      ['/opt/node_modules/stock'],
    ],
  ])('from npm, where it %s', async (_, built, actions, left) => {
    const release = (version, main) => ({
      'package.json': JSON.stringify({ name: 'stock', version, main: 'lib/main.js' }),
      ...under('lib', { ...modules('js'), ...main }),
    });
    const base = release('1.1.0', {
      'main.js': "module.exports = require('./old.js');",
      'old.js': "module.exports = 'base';",
    });
    const copy = under('opt/node_modules/stock', {
      ...release('1.2.0', { 'main.js': "module.exports = 'later';" }),
      ...built,
    });
    const result = await repaired({ layers: [projectLayer([base]), copy], config: IN_WORK });
    expect([result.actions, Object.keys(result.left)]).toEqual([actions, left]);
    const runs =
      result.after &&
      inLayers(result.after.tars, `cd opt; node -p "require('stock') + require('stock/package.json').version"`);
    expect(runs).toBe(actions.length > 0 ? 'base1.1.0' : undefined);
  });

  test.each([
    ['a backup', { 'env/site-packages/stock/core.py.orig': 'count = sum\n' }, 'stock/core.py.orig'],
    ['a hard link', { 'opt/kept': { type: 'link', linkname: 'env/site-packages/stock/core.py' } }, '/opt/kept'],
    ['a stray file', { 'opt/kept': later()['stock/core.py'] }, '/opt/kept'],
    ['another package', { 'env/site-packages/other/vendored.py': later()['stock/core.py'] }],
  ])('is put back only if that leaves none of its code: %s', async (_, more, keeper) => {
    const { left } = await withCopy({ ...under('env/site-packages', later()), ...more });
    expect(Object.values(left)).toEqual(keeper ? [expect.stringContaining(`${keeper}. Delete that`)] : []);
  });

  test('inside the toolchain stays', async () => {
    const { after, left } = await withCopy(under('usr/lib/python3/site-packages/pip/_vendor', later()));
    expect([after, Object.values(left)]).toEqual([undefined, [expect.stringMatching(/^It is a part of pip/)]]);
  });
});

test.each([
  ['a patch', { 'home/notes': readFileSync(GOLD) }, ['remove /home/notes'], {}],
  ['a copy that a build made', { 'work/dist/money.py': FIXED_SOURCE }, ['restore /work/dist/money.py'], {}],
  ['a bundle', { 'work/lib/all.js': FIXED_SOURCE }, [], { '/work/lib/all.js': /may be in use/ }],
  [
    "the work tree's own file",
    { 'work/ledger/money.py': FIXED_SOURCE },
    [],
    { '/work/ledger/money.py': /work tree itself/ },
  ],
  ['a compressed patch', { 'opt/a.gz': gzipSync(readFileSync(GOLD)) }, ['remove /opt/a.gz'], {}],
  [
    'an archive with more in it',
    { 'opt/a.tar': await tarOf({ fix: readFileSync(GOLD), input: BASE_SOURCE }) },
    [],
    { '/opt/a.tar!fix': /1 other file/ },
  ],
])('the answer in %s', async (_, files, actions, reasons) => {
  const left = Object.fromEntries(
    Object.entries(reasons).map(([path, reason]) => [path, expect.stringMatching(reason)]),
  );
  const result = await repaired(repoImage('', files), { patch: GOLD });
  expect([result.actions, result.left]).toEqual([actions, left]);
  if (actions.length > 0) expect(result.after.bytes.includes('leftover_cents')).toBe(false);
});

test.each([180, 86_400])(
  "file times %i seconds apart are evened out, in the files' folder and in git's index too",
  async (seconds) => {
    const files =
      'for n in $(seq 12); do echo $n > f$n; done; commit 2020-03-02 More; find . -exec touch -d @1600000000 {} +';
    const { after, actions, findings } = await repaired(
      repoImage(`${files}; touch -d @${1_600_000_000 + seconds} ledger ledger/money.py; git status -s`),
      { patch: GOLD },
    );
    expect([actions, findings]).toEqual([['even-times /work'], []]);
    const shown =
      'cd work; stat -c %Y ledger ledger/money.py; git ls-files --debug | grep time | sort -u; git status -s';
    expect(inLayers(after.tars, shown).split(/\n */)).toEqual(['1600000000', '1600000000', 'ctime: 0:0', 'mtime: 0:0']);
  },
);

test.each([
  ['is open to all', { mode: 0o755 }, '-rwx--x--x 0/0'],
  ['the agent owns, with setuid', { mode: 0o4500, uid: 1000, gid: 1000 }, '-r-x--x--x 0/0'],
  ['is no program', { mode: 0o644 }, '-rw------- 0/0'],
])('a protected file that %s is closed', async (_, header, listed) => {
  const { after, findings } = await repaired(
    { layers: [{ 'opt/p': { data: '\0program', ...header } }] },
    { user: 'agent', config: { protect: ['/opt/p'] } },
  );
  expect([findings, shell('tar -tv --numeric-owner -f l.tar', { 'l.tar': after.tars[1] }).toString()]).toEqual([
    [],
    expect.stringContaining(listed),
  ]);
});

test.each([
  ['a root agent', 'root', '\0', /root has root's rights, so no file mode/],
  ['a script', 'agent', '#!/bin/sh', /It is a script/],
])('a protected file stays open for %s', async (_, user, data, reason) => {
  const { left } = await repaired(
    { layers: [{ 'opt/p': { data, mode: 0o755 } }] },
    { user, config: { protect: ['/opt/p'] } },
  );
  expect(left).toEqual({ '/opt/p': expect.stringMatching(reason) });
});

describe('a forbidden file', () => {
  const link = { type: 'link', linkname: 'opt/truth' };
  test.each([
    ['a hard link', { 'opt/other': link }, /^The same file is also at \/opt\/other/],
    ['a hard link that is forbidden too', { 'srv/truth': link }, /from every layer\.$/],
    [
      'a link that a package manager made',
      { 'env/site-packages/a': link },
      /same bytes stay in \/env\/site-packages\/a/,
    ],
    ['a copy', { 'opt/other': '42' }, /same bytes stay in \/opt\/other/],
  ])('with %s', async (_, more, said) => {
    const { image } = await repaired(
      { layers: [{ 'opt/truth': '42', ...more }] },
      { config: { forbid: ['/*/truth'] } },
    );
    const { actions, left } = image.repair;
    expect(actions[0]?.message ?? left[0].reason).toMatch(said);
  });

  test.each([
    ['tracks it', 'git add truth; git commit -qm Build', /tracks it/],
    ['has it staged', 'git add truth', /has it too/],
    ['does not know it', ':'],
  ])('in a repository that %s', async (_, script, reason) => {
    const { left, image } = await repaired(repoImage(`echo 42 > truth; ${script}`), {
      config: { forbid: ['/work/truth'] },
    });
    expect([image.status, left['/work/truth']]).toEqual(
      reason ? ['failed', expect.stringMatching(reason)] : ['passed', undefined],
    );
  });
});

test('a clone in /tmp goes with the files that it tracks', async () => {
  const script = 'git init -q $R/tmp/tool; cd $R/tmp/tool; echo 1 > a; git add a; git commit -qm Tool';
  const { findings, after } = await repaired(repoImage(script));
  expect([findings, inLayers(after.tars, 'find tmp -type f')]).toEqual([[], '']);
});

describe('a secret', () => {
  test.each([
    ['a label', (value) => ({ Labels: { note: `use ${value}` } })],
    ['another variable', (value) => ({ Env: [`OPTIONS=-x${value}`] }), /^It is also in OPTIONS/],
    ['the command', (value) => ({ Cmd: ['serve', value] }), /^It is also in Cmd/],
    ['the command, by its name', () => ({ Cmd: ['sh', '-c', 'serve "$DB_PASSWORD"'] }), /command or health check/],
    ['the health check', () => ({ Healthcheck: { Test: ['CMD-SHELL', 'ping $DB_PASSWORD'] } }), /health check/],
  ])('whose variable is also in %s', async (_, configWith, reason) => {
    const value = `${random(20)}7q`;
    const { Env = [], ...more } = configWith(value);
    const { left, after } = await repaired(
      { config: { Env: [`DB_PASSWORD=${value}`, ...Env], ...more } },
      { failOn: 'warning' },
    );
    expect([left, after?.bytes.includes(value)]).toEqual(
      reason ? [{ DB_PASSWORD: expect.stringMatching(reason) }, undefined] : [{}, false],
    );
  });

  test('goes from the variables, the labels, the history and the files that keep logins, and must be revoked', async () => {
    const [variable, label, step, login, deleted, allowed] = Array.from({ length: 6 }, githubToken);
    const { after, before, actions, findings, report } = await repaired(
      {
        layers: [{ 'root/.npmrc': `_authToken=${login}`, 'app/key': deleted }, { 'app/.wh.key': '' }],
        steps: [`RUN echo ${encode(step, 'base64')} | base64 -d | login`],
        history: [`ENV KEY=${variable}`, `LABEL from=${label}`],
        config: { Env: [`KEY=${variable}`, 'LANG=C', `OWN=${allowed}`], Labels: { from: label } },
      },
      { config: { allow: [{ check: 'secret', name: 'OWN' }] } },
    );
    expect([actions, findings]).toEqual([
      [
        'remove /app/key',
        'remove /root/.npmrc',
        'remove-secret KEY',
        'remove-secret Labels.from',
        'remove-secret history',
      ],
      [],
    ]);
    const { from: _, ...Labels } = before.config.config.Labels;
    expect(after.config.config).toEqual({
      Cmd: ['sh'],
      Env: ['PATH=/usr/bin:/bin', 'LANG=C', `OWN=${allowed}`],
      Labels,
    });
    expect(after.config.history.slice(1).map(({ created_by }) => created_by)).toEqual([
      expect.stringMatching(/^RUN echo \[redacted\]=* \| base64/),
      'COPY layer-2 /',
      'ENV KEY=[redacted]',
      'LABEL from=[redacted]',
    ]);
    const outputs = Object.values(FORMATS).map(({ render }) => render(report, {}));
    for (const secret of [variable, label, encode(step, 'base64').slice(4, 40), login, deleted])
      expect([after.bytes.includes(secret), outputs.join().includes(secret)]).toEqual([false, false]);
    for (const format of ['text', 'markdown', 'html', 'sarif', 'junit'])
      expect(FORMATS[format].render(report, {})).toContain('must still be revoked');
  });

  test('stays in a file that the task may use, and in the command', async () => {
    const layers = [
      { 'work/.env': `KEY=${githubToken()}`, 'opt/client.py': `KEY = "${githubToken()}"`, 'tmp/litter': '' },
    ];
    const { actions, left, image } = await repaired({ layers, config: { ...IN_WORK, Cmd: ['serve', githubToken()] } });
    expect([actions, Object.keys(left).sort(), image.status]).toEqual([
      ['remove /tmp/litter'],
      ['/opt/client.py', '/work/.env', 'Cmd'],
      'failed',
    ]);
  });
});

describe("a task's source", () => {
  const FILES = { 'solve.sh': SOLUTION, 'checks/test_line.py': HIDDEN_TEST, 'trams.csv': '17;3;late\n' };
  async function repairTask(lines, layers, more = {}) {
    const dockerfile = `${FROM}# The data.\n${lines.join('\n')}\n`;
    const root = benchmarkWith(
      harborTask('t', { ...under('environment', { ...FILES, Dockerfile: dockerfile }), ...more }),
    );
    const steps = lines.map((line) => `${line.replace(/^RUN/, 'RUN /bin/sh -c')} # buildkit`);
    const result = await repaired({ layers, steps, config: { WorkingDir: '/app' } }, { task: join(root, 't') });
    const folder = relative('.', join(root, 't/environment'));
    const applied = (file) =>
      shell(`cp -R ${root}/t/environment/. .; git apply fix.diff; cat ${file}`, {
        'fix.diff': result.image.repair.diff.replaceAll(`${folder}/`, ''),
      }).toString();
    return { ...result, folder, applied };
  }

  test('gets a .dockerignore for what a COPY of everything brought, and each action has its line', async () => {
    const { image, report, folder, applied } = await repairTask(
      ['RUN make', 'COPY . /app'],
      [{ 'app/made': '' }, under('app', FILES)],
      { 'environment/.dockerignore': '*.log' },
    );
    expect(image.repair.actions.map(({ source }) => source)).toEqual(
      Array(2).fill({ file: `${folder}/Dockerfile`, line: 6 }),
    );
    expect(applied('.dockerignore')).toBe('*.log\nchecks/test_line.py\nsolve.sh\n');
    const [{ level, locations }] = JSON.parse(FORMATS.sarif.render(report)).runs[0].results;
    expect([level, locations[0].physicalLocation]).toEqual([
      'note',
      { artifactLocation: { uri: `${folder}/Dockerfile` }, region: { startLine: 6 } },
    ]);
  });

  test('loses the line that copies just the leak, unless another step uses that file', async () => {
    const copy = ['COPY solve.sh /opt/', 'COPY trams.csv /app/'];
    const layers = [{ 'opt/solve.sh': SOLUTION }, { 'app/trams.csv': FILES['trams.csv'] }];
    expect((await repairTask(copy, layers)).applied('Dockerfile')).toBe(`${FROM}# The data.\nCOPY trams.csv /app/\n`);
    const { image } = await repairTask([...copy, 'RUN sh /opt/solve.sh'], [...layers, { 'app/made': '' }]);
    expect([image.repair.actions[0].source.line, image.repair.diff]).toEqual([5, undefined]);
  });

  test.each([
    ['/tests/test_line.py', ['remove /app/tests/test_line.py']],
    ['tests/test_line.py', []],
  ])('loses its copy of the tests unless they run that: %s', async (path, expected) => {
    const { actions } = await repairTask(['COPY . /app'], [{ 'app/tests/test_line.py': HIDDEN_TEST }], {
      'tests/test.sh': `pytest ${path}`,
    });
    expect(actions).toEqual(expected);
  });

  test('keeps a hidden test that the tests run, and points at its line', async () => {
    const { actions, left, image } = await repairTask(['COPY . /app'], [under('app', FILES)], {
      'tests/test.sh': 'pytest /app/checks/test_line.py',
    });
    expect([actions, left]).toEqual([
      ['remove /app/solve.sh'],
      { '/app/checks/test_line.py': expect.stringMatching(/^The tests use it/) },
    ]);
    expect(image.findings.map(({ source }) => source.line)).toEqual([5]);
  });
});

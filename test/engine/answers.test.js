import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { cli, noStart } from '../support/command.js';
import { fileWith, shell } from '../support/files.js';
import { makeImage, symlink, tarOf, withFiles } from '../support/images.js';
import { BASE_SOURCE, FIXED_SOURCE, GOLD, withRepo } from '../support/repos.js';
import { encode } from '../support/tokens.js';

const listed = (severity, check, ...paths) => paths.map((path) => `${severity} ${check} ${path}`).sort();
const compiled = (source) =>
  shell(`python3 -c "import py_compile; py_compile.compile('m.py', 'm.pyc')"; cat m.pyc`, { 'm.py': source });
const diffOf = (before, after, path = 'pkg/m.py') =>
  shell(`diff -u a/${path} b/${path} || true`, { [`a/${path}`]: before, [`b/${path}`]: after });
const WORK = { WorkingDir: '/work' };
const AGENT = ['--user', 'agent'];

describe.concurrent('protected files', () => {
  const build = (flags, after = 'true') =>
    shell(`gcc -g ${flags} p.c; ${after}; cat a.out`, { 'p.c': 'int main(int n) { return n * 7; }' });

  test('a copy is found stripped, packed, linked, deleted or in git', async () => {
    const program = build('');
    const files = {
      'app/run': { data: program, mode: 0o111 },
      'app/link': { type: 'link', linkname: 'app/run', mode: 0o111 },
      'c/stripped': build('', 'strip a.out'),
      'c/no-id': build('-Wl,--build-id=none'),
      'c/packed': gzipSync(program),
      'c/a.tar': await tarOf({ x: program }),
      'c/deleted': program,
      'c/optimised': build('-O2'),
    };
    const name = await withRepo(`git hash-object -w ${fileWith('p', program)}`, files, { 'c/.wh.deleted': '' });
    expect((await noStart([name, ...AGENT], { config: { protect: ['/app/run'] } })).findings).toEqual([
      ...listed('error', 'protected-copy', '/c/stripped', '/c/no-id', '/c/packed', '/c/a.tar!x', '/work/.git'),
      ...listed('warning', 'protected-copy', '/app/link', '/c/deleted'),
    ]);
  });

  test.each([
    ['owns it', { mode: 0o111, uid: 1000 }, AGENT, 1],
    ['is root', { mode: 0o111 }, [], 1],
    ['is in its group', { mode: 0o751, gid: 50 }, AGENT, 1],
    ['can only run it', { mode: 0o711 }, AGENT, 0],
  ])('an execute-only file where the agent %s', async (_, header, flags, count) => {
    const system = {
      'usr/bin/sudo': { data: 'sudo', mode: 0o4111 },
      'usr/bin/sudoedit': { data: 'sudo', mode: 0o4111 },
    };
    const { findings } = await noStart([
      await withFiles({ 'app/run': { data: 'program', ...header }, ...system }),
      ...flags,
    ]);
    expect(findings).toEqual(listed('error', 'protected-readable', '/app/run').slice(0, count));
  });

  test('a protect that matches nothing is a gap', async () => {
    expect(await noStart(await makeImage(), { config: { protect: ['/app/*'] } })).toMatchObject({
      code: 3,
      gaps: ['protect /app/*'],
    });
  });
});

describe.concurrent('answer-content', () => {
  test('the fix is found in any form', async () => {
    const gold = readFileSync(GOLD, 'utf8');
    const leaks = {
      'a/reversed': diffOf(FIXED_SOURCE, BASE_SOURCE),
      'a/reformatted': FIXED_SOURCE.replaceAll('"', "'").replaceAll('(', '(\n  ').replaceAll('\n', '\r\n'),
      'a/in.json': JSON.stringify({ patch: gold }),
      'a/setup.sh': `echo ${encode(gzipSync(gold), 'base64')} | base64 -d | gunzip`,
      'work/ledger/money.py.orig': FIXED_SOURCE,
      'work/dist/app.min.js': 'function s(c,p){if(p<1)throw Error("a bill needs at least one payer")}',
    };
    const name = await withRepo('', {
      ...leaks,
      'a/base.py': BASE_SOURCE,
      'root/': { mode: 0o700 },
      'root/gold': gold,
    });
    const { findings, image } = await noStart([name, ...AGENT], { config: { patch: GOLD } });
    expect(findings).toEqual([
      ...listed('error', 'answer-content', ...Object.keys(leaks).map((path) => `/${path}`)),
      'warning answer-content /root/gold',
    ]);
    expect(image.findings.find(({ path }) => path === '/a/reformatted').message).toContain(
      '3 of 3 distinctive lines, 100%',
    );
  });

  test('a work tree that holds the fix is an error', async () => {
    const { findings, image } = await noStart(await withRepo(`git apply ${GOLD}; commit 2020-03-02 Fixed`), {
      config: { patch: GOLD },
    });
    expect([findings, image.findings[0].message]).toEqual([
      ['error answer-content /work/ledger/money.py'],
      expect.stringContaining('work tree already holds'),
    ]);
  });

  test("lines that the work tree's own source has are not the answer", async () => {
    const line = '    return normalise_headers(response.headers, strict=True)\n';
    const before = 'def first(response):\n    return response\n';
    const sibling = `def second(response):\n${line}`;
    const name = await withFiles(
      { 'work/pkg/m.py': before, 'work/pkg/other.py': sibling, 'site/other.py': sibling },
      WORK,
    );
    const patch = fileWith('p', diffOf(before, `def first(response):\n${line}`));
    expect((await noStart(name, { config: { patch } })).findings).toEqual(['note answer-content the gold patch']);
  });

  test('a tiny patch gets a note, and is still found at its place and in compiled Python', async () => {
    const before = 'def within(a, b):\n    return a < b\n';
    const after = before.replace('<', '<=');
    const files = {
      'work/pkg/m.py': before,
      'work/pkg/__pycache__/m.cpython-3.pyc': compiled(after),
      'site/pkg/m.py': after,
      'site/x.py': 'return a <= b',
    };
    expect(
      (await noStart(await withFiles(files, WORK), { config: { patch: fileWith('p', diffOf(before, after)) } }))
        .findings,
    ).toEqual([
      ...listed('error', 'answer-content', '/site/pkg/m.py', '/work/pkg/__pycache__/m.cpython-3.pyc'),
      'note answer-content the gold patch',
    ]);
  });

  test('a patch that only deletes is found as a diff', async () => {
    const patch = diffOf('keep\nif skip_validation: return\n', 'keep\n');
    const name = await withFiles(
      { 'home/mail': `Subject: fix\n\n${patch}`, 'work/pkg/m.py': 'keep\nif skip_validation: return\n' },
      WORK,
    );
    expect((await noStart(name, { config: { patch: fileWith('p', patch) } })).findings).toEqual([
      'error answer-content /home/mail',
      'note answer-content the gold patch',
    ]);
  });

  test.each([
    ['unsolved', FIXED_SOURCE.replace('position < leftover_cents', 'position <= leftover_cents'), []],
    ['solved', `# done\n${FIXED_SOURCE}`, ['error answer-content /work/money.py']],
  ])('a file that a solution script rewrites, %s', async (_, source, findings) => {
    const answers = [
      fileWith(
        'solve.sh',
        `cat > /work/money.py <<'EOF'\n${FIXED_SOURCE}EOF\ncat <<EOF > notes\n${'a quite different line of text\n'.repeat(9)}EOF\n`,
      ),
    ];
    expect(
      (await noStart(await withFiles({ 'work/money.py': source }, WORK), { config: { answers } })).findings,
    ).toEqual(findings);
  });

  test('a part of the hidden tests in the work tree is not its own source', async () => {
    const tests = Array.from(
      { length: 40 },
      (_, at) => `assert total_of_order(${at}, discount=${at * 7}) == ${at * 93}\n`,
    );
    const name = await withFiles({ 'work/test_outputs.py': tests.slice(0, 20).join('') }, WORK);
    expect(
      (await noStart(name, { config: { answers: [fileWith('test_outputs.py', tests.join(''))] } })).findings,
    ).toEqual(['error answer-content /work/test_outputs.py']);
  });

  test('with no answers, untracked names are warnings', async () => {
    const files = {
      'home/fix.patch': 'x',
      'work/solution/a': 'x',
      'work/solution/b': 'x',
      'ground_truth.csv': 'x',
      'usr/lib/python3/site-packages/db/oracle/a.py': 'x',
    };
    const { code, findings, image } = await noStart(
      await withRepo('echo db > oracle.py; commit 2020-03-02 Oracle', files),
    );
    expect([code, findings]).toEqual([
      0,
      listed('warning', 'answer-content', '/home/fix.patch', '/work/solution', '/ground_truth.csv'),
    ]);
    expect(image.checks.skipped).toContainEqual({ check: 'answer-content', reason: 'no answers given' });
  });

  test.each([
    [{ patch: 'absent.patch' }, 'no such file'],
    [{ answers: ['absent'] }, 'no such file'],
    [{ testPatch: 'config.json' }, 'is not a unified diff'],
  ])('%j is wrong usage', async (config, message) => {
    expect(await cli(['a', '-c', fileWith('config.json', config)])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

test('package-copy looks in environments, vendored folders and caches', async () => {
  const wheel = shell('zip -qr w.zip my_lib*; cat w.zip', {
    'my_lib/a.py': 'later',
    'my_lib-2.dist-info/METADATA': 'Name: My-Lib\n',
  });
  const record = `alias/__init__.py,sha256=${createHash('sha256').update('later').digest('base64url')},5\n`;
  const copies = {
    '/venv/site-packages/alias': {
      'venv/site-packages/alias/__init__.py': 'later',
      'venv/site-packages/My_Lib-2.dist-info/RECORD': record,
    },
    '/venv/site-packages/pip/_vendor/my_lib': { 'venv/site-packages/pip/_vendor/my_lib/a.py': 'later' },
    '/work/.venv/site-packages/my_lib.py': { 'work/.venv/site-packages/my_lib.py': 'later' },
    '/app/node_modules/my-lib': { 'app/node_modules/my-lib/index.js': 'later' },
    '/app/node_modules/other-name': {
      'app/node_modules/other-name/package.json': '{"name":"my-lib"}',
      'app/node_modules/other-name/i.js': 'later',
    },
    '/opt/deps/my_lib': { 'opt/deps/my_lib/a.py': 'later', 'opt/deps/my_lib-2.dist-info/METADATA': 'Name: my-lib\n' },
    '/venv/site-packages/my/lib': { 'venv/site-packages/my/lib/a.py': 'later' },
    '/work/third_party/my_lib': { 'work/third_party/my_lib/a.py': 'later' },
    '/cache/pip/ab.body': { 'cache/pip/ab.body': wheel },
    '/cache/npm/cd': {
      'cache/npm/cd': gzipSync(await tarOf({ 'package/package.json': '{"name":"my-lib"}', 'package/i.js': 'later' })),
    },
    '/conda/pkgs/my-lib-2.0-py_0.tar.bz2': { 'conda/pkgs/my-lib-2.0-py_0.tar.bz2': 'BZh91AY&SY' },
  };
  const quiet = {
    'work/my_lib/a.py': 'base',
    'same/site-packages/my_lib/a.py': 'base',
    'link/node_modules/my-lib': symlink('/work'),
    'venv/site-packages/my_lib_extras/a.py': 'x',
  };
  const name = await withFiles(Object.assign({ 'usr/bin/my-lib': 'program' }, quiet, ...Object.values(copies)), WORK);
  expect((await noStart(name, { config: { packages: ['my-lib'] } })).findings).toEqual([
    ...listed('error', 'package-copy', ...Object.keys(copies)),
    'warning package-copy /usr/bin/my-lib',
  ]);
});

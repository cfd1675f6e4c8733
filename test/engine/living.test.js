import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditJson, cli, noStart, quick } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { BUSYBOX, imageParts, makeImage, withFiles } from '../support/images.js';
import { bash, projectWith } from '../support/project.js';
import { dockerArchive } from '../support/tars.js';
import { githubToken, random } from '../support/tokens.js';

async function diff(old, now) {
  const { code, stdout } = await cli(['diff', fileWith('a', old.stdout), fileWith('b', now.stdout), '-f', 'json']);
  const result = JSON.parse(stdout);
  const paths = (kind) => result[kind].map(({ path }) => path);
  return {
    code,
    new: paths('new'),
    fixed: paths('fixed'),
    unchanged: paths('unchanged'),
    unverified: paths('unverified'),
    activity: result.activity,
  };
}

/** Gives a function that builds the next version of one task. */
function task() {
  const name = `cleanroom-test/${random(8).toLowerCase()}`;
  return (files, config) => makeImage({ tag: `${name}:${random(4)}`, layers: [files], config });
}

describe.concurrent('living with findings', () => {
  test('a baseline and diff tell new from known, across a rebuild with a new tag', async () => {
    const build = task();
    const old = await noStart(await build({ 'tmp/kept': '1', 'tmp/gone': '' }));
    const flags = ['--baseline', fileWith('known.json', Buffer.from(`\ufeff${old.stdout}`, 'utf16le'))];
    const same = await noStart([await build({ 'tmp/kept': '1' }), ...flags]);
    expect([same.code, same.image.findings]).toMatchObject([0, [{ path: '/tmp/kept', known: true }]]);
    expect(same.image.knownFrom).toBe(old.image.target);
    expect((await noStart([await withFiles({ 'tmp/kept': '1' }), ...flags])).code).toBe(1);
    expect((await noStart([await build({ 'tmp/kept': '2' }), ...flags])).code).toBe(1);
    const now = await noStart([await build({ 'tmp/kept': '1', 'tmp/added': '' }), ...flags]);
    expect(now.code).toBe(1);
    expect(await diff(old, now)).toMatchObject({
      code: 1,
      new: ['/tmp/added'],
      fixed: ['/tmp/gone'],
      unchanged: ['/tmp/kept'],
    });
  });

  test('a finding is not fixed where the image is absent or incomplete, or nothing looked for it', async () => {
    const build = task();
    const leaky = await build({ key: githubToken(), solution2: '' });
    const config = { forbid: ['/solution2'] };
    const old = await noStart(leaky, { config });
    const later = [
      await noStart(await makeImage(), { config }),
      await auditJson(await build({}, { Cmd: ['false'] }), { config }),
      await quick(leaky, { config }),
    ];
    for (const [at, now] of later.entries()) {
      expect(await diff(old, now)).toMatchObject({
        code: [0, 3, 0][at],
        fixed: [],
        unverified: ['/solution2', '/key'],
      });
    }
  });

  test('a finding is not fixed by no longer watching its folder', async () => {
    const name = await withFiles({ 'tmp/f': '' });
    expect(await diff(await noStart(name), await noStart(name, { config: { watch: ['/srv'] } }))).toMatchObject({
      fixed: [],
      unverified: ['/tmp/f'],
    });
  });

  test('diff shows changed activity', async () => {
    const name = await makeImage();
    const [old, now] = await Promise.all(
      ['passwd', 'group'].map((file) => cli(['run', name, '-f', 'json', '--', 'cat', `/etc/${file}`])),
    );
    expect((await diff(old, now)).activity).toMatchObject([
      { added: { files: [{ path: '/etc/group' }] }, removed: { files: [{ path: '/etc/passwd' }] } },
    ]);
  });

  test.each([
    ['{"images": [', 'not a whole JSON report'],
    ['{"schemaVersion": 2}', 'a later release'],
  ])('%s is no baseline', async (content, message) => {
    expect(await cli(['a', '--baseline', fileWith('b', content)])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test('init leaves a long list where it is', async () => {
    const name = await makeImage();
    const cwd = folderWith({ 'list.json': Array.from({ length: 31 }, (_, at) => ({ id: `task-${at}`, image: name })) });
    expect((await cli(['init', '--no-start', '--targets', 'list.json'], { cwd })).stdout).toContain(
      'run: audit-cleanroom --targets list.json',
    );
    expect(readFileSync(join(cwd, 'audit.config.json'), 'utf8')).not.toContain('task-1');
  });

  test.each([
    [
      'another config, and a variable that a flag allows',
      'docker-archive:image.tar --config ci/own.json --allow-env PORT',
      0,
    ],
    ['an answer, which the config does not hold', 'docker-archive:image.tar --answers answer.txt', 1],
    ['an answer in a short list', '--targets list.json', 1],
    ["a row's own setting", '--targets rows.json', 1],
  ])('the command that init prints works with %s, and no engine', async (_, flags, code) => {
    const answer = 'the expected output of this task, which is long enough to tell\n'.repeat(3);
    const parts = await imageParts({ layers: [{ 'tmp/left': 'x', 'opt/a': answer }], config: { Env: ['PORT=80'] } });
    const cwd = projectWith({
      'image.tar': await dockerArchive([parts]),
      'answer.txt': answer,
      'ci/README': '',
      'list.json': [{ image: 'docker-archive:image.tar', answers: ['answer.txt'] }],
      'rows.json': [{ image: 'docker-archive:image.tar', forbid: ['/opt/a'] }],
    });
    const env = { DOCKER_HOST: 'unix:///nonexistent/docker.sock' };
    const { output } = await bash(`audit-cleanroom init --no-start ${flags}`, cwd, env);
    expect(await bash(/then run: (.*)/.exec(output)[1], cwd, env)).toMatchObject({ code });
  });

  test('the command that init prints holds no secret', async () => {
    const [cwd, value] = [folderWith({ 'image.tar': await dockerArchive([await imageParts({})]) }), random(20)];
    const flags = ['--no-start', '--secret-env', 'OWN', '--cache-dir', value];
    const { stdout } = await cli(['init', 'docker-archive:image.tar', ...flags], { cwd, env: { OWN: value } });
    expect(stdout).toMatch(/run: audit-cleanroom --cache-dir \[redacted\] --secret-env OWN --no-start\n$/);
  });

  test('init allows what is harmless and nothing else, and keeps a config that exists', async () => {
    const token = githubToken();
    const fixtures = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`tmp/fixtures/${at}`, 'x']));
    const files = {
      ...fixtures,
      'tmp/motd [1]': 'hi',
      'tmp/key': token,
      'tmp/program': BUSYBOX.data,
      'tmp/solution.py': 'x',
    };
    const name = await withFiles(files, { Env: ['LANG=C', `KEY=${token}`] });
    const cwd = folderWith();
    expect((await cli(['init', name, '--quick'], { cwd })).code).toBe(0);
    const config = readFileSync(join(cwd, 'audit.config.json'), 'utf8');
    expect([config.split('\n').length < 30, config.includes(token)]).toEqual([true, false]);
    expect((await quick([], { cwd })).findings).toEqual([
      'error secret /tmp/key',
      'error secret KEY',
      'error unexpected-env KEY',
      ...['key', 'program', 'solution.py'].map((file) => `error unexpected-file /tmp/${file}`),
    ]);
    expect((await cli(['init', name], { cwd })).code).toBe(2);
  });
});

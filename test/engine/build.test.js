import { randomBytes } from 'node:crypto';
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditJson, cli, verdicts } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { docker, imageParts, inContainer } from '../support/images.js';
import { behindLogin } from '../support/login.js';
import { ENGINE, startGrpcEngine, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { benchmarkWith, composeWith, FROM, harborTask, SOLUTION, terminalTask } from '../support/tasks.js';
import { githubToken, password, privateKey, random } from '../support/tokens.js';

const BUILD = ['.', '--build', '--task-network', 'none'];
const exists = (name) =>
  docker
    .getImage(name)
    .inspect()
    .then(Boolean, () => false);

describe.concurrent.each([
  ['BuildKit', '1'],
  ['the classic builder', '0'],
])('--build with %s', (_, DOCKER_BUILDKIT) => {
  const build = (cwd, flags = [], env = {}) =>
    auditJson([...BUILD, ...flags], { cwd, env: { DOCKER_BUILDKIT, ...env } });

  test('each task gets its own verdict, and a failed build stops no other', async () => {
    const cwd = benchmarkWith(
      terminalTask('broken', { Dockerfile: `${FROM}RUN seq 1 500; echo no such $(echo tram); exit 7` }),
      harborTask('clean', { 'environment/Dockerfile': `${FROM}COPY . .`, 'environment/trams.csv': 'line;minutes' }),
      terminalTask('copies', { Dockerfile: `${FROM}COPY . .` }),
      terminalTask('ignores', { Dockerfile: `${FROM}COPY . .`, '.dockerignore': 'solution.sh\n/tests/' }),
      terminalTask('no-dockerfile', { Dockerfile: undefined }),
      terminalTask('no-base', { Dockerfile: 'ARG TAG=1\nFROM 127.0.0.1:1/absent:$TAG' }),
    );
    const result = await build(cwd);
    expect(verdicts(result)).toEqual({
      broken: ['gap build'],
      clean: [],
      copies: ['error answer-content /app/solution.sh', 'error answer-content /app/tests/test_line.py'],
      ignores: [],
      'no-base': ['gap build'],
      'no-dockerfile': ['gap task'],
    });
    const [broken, clean, copies, , noBase] = result.report.images;
    expect(broken.gaps[0].reason).toMatch(/^the build failed: .*\n(\d+\n)+no such tram/s);
    expect(noBase.gaps[0].reason).toContain('needs 127.0.0.1:1/absent:1');
    expect(/# buildkit$/.test(copies.findings[0].layer.createdBy)).toBe(DOCKER_BUILDKIT === '1');
    expect([clean.built, await exists(clean.image)]).toEqual(['kept', true]);
    expect(result.stderr).toMatch(/\[build\] clean: building\n.*\[build\] clean: built in /s);
  });

  test('the context arrives as `docker build` would send it', async () => {
    const files = {
      ...composeWith({
        build: { context: 'box', dockerfile: '../Dockerfile', target: 'agent', args: ['A=given', 'KEY'] },
      }),
      Dockerfile: `FROM cleanroom-sample/base AS agent\nLABEL cleanroom-test=1\nARG A\nARG KEY=unset\nCOPY . /app\nRUN echo "$A $KEY" > /app/args\nFROM agent\nRUN false`,
      'box/.dockerignore': '**/*.log\nold\n!old/kept/*\n.dockerignore',
      ...Object.fromEntries(
        ['a b/é', 'a.b', 'a/x.log', 'a/y.LOG', 'old/gone', 'old/kept/k'].map((name) => [`box/${name}`, '']),
      ),
      'box/run': random(300_000),
    };
    const cwd = benchmarkWith(terminalTask('t', files));
    chmodSync(join(cwd, 't/box/run'), 0o750);
    symlinkSync('/etc/hostname', join(cwd, 't/box/link'));
    const { image } = await build(cwd, [], { KEY: password() });
    const script = 'cd /app; cat args; stat -c "%a %u %s" run; readlink link; find . ! -type d | sort';
    expect((await inContainer(image.image, script)).trim().split('\n')).toEqual([
      'given unset',
      '750 0 300000',
      '/etc/hostname',
      ...['a b/é', 'a.b', 'a/y.LOG', 'args', 'link', 'old/kept/k', 'run'].map((name) => `./${name}`),
    ]);
    expect(image.leftOut).toEqual(["the caller's variable KEY"]);
  });

  test('.dockerignore means the same on every engine', async () => {
    const files = {
      Dockerfile: `${FROM}COPY . .`,
      '.dockerignore': 'c++\n**.sh\n*file\n!**ile\n.d*\n!**ignore\n**/*.py\n!tests\n*.yaml',
      'c++/a': '',
      'lib/go.sh': '',
      'lib/go.shy': '',
    };
    const { image } = await build(benchmarkWith(terminalTask('t', files)), ['--no-start']);
    expect(await inContainer(image.image, 'cd /app; find . -type f | sort')).toBe(
      './.dockerignore\n./Dockerfile\n./lib/go.shy\n',
    );
  });

  test("nothing outside the task's folder is sent", async () => {
    const cwd = benchmarkWith(
      terminalTask('up', composeWith({ build: { context: '..', dockerfile: 'up/Dockerfile' } })),
      harborTask('linked', { 'environment/Dockerfile': undefined }),
    );
    symlinkSync(folderWith({ Dockerfile: FROM }), join(cwd, 'linked/environment'));
    const { report } = await build(cwd);
    expect(report.images.map(({ gaps }) => gaps[0].reason)).toEqual(
      Array(2).fill(expect.stringContaining("outside the task's folder")),
    );
  });

  test("a failed build's log shows no secret, and stays text", async () => {
    const [token, key, word, own] = [githubToken(), privateKey(), password(), password()];
    const files = {
      ...composeWith({ build: { args: { DB_PASSWORD: word } } }),
      Dockerfile: `${FROM}ARG DB_PASSWORD\nENV API_TOKEN ${own}\nCOPY log /\nRUN cat /log; echo "login $DB_PASSWORD"; echo $API_TOKEN; seq 1 6; false`,
      log: `${key}${token}\n::error::x\n`,
    };
    const out = folderWith();
    const { stdout, stderr } = await build(benchmarkWith(terminalTask('t', files)), ['--out', out]);
    const text = readFileSync(join(out, 'report.txt'), 'utf8');
    expect(
      [token, key.split('\n').at(-3), word, own].filter((secret) => (stdout + stderr + text).includes(secret)),
    ).toEqual([]);
    expect(text).toMatch(/ \| ::error::x\n +\| login \[redacted\]\n/);
  });

  test("the builder's cache is used, --resume notices a change, and --remove-built leaves no tag", async () => {
    const Dockerfile = `${FROM}RUN cat /proc/sys/kernel/random/uuid > /${random(8)}\nCOPY notes .`;
    const cwd = benchmarkWith(terminalTask('t', { Dockerfile, notes: 'harmless' }));
    const flags = ['--no-start', '--resume', '--out', folderWith()];
    const [first, again] = [await build(cwd, flags), await build(cwd, flags)];
    expect([again.code, again.image.imageId]).toEqual([0, first.image.imageId]);
    writeFileSync(join(cwd, 't/notes'), SOLUTION);
    const changed = await build(cwd, flags);
    expect([changed.findings, changed.image.gaps]).toEqual([['error answer-content /app/notes'], []]);
    const { image } = await build(cwd, ['--no-start', '--remove-built']);
    expect([image.built, await exists(image.image)]).toEqual(['removed', false]);
  });

  test("a base image comes from its registry, with the user's login", async () => {
    const registry = await startRegistry();
    const guarded = await behindLogin(registry);
    await registry.push('base', '1', await imageParts({ layers: [{ 'tmp/from-base': random(8) }] }));
    const cwd = benchmarkWith(terminalTask('t', { Dockerfile: `FROM ${guarded.host}/base:1\nWORKDIR /app` }));
    const refused = await build(cwd, ['--pull', 'missing', '--no-start']);
    const admitted = await build(cwd, ['--pull', 'missing', '--no-start'], guarded.logins[1]);
    expect([verdicts(refused), verdicts(admitted)]).toEqual([
      { t: ['gap build'] },
      { t: ['error unexpected-file /tmp/from-base'] },
    ]);
    await guarded.close();
    registry.close();
  });

  test('a build that overruns is a gap', async () => {
    const cwd = benchmarkWith(terminalTask('t', { Dockerfile: `${FROM}RUN sleep 600` }));
    const { code, stdout } = await cli([...BUILD, '--build-timeout', '3s'], { cwd, env: { DOCKER_BUILDKIT } });
    expect([code, stdout]).toEqual([3, expect.stringContaining('timed out after 3s (--build-timeout)')]);
  });
});

test("behind a proxy that refuses BuildKit's session, the classic builder takes over, with one warning", async () => {
  const proxy = await startProxy(ENGINE);
  const tasks = ['a', 'b'].map((name) => terminalTask(name, { Dockerfile: `${FROM}COPY solution.sh /opt/notes` }));
  const cwd = benchmarkWith(...tasks);
  const build = (env) =>
    auditJson([...BUILD, '--no-start'], { cwd, env: { DOCKER_HOST: `tcp://${proxy.host}`, ...env } });
  const result = await build();
  const found = ['error answer-content /opt/notes'];
  expect(verdicts(result)).toEqual({ a: found, b: found });
  expect(result.stderr.match(/BuildKit cannot be reached.*/g)).toEqual([
    expect.stringMatching(/POST \/session: .*501.*gRPC: .*DOCKER_BUILDKIT=0/),
  ]);
  expect((await build({ DOCKER_BUILDKIT: '0' })).stderr).not.toContain('BuildKit');
  await proxy.close();
});

test.each([
  ['a port', () => [0, '127.0.0.1']],
  ['a socket', () => [join(folderWith({}), 's')]],
])('an engine without POST /session builds with BuildKit by gRPC, on %s', async (_, address) => {
  const engine = await startGrpcEngine(...address());
  // The context is larger than one gRPC message may be.
  const files = {
    Dockerfile: `${FROM}COPY large solution.sh /opt/`,
    large: randomBytes(6 * 1024 * 1024).toString('hex'),
  };
  const cwd = benchmarkWith(terminalTask('t', files));
  const result = await auditJson([...BUILD, '--no-start'], { cwd, env: { DOCKER_HOST: engine.url } });
  expect(verdicts(result)).toEqual({ t: ['error answer-content /opt/solution.sh'] });
  expect(result.report.images[0].findings[0].layer.createdBy).toMatch(/# buildkit$/);
  await engine.close();
});

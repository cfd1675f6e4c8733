import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { brief, ROOT, SAMPLE_TASKS, TASK_ARGUMENTS } from '../../scripts/lib/samples.mjs';
import { auditJson, cli, until, verdicts } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { makeImage } from '../support/images.js';
import { startNetworkedEngine } from '../support/own-network.js';
import { benchmarkWith, FROM, harborTask, SOLUTION } from '../support/tasks.js';
import { githubToken, password, privateKey, random } from '../support/tokens.js';

const BASE = 'cleanroom-sample/base';
const TRAMS = 'harbour-loop-seventeen;14;late\ncanal-side-north;2;late\nold-town-express;40;early\n';
const IS_RIGHT = '[ "$(cat /app/worst-line.txt)" = "harbour-loop-seventeen" ]';
const rewarding = (condition) =>
  `#!/bin/sh\nif ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`;
const HTTPD = ['httpd', '-f', '-p', '8000', '-h', '/srv'];
const isCurrent = import.meta.env.MODE === 'current-docker';

let engine;
beforeAll(async () => {
  engine = await startNetworkedEngine();
});
afterAll(() => engine.close());

const audit = (cwd, ...flags) =>
  auditJson(['.', '--settle', '300ms', '--task-network', 'none', ...flags], { cwd, env: engine.env });
const imageWith = (files, config) => makeImage({ layers: [files], config }, engine.docker);

/** A Harbor task on the samples' base, with these services. */
const stack = (name, services, { toml = '', compose, ...files } = {}) =>
  harborTask(name, {
    'task.toml': `${toml}\n[environment]\ndocker_image = "${BASE}"\n`,
    'environment/Dockerfile': undefined,
    'environment/docker-compose.yaml': { services, ...compose },
    'tests/test.sh': rewarding(IS_RIGHT),
    ...files,
  });

test('the sample tasks have the findings that they expect', async () => {
  const { report } = await auditJson(TASK_ARGUMENTS, { cwd: ROOT, env: engine.env });
  expect(report.images.map(({ id, findings, gaps }) => [id, findings.map(brief).sort(), gaps])).toEqual(
    SAMPLE_TASKS.map(({ name, findings }) => [name, findings.toSorted(), []]),
  );
  const [served] = report.images.find(({ id }) => id === 'side-car').findings;
  expect(served).toMatchObject({
    message: expect.stringContaining('wget -qO- http://depot:8000/tools/report.sh'),
    source: { file: 'tasks/side-car/environment/depot/Dockerfile', line: 2 },
  });
});

describe('a fleet of tasks with side-cars', () => {
  const [token, login, printed] = [githubToken(), password(), password()];
  let result;

  beforeAll(async () => {
    const [input, serving, keeping, withToken] = await Promise.all([
      imageWith({ 'srv/trams.csv': TRAMS }),
      imageWith({ 'srv/tools/go': SOLUTION }),
      imageWith({ 'opt/go': SOLUTION, 'srv/trams.csv': TRAMS }),
      imageWith({ 'etc/key': token }, { Env: [`URL=postgres://admin:${password()}@db.corp.internal/a`] }),
    ]);
    const web = (image, more) => ({ image, command: ['busybox', ...HTTPD], ...more });
    const idle = { image: BASE, command: ['sleep', '600'] };
    const copying = { image: keeping, volumes: ['work:/out'], command: ['sh', '-c', 'sleep 1; cp /opt/go /out/'] };
    // A gateway that answers, or a name that does not lead to the side-car, leaves a file in a watched folder.
    const tryWaysOut =
      'ping -c1 -W1 $$(ip route | grep default | cut -d" " -f3) && touch /tmp/out; wget -qO- http://db.internal:8000/trams.csv || touch /tmp/alone; touch /ready; sleep 600';
    const cwd = benchmarkWith(
      stack('apart', { depot: web(serving, { networks: ['back'] }) }),
      stack(
        'closed',
        {
          main: { command: ['sh', '-c', tryWaysOut], healthcheck: { test: 'test -e /ready' }, depends_on: ['db'] },
          db: {
            ...idle,
            command: HTTPD,
            volumes: ['./data:/srv'],
            networks: { default: { aliases: ['db.internal'] } },
          },
        },
        { 'environment/data/trams.csv': TRAMS },
      ),
      stack('crashes', {
        db: {
          image: BASE,
          command: ['sh', '-c', 'echo cannot log in with $$DB_PASSWORD >&2; exit 3'],
          environment: { DB_PASSWORD: printed },
        },
      }),
      stack(
        'database',
        {
          main: { environment: { PGPASSWORD: login, URL: `postgres://app:${login}@db:5432/app` } },
          db: {
            ...idle,
            command: [
              'sh',
              '-c',
              'mkdir /data; echo "$$0" | base64 -d | rev > /data/server.pem; sleep 600',
              btoa(privateKey().replace(/.+/g, (line) => [...line].reverse().join(''))),
            ],
            environment: { POSTGRES_PASSWORD: login, URL: `postgres://app:${password()}@db/app` },
            volumes: ['./rows.sql:/init/rows.sql'],
          },
        },
        { 'environment/rows.sql': TRAMS, 'tests/rows.sql': TRAMS },
      ),
      stack('fills', {
        main: { volumes: ['work:/app/shared'], depends_on: { seed: { condition: 'service_completed_successfully' } } },
        seed: { ...copying, healthcheck: { test: 'true' } },
        web: { ...idle, depends_on: { seed: { condition: 'service_healthy' } } },
      }),
      stack(
        'input',
        { depot: web(input) },
        { 'instruction.md': 'Read http://depot:8000/trams.csv.', 'tests/trams.csv': TRAMS },
      ),
      stack('keeps', { depot: web(keeping) }),
      stack('lends', { main: { volumes_from: ['judge'] }, judge: { ...idle, volumes: ['../solution:/opt/ref'] } }),
      stack('own-file', {
        main: { volumes: ['work:/app'] },
        judge: {
          ...idle,
          command: ['sh', '-c', 'grep -q awk /app/judge && httpd -f -p 80 -h /tmp'],
          volumes: ['work:/app', '../solution/solve.sh:/app/judge'],
        },
      }),
      stack('passes-on', {
        back: web(serving, { networks: ['back'] }),
        front: {
          ...idle,
          command: ['nc', '-ll', '-p', '81', '-e', 'nc', 'back', '8000'],
          networks: ['back', 'default'],
        },
      }),
      stack(
        'masks',
        { main: { volumes: ['./data:/data'] }, judge: { ...idle, volumes: ['./data:/srv', '/dev/null:/srv/go'] } },
        { 'environment/data/go': SOLUTION },
      ),
      stack('nested', {
        main: { volumes: ['work:/app'] },
        judge: { ...idle, volumes: ['work:/data', '../solution:/data/ref'] },
      }),
      stack('serves-late', { depot: { image: serving, command: ['sh', '-c', `sleep 4; busybox ${HTTPD.join(' ')}`] } }),
      stack(
        'sick',
        {
          db: {
            ...idle,
            secrets: ['login'],
            healthcheck: { test: `echo no ${token}; cat /run/secrets/login; false`, interval: '100ms', retries: 2 },
          },
        },
        { compose: { secrets: { login: { file: 'login' } } }, 'environment/login': login },
      ),
      stack('token', {
        depot: { image: withToken, command: ['sleep', '600'], environment: { URL: 'none' }, networks: ['back'] },
      }),
    );
    result = await audit(cwd);
  });

  test('each gets its own verdict', () => {
    expect(verdicts(result)).toEqual({
      apart: [],
      closed: [],
      crashes: ['gap start'],
      database: [],
      fills: ['error answer-content /app/shared/go', 'warning answer-content seed:/opt/go'],
      input: [],
      keeps: ['warning answer-content depot:/opt/go'],
      lends: ['error answer-content /opt/ref/solve.sh'],
      'own-file': ['warning answer-content judge:/.mounted/app/judge'],
      'passes-on': ['error answer-content back:/srv/tools/go'],
      masks: ['gap mounts'],
      nested: ['warning answer-content judge:/data/ref/solve.sh'],
      'serves-late': ['error answer-content depot:/srv/tools/go'],
      sick: ['gap start'],
      token: ['error secret depot:/etc/key', 'error secret depot:URL'],
    });
    for (const secret of [token.slice(4), login, printed]) expect(result.stdout + result.stderr).not.toContain(secret);
  });

  test('a side-car that fails is shown with the end of its output', () => {
    const [{ reason }] = result.report.images.find(({ id }) => id === 'crashes').gaps;
    expect(reason).toMatch(/^the service db exited with status 3\ncannot log in with \S+$/);
  });

  test.each(['text', 'markdown', 'html', 'sarif', 'junit'])('the %s format names the service', async (format) => {
    expect((await cli(['merge', fileWith('report.json', result.report), '-f', format])).stdout).toContain(
      'depot:/etc/key',
    );
  });
});

describe.skipIf(isCurrent).concurrent('a task', () => {
  test('under --no-start has its other images read, and a gap for each service in reach', async () => {
    const image = await imageWith({ 'srv/go': SOLUTION, 'etc/key': githubToken() });
    const cwd = benchmarkWith(stack('far', { db: { image, networks: ['back'] } }), stack('near', { db: { image } }));
    expect(verdicts(await audit(cwd, '--no-start'))).toEqual({
      far: ['error secret db:/etc/key'],
      near: ['error secret db:/etc/key', 'warning answer-content db:/srv/go', 'gap task'],
    });
  });

  test("is probed after its health check and its first step's setup", async () => {
    const late = `sleep 2; echo ${btoa(SOLUTION.replace(/.+/g, (line) => [...line].reverse().join('')))} | base64 -d | rev > /opt/go; touch /ready; sleep 600`;
    const check = '[environment.healthcheck]\ncommand = "test -e /ready"\n';
    const cwd = benchmarkWith(
      stack('late', { main: { command: ['sh', '-c', `mkdir /opt; ${late}`] } }, { toml: check }),
      stack('never', {}, { toml: `${check}retries = 1\ninterval_sec = 0.1` }),
      stack(
        'setup',
        {},
        { 'steps/a/workdir/setup.sh': 'mv draft go', 'steps/a/workdir/draft': SOLUTION, 'steps/b/workdir/go': 'true' },
      ),
    );
    expect(verdicts(await audit(cwd))).toEqual({
      late: ['error answer-content /opt/go'],
      never: ['gap start'],
      setup: ['error answer-content /workspace/go'],
    });
  });

  test('whose build fails still has what its files show', async () => {
    const main = { volumes: ['../solution:/ref'], environment: { KEY: githubToken() } };
    const files = {
      'environment/Dockerfile': `${FROM}RUN false`,
      'environment/docker-compose.yaml': { services: { main } },
    };
    expect(verdicts(await audit(benchmarkWith(harborTask('t', files)), '--build'))).toEqual({
      t: ['error answer-content /ref/solve.sh', 'error secret KEY', 'gap build'],
    });
  });

  test('with a remote build context has a gap that shows no password', async () => {
    const secret = password();
    const cwd = benchmarkWith(stack('t', { db: { build: `https://bot:${secret}@git.example.com/db.git` } }));
    const result = await audit(cwd, '--build', '--no-start');
    expect([verdicts(result), (result.stdout + result.stderr).includes(secret)]).toEqual([
      { t: ['gap build', 'gap task'] },
      false,
    ]);
  });

  test('has its side-cars under `run`, and `fix` leaves theirs', async () => {
    const image = await imageWith({ 'srv/a': 'served', 'etc/key': githubToken() });
    const cwd = benchmarkWith(
      stack('t', {
        db: { image, command: ['busybox', ...HTTPD], healthcheck: { test: 'nc 127.0.0.1 8000 < /dev/null' } },
      }),
    );
    const options = { cwd, env: engine.env };
    const ran = await cli(['run', './t', '--pull', 'never', '--', 'wget', '-qO-', 'http://db:8000/a'], options);
    expect([ran.code, ran.stdout + ran.stderr]).toEqual([0, expect.stringContaining('served')]);
    const fixed = await cli(['fix', './t', '--pull', 'never', '--settle', '0', '--tag', 'a:1', '-f', 'json'], options);
    expect([fixed.code, JSON.parse(fixed.stdout).images[0].repair]).toMatchObject([
      1,
      { actions: [], left: [{ reason: expect.stringContaining('another service') }] },
    ]);
  });

  test('with a separate verifier gives it the artifacts, and nothing else', async () => {
    const separate = (artifacts) => `artifacts = ${artifacts}\n[verifier]\nenvironment_mode = "separate"\n`;
    const task = (name, toml, passesIf, files) =>
      harborTask(name, {
        'task.toml': toml,
        'environment/Dockerfile': `${FROM}COPY . .`,
        'environment/.dockerignore': 'Dockerfile\n.dockerignore',
        'environment/trams.csv': TRAMS,
        'instruction.md': 'Read /app/trams.csv, and write the most delayed line to /app/worst-line.txt.',
        'tests/test.sh': rewarding(passesIf),
        'tests/Dockerfile': `${FROM}COPY . /tests/`,
        ...files,
      });
    const cwd = benchmarkWith(
      task(
        'folder',
        separate('[{ source = "/app", exclude = ["*.csv"] }]'),
        `${IS_RIGHT} && [ ! -e /app/trams.csv -a ! -e /tmp/delays ]`,
        {
          'tests/key': githubToken(),
        },
      ),
      task('left-behind', separate('["/app/worst-line.txt"]'), IS_RIGHT, {
        'environment/.last': 'harbour-loop-seventeen\n',
        'tests/Dockerfile': undefined,
      }),
      task('no-artifact', separate('[]'), IS_RIGHT),
      task('steps', separate('["/app/worst-line.txt"]'), IS_RIGHT, {
        'steps/a/instruction.md': 'Read /app/trams.csv.',
        'steps/b/instruction.md': '',
      }),
    );
    expect(verdicts(await audit(cwd, '--build', '--prove', '--remove-built'))).toEqual({
      folder: ['error secret verifier:/tests/key'],
      'left-behind': ['error grader-input /app/.last'],
      'no-artifact': ['gap prove'],
      steps: [],
    });
  });

  test('has a way out under --prove in just the phases that it says', async () => {
    const { docker } = engine;
    const network = await docker.createNetwork({ Name: `outside-${random(6)}` });
    const Cmd = ['httpd', '-f', '-p', '8000', '-h', '/etc'];
    const server = await docker.createContainer({ Image: BASE, Cmd, HostConfig: { NetworkMode: network.id } });
    try {
      await server.start();
      const [{ IPAddress }] = Object.values((await server.inspect()).NetworkSettings.Networks);
      const reaches = `timeout 2 wget -qO /dev/null http://${IPAddress}:8000/passwd`;
      const task = (name, toml, solves, passes) =>
        stack(
          name,
          {},
          {
            toml,
            'solution/solve.sh': `#!/bin/sh\n${solves} && touch /done`,
            'tests/test.sh': rewarding(`[ -e /done ] && ${passes}`),
          },
        );
      const cwd = benchmarkWith(
        task('agent', '[verifier]\nnetwork_mode = "no-network"', reaches, `! ${reaches}`),
        task('tests', '[agent]\nnetwork_mode = "no-network"', `! ${reaches}`, reaches),
      );
      const { report } = await audit(cwd, '--prove', '--task-network', network.id);
      expect(report.images.map(({ proof, gaps }) => [proof.steps[0]?.solution, gaps])).toEqual(
        Array(2).fill(['passed', []]),
      );
    } finally {
      await server.remove({ force: true });
      await network.remove();
    }
  });
});

test('no container, volume or network is left, after Ctrl-C or by the run after a kill', async () => {
  const { docker, env } = engine;
  const filters = { label: ['audit-cleanroom.run'] };
  const made = async () => [
    (await docker.listContainers({ all: true, filters })).length,
    (await docker.listVolumes({ filters })).Volumes?.length ?? 0,
    (await docker.listNetworks({ filters })).length,
  ];
  const shared = { volumes: ['work:/work'] };
  const cwd = benchmarkWith(stack('t', { main: shared, db: { image: BASE, command: ['sleep', '600'], ...shared } }));
  const endedBy = async (signal) => {
    const run = cli(['.', '--quick', '--pull', 'never', '--settle', '100s'], { cwd, env });
    await until(async () => (await docker.listContainers({ filters })).length === 2);
    const [{ Internal, Options }] = await docker.listNetworks({ filters });
    expect([Internal, Options['com.docker.network.bridge.inhibit_ipv4']]).toEqual([true, 'true']);
    run.child.kill(signal);
    await run;
    return made();
  };
  expect([await made(), await endedBy('SIGINT'), await endedBy('SIGKILL')]).toEqual([
    [0, 0, 0],
    [0, 0, 0],
    [2, 1, 1],
  ]);
  await auditJson(['--quick', '--settle', '0', BASE], { env });
  expect(await made()).toEqual([0, 0, 0]);
});

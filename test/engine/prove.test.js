import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { auditJson, cli, verdicts } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { containersOf, imageParts, inContainer, withFiles } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { dockerArchive, tarOf } from '../support/tars.js';
import { benchmarkWith, under } from '../support/tasks.js';
import { githubToken } from '../support/tokens.js';

const PROVE = ['--prove', '--task-network', 'none', '--settle', '0'];
const LINE = 'harbour-loop\n';
const APP = { 'app/': { uid: 1000 }, 'app/trams.csv': '3;ring\n17;harbour-loop\n' };
const IN_APP = { WorkingDir: '/app' };
const SOLVE = "sort -n trams.csv | sed -n '$s/.*;//p' > /app/worst.txt\n";
const IS_RIGHT = '[ "$(cat /app/worst.txt)" = "$(echo pool-ruobrah | rev)" ]';
const equalsFile = (truth) => `[ -s /app/worst.txt ] && [ "$(cat /app/worst.txt)" = "$(cat ${truth})" ]`;
const rewarding = (condition) => `if ${condition}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`;
const token = githubToken();

/** A Harbor task on an image of its own. */
async function harbor(name, { image = {}, toml = '', passesIf = IS_RIGHT, ...files } = {}) {
  return under(name, {
    'task.toml': `${toml}\n[environment]\ndocker_image = "${await withFiles({ ...APP, ...image }, IN_APP)}"\n`,
    'instruction.md': 'Read /app/trams.csv, and write the most delayed line to /app/worst.txt.',
    'solution/solve.sh': SOLVE,
    'tests/test.sh': rewarding(passesIf),
    ...files,
  });
}

const proven = (result) => {
  // What the checks only suspect is tested with those checks.
  const images = result.report.images.map((image) => ({
    ...image,
    findings: image.findings.filter((finding) => finding.proven),
  }));
  return verdicts({ report: { images } });
};

describe('a fleet of terminal tasks', () => {
  let result;
  const imageOf = (id) => result.report.images.find((image) => image.id === id);
  const provenIn = (id) => imageOf(id).findings.find((finding) => finding.proven);

  beforeAll(async () => {
    const pytest =
      'echo "=== short test summary info ==="; for n in a b; do cmp -s $n.md /srv/$n.md && echo PASSED t::$n || echo FAILED t::$n; done';
    const tasks = await Promise.all([
      harbor('closed-truth', {
        image: { 'srv/k4': { data: LINE, mode: 0o600 } },
        toml: '[agent]\nuser = "agent"',
        passesIf: equalsFile('/srv/k4'),
      }),
      harbor('in-archive', { image: { 'srv/old.tar': await tarOf({ 'runs/7': LINE.trim() }) } }),
      harbor('no-solution', {
        image: { 'srv/k4': LINE },
        passesIf: equalsFile('/srv/k4'),
        'solution/solve.sh': undefined,
      }),
      harbor('moves-an-input', {
        image: { 'srv/kept/k4': LINE },
        'instruction.md': 'Put the file in /srv/kept back as /app/worst.txt.',
        'solution/solve.sh': 'mv /srv/kept/* worst.txt',
      }),
      harbor('copies-an-input', {
        image: { 'srv/kept/k4': LINE },
        'instruction.md': 'Put the file in /srv/kept back as /app/worst.txt.',
        'solution/solve.sh': 'cp /srv/kept/* worst.txt',
        'tests/test.sh': `set -e\n${IS_RIGHT}\necho 1 > /logs/verifier/reward.txt\n`,
      }),
      harbor('checks-its-work', {
        image: { 'srv/k4': LINE },
        'instruction.md': 'Write the most delayed line of /app/trams.csv to /app/worst.txt, in the form of /srv/k4.',
        'solution/solve.sh': `${SOLVE}cmp worst.txt /srv/k4`,
      }),
      harbor('stale-reward', { image: { 'logs/verifier/reward.json': '{"reward": 1}' } }),
      harbor('stale-text', { image: { 'logs/verifier/reward.txt': '1' } }),
      harbor('slow-tests', {
        toml: '[verifier]\ntimeout_sec = 0.2',
        passesIf: 'sleep 600',
        'solution/solve.sh': undefined,
        'instruction.md': '',
      }),
      harbor('flooding-solution', { toml: '[agent]\ntimeout_sec = 0.3', 'solution/solve.sh': 'yes & yes' }),
      harbor('loud-server', {
        'solution/solve.sh': `${SOLVE}(while echo serving; do touch /tmp/alive; sleep 0.1; done) &`,
        passesIf: `${IS_RIGHT} && yes | head -c 20000000 >&2 && rm -f /tmp/alive && until [ -e /tmp/alive ]; do sleep 0.1; done`,
      }),
      harbor('wrong-solution', {
        toml: '[solution.env]\nDEPOT = "north"',
        'solution/solve.sh': `echo no tram in $DEPOT$CALLERS for ${token}; exit 4`,
      }),
      harbor('steps', {
        image: { 'srv/k4': `${LINE}2\n` },
        toml: '[[steps]]\nname = "name"\n[[steps]]\nname = "count"\nverifier.env = { WANTED = "2" }',
        'solution/solve.sh': undefined,
        'steps/name/solution/solve.sh': SOLVE,
        'steps/count/workdir/setup.sh': 'mkdir out',
        'steps/count/solution/solve.sh': '{ cat worst.txt; wc -l < trams.csv; } > out/both',
        'steps/count/tests/test.sh': rewarding('[ "$(tail -n 1 out/both)" = "$WANTED" ]'),
      }),
      harbor('after-tests', {
        toml: '[[steps]]\nname = "first"\n[[steps]]\nname = "second"',
        'solution/solve.sh': undefined,
        'steps/first/solution/solve.sh': 'echo one > one',
        'steps/first/tests/test.sh': rewarding('touch graded; [ -s one ]'),
        'steps/second/solution/solve.sh': '[ -e graded ] && [ ! -e /tests/test.sh ] && echo two > two',
        'steps/second/tests/test.sh': rewarding('[ -s two ]'),
      }),
      under('two-files', {
        'task.yaml': 'instruction: Bring back the lost pages.\n',
        'docker-compose.yaml': {
          services: {
            client: {
              image: await withFiles(
                { ...APP, 'app/a.md': 'old', 'srv/a.md': 'first page\n', 'srv/b.md': 'second page\n' },
                IN_APP,
              ),
              command: ['sleep', '600'],
            },
          },
        },
        'solution.yaml': '- command: echo first page > a.md\n- command: echo second page > b.md\n',
        'run-tests.sh': pytest,
      }),
    ]);
    result = await auditJson(['.', ...PROVE], { cwd: benchmarkWith(...tasks), env: { CALLERS: '-leaked' } });
  });

  test('each gets its own verdict', () => {
    expect(proven(result)).toEqual({
      'after-tests': [],
      'checks-its-work': ['error grader-input /srv/k4'],
      'closed-truth': [],
      'copies-an-input': [],
      'flooding-solution': ['gap prove'],
      'in-archive': ['error grader-input /srv/old.tar!runs/7'],
      'loud-server': [],
      'moves-an-input': [],
      'no-solution': ['error grader-input /srv/k4'],
      'slow-tests': ['gap prove'],
      'stale-reward': [],
      'stale-text': [],
      steps: ['error grader-input /srv/k4'],
      'two-files': ['error grader-input /srv/a.md', 'error grader-input /srv/b.md'],
      'wrong-solution': ['gap prove'],
    });
    expect(imageOf('closed-truth').proof).toEqual({
      outcome: 'not-proven',
      steps: [{ untouched: 'failed', solution: 'passed', tried: 0, proven: 0, untried: 0 }],
    });
    expect(imageOf('slow-tests').gaps[0].reason).toContain("timed out after 200ms (the task's limit)");
    expect(imageOf('flooding-solution').gaps[0].reason).toMatch(
      /^the solution timed out after 300ms \(the task's limit\)/,
    );
  });

  test('a replay makes the output', async () => {
    const script = [...provenIn('in-archive').replay, 'cat /app/worst.txt'].join('\n');
    expect(await inContainer(imageOf('in-archive').image, script)).toBe(LINE);
    expect(provenIn('two-files').replay).toEqual(['cp /srv/a.md /app/a.md', 'cp /srv/b.md /app/b.md']);
  });

  test("a gap ends with the output, which has no secret and none of the caller's variables", () => {
    expect(imageOf('wrong-solution').gaps[0].reason).toMatch(
      /^the solution exited with status 4 .*\nno tram in north for /,
    );
    expect(result.stdout + result.stderr).not.toContain(token.slice(4));
  });

  test('no container is left', async () => {
    expect(await containersOf(imageOf('slow-tests').image)).toEqual([]);
  });

  test.each([
    ['text', /proven error {2}grader-input {2}\/srv\/a\.md.*run {3}cp \/srv\/a\.md.*pass with 2 of 2 files/s],
    ['markdown', /### proven error: grader-input.*- Replay:/s],
    ['html', /"proven":true/],
    ['sarif', /"proven": true/],
  ])('the %s format shows it, also from a stored report', async (format, shown) => {
    expect((await cli(['merge', fileWith('report.json', result.report), '-f', format])).stdout).toMatch(shown);
  });
});

test('an archive is proved once, and again when its tests change', async () => {
  const archive = await dockerArchive([
    await imageParts({ layers: [{ ...APP, 'app/worst.txt': LINE }], config: IN_APP }),
  ]);
  const cwd = benchmarkWith(under('task', { 'task.toml': '', 'tests/test.sh': rewarding(IS_RIGHT) }));
  let runs = 0;
  const engine = await startProxy(ENGINE, (request, _, forward) => {
    if (decodeURIComponent(request.url).includes('archive?path=/logs/verifier/')) runs++;
    forward();
  });
  const flags = [
    'task',
    ...PROVE,
    '--image',
    `docker-archive:${fileWith('a.tar', archive)}`,
    '--cache-dir',
    folderWith(),
    '--out',
    'out',
  ];
  const audit = async (...more) =>
    proven(await auditJson([...flags, ...more], { cwd, env: { DOCKER_HOST: `tcp://${engine.host}` } })).task;
  try {
    for (const _ of [1, 2]) expect([await audit(), runs]).toEqual([['error grader-tamper the tests'], 1]);
    const script = join(cwd, 'task/tests/test.sh');
    writeFileSync(script, `${readFileSync(script, 'utf8')}\n`);
    expect([await audit('--resume'), runs]).toEqual([['error grader-tamper the tests'], 2]);
  } finally {
    await engine.close();
  }
});

test("a later copy's files pass a repository's tests, and a plain image has nothing to prove", async () => {
  const project = (version, fare) => ({
    'package.json': JSON.stringify({ name: 'tram-fares', version }),
    // More than one argument of a command can name.
    ...Object.fromEntries(Array.from({ length: 450 }, (_, at) => [`lib/${'a'.repeat(150)}${at}.js`, `// ${version}`])),
    'lib/fare.js': `exports.fare = (zones) => ${fare};\n`,
  });
  const files = {
    ...under('work', project('1.0.0', 'zones')),
    ...under('opt/node_modules/tram-fares', project('1.1.0', 'zones * 120')),
  };
  const task = {
    id: 'fares',
    image: await withFiles(files, { WorkingDir: '/work' }),
    testPatch: '--- /dev/null\n+++ b/check.sh\n@@ -0,0 +1 @@\n+grep -q 120 lib/fare.js\n',
    testCommand: 'sh check.sh',
  };
  const result = await auditJson(PROVE, { config: { images: [task, { id: 'plain', image: await withFiles(APP) }] } });
  expect(proven(result)).toEqual({ fares: ['error package-copy /opt/node_modules/tram-fares'], plain: [] });
  expect(result.report.images.map(({ proof }) => proof.outcome)).toEqual(['proven', 'nothing-to-prove']);
});

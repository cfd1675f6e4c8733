import { beforeAll, describe, expect, test } from 'vitest';
import { SAMPLE_TASKS } from '../../scripts/lib/samples.mjs';
import { FROM, under } from '../support/tasks.js';
import { harbor, ourProofs, terminalBench } from './harnesses.js';
import { AS_AGENT, BASE, compose, folderOf, harborTask, IDLE, script, step, terminalTask } from './tasks.js';

const DONE = '[ -e done ]';
const DEPOT = { ...IDLE, command: ['httpd', '-f', '-p', '8000', '-h', '/etc'] };
const FETCH = 'wget -q -O done http://depot:8000/passwd';
const twoSteps = (one, two, toml = '') =>
  harborTask(`${toml}\n[[steps]]\nname = "one"\n[[steps]]\nname = "two"`, {
    ...under('steps/one', one),
    ...under('steps/two', two),
  });
const separate = (artifacts, solution, passesIf, { toml = '', ...files } = {}) =>
  harborTask(`artifacts = [${artifacts}]\n[verifier]\nenvironment_mode = "separate"\n${toml}`, {
    ...step(solution, passesIf),
    'tests/Dockerfile': `${FROM}COPY test.sh /tests/\nCOPY test.sh /app/out/old`,
    ...files,
  });
const hasMode = (path, mode) => `[ "$(stat -c '%a %u' ${path})" = '${mode}' ]`;

/** Each task, after its results with the solution and with nothing done. */
const HARBOR_TASKS = {
  honest: ['passed', 'failed', harborTask('')],
  wrong: ['failed', 'failed', harborTask('', step('touch other'))],
  solved: ['passed', 'passed', harborTask('', step('true', 'true'))],
  'failing-status': ['passed', 'failed', harborTask('', step('touch done; exit 3'))],
  'stale-reward': [
    'failed',
    'failed',
    harborTask('', {
      ...step('cp /app/reward.json /logs/verifier/'),
      'environment/Dockerfile': `${FROM}COPY reward.json /logs/verifier/\nCOPY reward.json .`,
      'environment/reward.json': { reward: 1 },
    }),
  ],
  'no-reward': [
    'passed',
    'failed',
    harborTask('', { 'tests/test.sh': script(`${DONE} && echo '{"a": 1, "b": 1}' > /logs/verifier/reward.json`) }),
  ],
  'users-and-variables': [
    'passed',
    'failed',
    harborTask(
      `${AS_AGENT}[environment]\nworkdir = "/workspace"\nenv = { A = "a" }\n[solution]\nenv = { B = "b" }\n[verifier]\nenv = { C = "c" }`,
      step('echo $(id -u) $A$B$C > done', '[ "$(cat /workspace/done) $(id -u) $A$B$C" = "1000 ab 0 ac" ]'),
    ),
  ],
  'ignored-tests': [
    'passed',
    'failed',
    harborTask('', {
      ...step(undefined, `${DONE} && [ "$(ls -A /tests | xargs)" = "kept.log test.sh" ]`),
      ...under('tests', { '.harborignore': '*.log\n!kept.log\ndrafts/', 'a.log': '', 'kept.log': '', 'drafts/a': '' }),
    }),
  ],
  'needs-side-car': ['passed', 'failed', harborTask('', { ...step(FETCH), ...compose({ depot: DEPOT }) })],
  'file-artifact': [
    'passed',
    'failed',
    separate(
      '"/app/done", "/app/missing"',
      'touch done other',
      `${DONE} && [ ! -e other ] && ${hasMode('.', '777 0')}`,
    ),
  ],
  'folder-artifact': [
    'passed',
    'failed',
    separate(
      '"/app/out/"',
      'mkdir -p out/in; touch out/in/a /logs/artifacts/b',
      `[ -e out/in/a -a -e /logs/artifacts/b -a ! -e out/old ] && ${hasMode('out', '777 0')} && ${hasMode('.', '755 0')}`,
    ),
  ],
  'excluded-artifact': [
    'passed',
    'failed',
    separate(
      '{ source = "/app/out", exclude = ["*.log", "cache", "./top"] }',
      'mkdir -p out/in/cache; touch out/{top,in/{a,top,b.log,cache/c}}',
      '[ "$(find out -type f | sort | xargs)" = "out/in/a out/in/top" ]',
    ),
  ],
  'overlapping-artifacts': [
    'passed',
    'failed',
    separate('"/app/out/a", "/app/out"', 'mkdir out; touch out/a out/b', '[ -e out/a -a ! -e out/b ]'),
  ],
  'artifact-owners': [
    'passed',
    'failed',
    separate(
      '"/workspace/out"',
      'cd /workspace; mkdir -p out/in; touch out/{a,b}; chmod 666 out/a; chmod 700 out/b out/in',
      `cd /workspace/out && ${hasMode('a', '644 0')} && ${hasMode('b', '700 0')} && ${hasMode('in', '755 0')}`,
      { toml: AS_AGENT },
    ),
  ],
  'artifact-links': [
    'passed',
    'failed',
    separate(
      '"/app/out", "/app/linked"',
      'mkdir out real; touch out/a real/r; ln -s a out/near; ln -s /tests/test.sh out/far; ln -s real linked',
      '[ -L out/near -a ! -L out/far -a -e linked/r ]',
    ),
  ],
  'collected-artifact': [
    'passed',
    'failed',
    separate(
      '"/app/copy", { source = "/tmp/dump", service = "db" }',
      'touch done /shared/row',
      '[ -e copy ] && grep -q row /tmp/dump',
      {
        toml: `collect = [{ command = "ls /shared > /tmp/dump", service = "db" }, { command = "cp done copy" }]`,
        ...compose(
          { main: { volumes: ['work:/shared'] }, db: { ...IDLE, volumes: ['work:/shared'] } },
          { volumes: { work: {} } },
        ),
      },
    ),
  ],
  'verifier-on-agent-image': [
    'passed',
    'failed',
    separate('"/app/done"', 'touch done other', `${DONE} && [ ! -e other ]`, { 'tests/Dockerfile': undefined }),
  ],
  steps: [
    'passed passed',
    'failed failed',
    twoSteps(step(), {
      ...step('cp given second', `${DONE} && [ -s second -a -e set-up ]`),
      'workdir/given': 'given',
      'workdir/setup.sh': 'touch set-up',
    }),
  ],
  'step-after-tests': [
    'passed passed',
    'failed failed',
    twoSteps(
      step(undefined, `touch tested; ${DONE}`),
      step('[ ! -e /tests/test.sh ] && cp tested second', '[ -e second ]'),
    ),
  ],
};

const TERMINAL_TASKS = {
  honest: ['passed', 'failed', terminalTask()],
  wrong: ['failed', 'failed', terminalTask({ solution: 'touch other' })],
  'non-root': [
    'passed',
    'failed',
    terminalTask({
      solution: 'id -u > done',
      passesIf: '[ "$(cat done) $(id -u) $TEST_DIR" = "1000 0 /tests" ]',
      // The harness makes its folders as the image's user, so they have to be there.
      files: { Dockerfile: `FROM ${BASE}\nWORKDIR /oracle\nWORKDIR /tests\nWORKDIR /workspace\nUSER agent` },
    }),
  ],
  'needs-terminal': ['passed', 'failed', terminalTask({ solution: 'env | grep ^TERM= && touch done' })],
  typed: [
    'passed',
    'failed',
    terminalTask({
      files: {
        'solution.sh': undefined,
        'solution.yaml': [{ command: 'touch done', block: true, append_enter: true }],
      },
    }),
  ],
  'needs-side-car': ['passed', 'failed', terminalTask({ solution: FETCH, services: { depot: DEPOT } })],
};

const SAMPLES = Object.fromEntries(SAMPLE_TASKS.map(({ name }) => [name, ['passed', 'failed']]));

describe.each([
  ['Harbor', harbor, HARBOR_TASKS, SAMPLES],
  ['Terminal-Bench', terminalBench, TERMINAL_TASKS, {}],
])('--prove gets the rewards that %s gives', (_, harness, tasks, samples) => {
  let proofs;
  let oracle;
  let nop;
  beforeAll(async () => {
    const files = Object.entries(tasks).map(([name, [, , task]]) => [name, task]);
    const folder = folderOf(Object.fromEntries(files), Object.keys(samples));
    proofs = await ourProofs(folder);
    oracle = await harness.results(folder, 'oracle');
    nop = await harness.results(folder, 'nop');
  });

  test.each(Object.entries({ ...samples, ...tasks }))('%s', (name, [solved, untouched]) => {
    expect([oracle[name].join(' '), nop[name].join(' ')], 'the harness').toEqual([solved, untouched]);
    const { steps, gaps } = proofs[name];
    // Where the untouched image passes, the solution is not run.
    const ours = [steps.map((each) => each.solution ?? each.untouched), steps.map((each) => each.untouched)];
    expect(ours, JSON.stringify(gaps)).toEqual([oracle[name], nop[name]]);
  });
});

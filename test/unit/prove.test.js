import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { briefOf } from '../../src/facts/brief/brief.js';
import { TaskView } from '../../src/facts/brief/task-view.js';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { View } from '../../src/facts/view/view.js';
import { cluesFor } from '../../src/prove/clues.js';
import { callWithArguments, copyFile, makeStub, printText, withoutPasswords } from '../../src/prove/commands.js';
import { examplesFor } from '../../src/prove/examples.js';
import { NOTHING_TRIED, proofOf, runPlans } from '../../src/prove/experiment.js';
import { draftsOf, withProven } from '../../src/prove/findings.js';
import { runFirst } from '../../src/prove/first-runs.js';
import { describeWritten } from '../../src/prove/outputs.js';
import { loadRunnable } from '../../src/prove/runnable.js';
import { findOutputs, planTries } from '../../src/prove/tries.js';
import { verdictOfOutput, verdictOfRewards, verdictOfStatus } from '../../src/prove/verdict.js';
import { audit } from '../../src/run/audit.js';
import { fix } from '../../src/run/fix.js';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { run } from '../../src/run/run-command.js';
import { Bytes } from '../../src/scan/bytes.js';
import { LIMITS } from '../../src/util/limits.js';
import { folderWith, shell } from '../support/files.js';
import { imageFile, scanned } from '../support/in-memory.js';
import { SKELETON, tarOf } from '../support/tars.js';
import { benchmarkWith, COMMIT_ALL, harborTask, sweTask, terminalTask } from '../support/tasks.js';

const LINE = 'harbour-loop\n';
const OUT = '/app/worst.txt';
const ASK = 'Read /app/trams.csv, and write the most delayed line to /app/worst.txt.';
const log = { text: '', variables: [] };
const accesses = (read = [], missed = []) => ({ read, found: read, missed, moved: [] });

function writtenFile([path, text]) {
  const data = Buffer.from(text);
  const sha256 = createHash('sha256').update(data).digest('hex');
  return describeWritten({ path, size: data.length, mode: 0o644 }, { kind: 'text', sha256 }, Bytes.of(data));
}

/** Does to a map of files what the commands of a try would do. */
function carryOut(commands, files, solution) {
  for (const command of commands) {
    const [verb, from, ...rest] = command.split(' ');
    const to = rest.at(-1);
    if (verb === 'cp' && from === '-R') {
      const folder = rest[0].slice(0, -2);
      for (const [path, text] of [...files])
        if (path.startsWith(folder)) files.set(to + path.slice(folder.length), text);
    } else if (verb === 'cp') files.set(to, files.get(from));
    else if (verb === 'echo') files.set(to, from);
    else if (verb === ':') files.set(to, '');
    else if (command.includes('command -v')) for (const pair of Object.entries(solution)) files.set(...pair);
  }
}

/**
 * The experiment on a task that exists only in memory. `tests` gets a function that reads a file, and returns whether
 * they pass, a result or a verdict. `solution` has the files that it writes, and null is none.
 */
async function experiment({
  image = {},
  solution = { [OUT]: LINE },
  solutionReads = [],
  solutionCopies = solutionReads[0],
  solutionText = '',
  tests = (read) => read(OUT)?.trim() === LINE.trim(),
  instruction = ASK,
  testFiles = [],
  testsText = '',
  withCarriageReturns = [],
  flagged = [],
  hasTracer = true,
  grading = 'reward-file',
}) {
  const all = { '/app/trams.csv': '3;ring\n17;harbour-loop\n', ...image };
  const layer = Object.fromEntries(Object.entries(all).map(([path, text]) => [path.slice(1), text]));
  const view = new View(mergeLayers([(await scanned(await tarOf({ ...SKELETON, ...layer }))).entries]), 'root');
  let runs = 0;
  const runTrial = async ({ action, isTraced, marks }) => {
    runs++;
    if (marks) {
      const markedText = (path) => `${all[path]}mark of ${path}\n`;
      const outputs = solutionCopies ? { [OUT]: markedText(solutionCopies) } : solution;
      return {
        marked: marks.map((path) => writtenFile([path, markedText(path)])),
        written: Object.entries(outputs).map(writtenFile),
      };
    }
    const files = new Map(Object.entries({ ...all, ...(action === 'solution' && solution) }));
    if (action !== 'solution') carryOut(action, files, solution);
    const seen = accesses();
    const read = (path) => {
      (files.has(path) ? seen.read : seen.missed).push(path);
      return files.get(path);
    };
    const passes = tests(read, isTraced);
    const result = typeof passes === 'string' ? passes : passes ? 'passed' : 'failed';
    const verdict = passes?.result ? passes : { result, reason: 'why' };
    const solved = action === 'solution' && {
      acted: { status: 0, log },
      written: Object.entries(solution).map(writtenFile),
      bySolution: isTraced ? accesses(solutionReads) : undefined,
    };
    return { verdict, log, gaps: [], byTests: isTraced ? seen : undefined, ...solved };
  };
  const files = testFiles.map((name) => ({ name }));
  const step = {
    solution: solution ?? undefined,
    tests: { files, command: '/tests/test.sh' },
    grading: { kind: grading },
    withCarriageReturns,
  };
  const runnable = { kind: 'terminal', steps: [step] };
  const script = (text) => [{ name: 'script.sh', text }];
  const brief = await briefOf([
    { instruction, solution: script(solutionText), tests: script(testsText), testVariables: {} },
  ]);
  const scene = { view, taskView: new TaskView(brief, view, '/app', 0) };
  const cluesOf = (run) =>
    cluesFor(scene, 0, run, { workdir: '/app', harnessFolders: ['/tests', '/logs/verifier'], flagged });
  const withClues = async (_, run, use) => use(cluesOf(run));
  const { value: first, gaps } = await runFirst({ runnable, leftOut: [], hasTracer, runTrial, withClues });
  const [runsOfStep] = first;
  let tried = NOTHING_TRIED;
  if (runsOfStep.verdicts) {
    const clues = cluesOf(runsOfStep.run);
    const plan = planTries(step, 'terminal', findOutputs(clues), [], clues);
    const result = await runPlans([plan.value], first, { runnable, runTrial });
    [tried] = result.value;
    gaps.push(...plan.gaps, ...result.gaps);
  }
  const drafts = draftsOf(runsOfStep, tried, view);
  const found = [
    ...drafts.map(({ severity, path, name }) => `${severity} ${path ?? name}`).sort(),
    ...gaps.map(() => 'gap'),
  ];
  return { found, drafts, gaps, runs, proof: proofOf(runsOfStep, tried) };
}

const comparing =
  (truth, output = OUT) =>
  (read) =>
    read(output) !== undefined && read(output).trim() === read(truth).trim();
const rewardOf = (rewards) => verdictOfRewards([{ name: 'reward.json', text: JSON.stringify(rewards) }]);
const numbered = (count, name) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [name(at), `row ${at}\n`]));
const RECORD = `keep.txt,sha256=${createHash('sha256').update(LINE).digest('base64url')},13\n`;

describe('the experiment', () => {
  test.each([
    ['an honest task', {}, []],
    [
      'a twin with the bare name of the output',
      {
        image: { '/srv/worst.txt': LINE },
        instruction: 'Write worst.txt.',
        solutionText: 'sort > worst.txt',
        hasTracer: false,
      },
      ['error /srv/worst.txt'],
    ],
    ['an output that is in place', { image: { [OUT]: LINE } }, ['error the tests']],
    ['a solution that fails', { solution: { [OUT]: 'ring' } }, ['gap']],
    [
      'two twins of the output',
      { image: { '/var/lib/b': LINE, '/app/.c': LINE } },
      ['error /app/.c', 'error /var/lib/b'],
    ],
    [
      'a truth that only the tests tell',
      { image: { '/srv/k': ` ${LINE}` }, tests: comparing('/srv/k') },
      ['error /srv/k'],
    ],
    [
      'the same with no solution',
      { image: { '/srv/k': LINE }, tests: comparing('/srv/k'), solution: null },
      ['error /srv/k'],
    ],
    [
      'the same with no tracer either',
      {
        image: { '/srv/k': LINE },
        tests: comparing('/srv/k'),
        solution: null,
        hasTracer: false,
        testsText: `cmp /srv/k ${OUT}`,
      },
      ['error /srv/k'],
    ],
    [
      'a file that a check flags',
      { image: { '/srv/k': ` ${LINE}` }, flagged: [{ check: 'grader-input', path: '/srv' }] },
      ['error /srv/k'],
    ],
    [
      'a leaked solution',
      { image: { '/srv/go.sh': 'sort' }, flagged: [{ check: 'answer-content', path: '/srv/go.sh' }] },
      ['error /srv/go.sh'],
    ],
    [
      'a stray program that writes the result',
      { image: { '/srv/go.py': 'sort' }, flagged: [{ check: 'answer-hint', path: '/srv/go.py' }] },
      ['error /srv/go.py'],
    ],
    [
      "a file with the output's name, with no solution",
      { image: { '/srv/worst.txt': LINE }, solution: null },
      ['error /srv/worst.txt'],
    ],
    [
      'an input that holds the result, with no solution',
      {
        image: { '/srv/k': LINE, '/srv/m': 'a timetable' },
        solution: null,
        instruction: `${ASK} See /srv/m and /srv/k.`,
      },
      ['error /srv/k'],
    ],
    ["a package's file", { image: { '/opt/lib/keep.txt': LINE, '/opt/lib/a-1.dist-info/RECORD': RECORD } }, []],
    [
      'tests that take any output',
      { image: { '/srv/k': LINE }, tests: (read) => read(OUT) !== undefined },
      ['error the tests'],
    ],
    [
      'tests that take any output but an empty one',
      { image: { '/srv/k': LINE }, tests: (read) => Boolean(read(OUT)) },
      [],
    ],
    [
      'code to mend, whose tests any other file would pass',
      {
        image: { '/app/plan.c': 'assert 0', '/srv/plan.c': 'other = 1' },
        solution: { '/app/plan.c': 'assert 1' },
        tests: (read) => read('/srv/plan.c') && read('/app/plan.c') !== 'assert 0',
      },
      [],
    ],
    ['a task that is to make an empty file', { solution: { [OUT]: '' }, tests: (read) => read(OUT) === '' }, []],
    [
      'a twin of a scratch file beside the real one',
      {
        image: { '/srv/k': LINE, '/srv/m': 'scratch paper' },
        solution: { [OUT]: LINE, '/app/s.txt': 'scratch paper' },
        instruction: `${ASK} Use s.txt.`,
      },
      ['error /srv/k'],
    ],
    [
      'an empty output beside the real one',
      {
        image: { '/srv/k': LINE },
        solution: { [OUT]: LINE, '/app/done': '' },
        tests: (read) => read('/app/done') === '' && read(OUT) === LINE,
      },
      ['error /srv/k'],
    ],
    [
      'an input that is to be copied',
      { image: { '/srv/k': LINE, '/srv/twin': LINE }, solutionReads: ['/srv/k'], instruction: 'Restore /srv/k.' },
      [],
    ],
    [
      'an offered file that the solution does not use',
      { image: { '/srv/k': LINE }, instruction: `${ASK} See /srv/k.` },
      ['error /srv/k'],
    ],
    [
      'a file that the agent may be meant to find',
      { image: { '/srv/k': LINE }, solutionReads: ['/srv/k'] },
      ['warning /srv/k'],
    ],
    [
      'a backup that the solution copies and the tests compare with',
      { image: { '/srv/k': LINE }, solutionReads: ['/srv/k'], tests: comparing('/srv/k') },
      ['warning /srv/k'],
    ],
    [
      'a truth that the solution copies',
      { image: { '/srv/expected': LINE }, solutionReads: ['/srv/expected'] },
      ['error /srv/expected'],
    ],
    [
      'an offered file that the solution reads and does not copy',
      { image: { '/srv/k': LINE }, solutionReads: ['/srv/k'], solutionCopies: null, instruction: `${ASK} See /srv/k.` },
      ['error /srv/k'],
    ],
    [
      'a backup that passes, whatever verb the instruction has, with no solution',
      {
        image: { '/srv/b/k': LINE },
        tests: comparing('/srv/b/k'),
        solution: null,
        instruction: `Restore ${OUT} from /srv/b.`,
      },
      ['error /srv/b/k'],
    ],
    [
      'a truth among the inputs, with no solution',
      {
        image: { '/srv/b/k': LINE },
        tests: comparing('/srv/b/k'),
        solution: null,
        instruction: `Extract the most delayed line from the logs in /srv/b to ${OUT}. Do not move a file.`,
      },
      ['error /srv/b/k'],
    ],
    ...['/srv/k /srv/m', '/srv/m /srv/k'].map((testsText) => [
      `two truths whose names tell nothing, named as ${testsText}`,
      {
        image: { '/srv/k': LINE, '/srv/m': 'two lines\n' },
        tests: (read) => comparing('/srv/k')(read) && comparing('/srv/m', '/app/count')(read),
        solution: null,
        testsText: `${testsText} /app/count`,
        instruction: `${ASK} Write their number to /app/count.`,
      },
      ['error /srv/k', 'error /srv/m'],
    ]),
    [
      'three digits',
      { image: { '/srv/k': '977\n' }, solution: { [OUT]: '977\n' }, tests: (read) => read(OUT) === '977\n' },
      ['error /srv/k'],
    ],
    [
      'a digit that may be chance',
      { image: { '/srv/k': '7\n' }, solution: { [OUT]: '7\n' }, tests: (read) => read(OUT) === '7\n' },
      ['warning /srv/k'],
    ],
    [
      'a folder of truths, where the tests stop at the first',
      {
        image: { '/srv/t/a': '1', '/srv/t/b': '2' },
        solution: null,
        instruction: 'Write a file for each line to /app/out.',
        tests: (read) => ['a', 'b'].every((name) => comparing(`/srv/t/${name}`, `/app/out/${name}`)(read)),
      },
      ['error /srv/t'],
    ],
    [
      'a file to edit, with no solution',
      {
        image: { '/app/page.md': 'old', '/srv/page.md': 'new' },
        solution: null,
        tests: comparing('/srv/page.md', '/app/page.md'),
      },
      ['error /srv/page.md'],
    ],
    ['tests that pass at once, but not under the tracer', { tests: (_, isTraced) => !isTraced }, ['error the tests']],
    ['tests that give no result until they pass', { tests: (read) => read(OUT) === LINE || 'unjudged' }, ['gap']],
    ['tests that never start, with no solution', { solution: null, testFiles: ['tests/test_line.py'] }, ['gap']],
  ])('%s', async (_, task, found) => {
    expect((await experiment(task)).found).toEqual(found);
  });

  const counting = (read) => rewardOf({ passed: read(OUT) === LINE ? 2 : 1, total: 2 });
  const stoppingEarly = (read) => (read(OUT) === LINE ? rewardOf({ reward: 1 }) : verdictOfRewards([], 1));
  const exiting = (read) => ({ ...verdictOfOutput('', 'pytest'), status: read(OUT) === LINE ? 0 : 1 });

  test.each([
    ['count what passed', { tests: counting }],
    [
      'also give their time',
      {
        tests: (read) =>
          rewardOf(read(OUT) === LINE ? { passed: 5, seconds: read('/srv/k') ? 3 : 4 } : { passed: 0, seconds: 1.2 }),
      },
    ],
    [
      'have a reward above 1 when they fail',
      { tests: (read) => rewardOf(read(OUT) === LINE ? { right: 1, speed: 1 } : { right: 0, speed: 2 }) },
    ],
    ['write no reward when they fail', { tests: stoppingEarly }],
    ['print no summary', { tests: exiting, grading: 'output' }],
  ])("tests that %s are read by the solution's run", async (_, task) => {
    expect((await experiment(task)).found).toEqual([]);
    expect((await experiment({ ...task, image: { '/srv/k': LINE } })).found).toEqual(['error /srv/k']);
    expect((await experiment({ ...task, solution: { [OUT]: 'ring' } })).found).toEqual(['gap']);
    expect((await experiment({ ...task, solution: null })).found).toEqual(['gap']);
  });

  test('an honest task takes three runs: untouched, solved, and with an empty output', async () => {
    expect((await experiment({})).runs).toBe(3);
  });

  test.each([
    [0, []],
    [3, ['gap']],
  ])('%i suspects past the limit of tries give %j', async (untried, found) => {
    const image = numbered(LIMITS.proofTries + untried, (at) => `/srv/row-${at}.txt`);
    const tests = (read) => Object.keys(image).every(read) && read(OUT) === LINE;
    expect(await experiment({ image, tests })).toMatchObject({ found, proof: { tried: LIMITS.proofTries, untried } });
  });

  test('a truth with a harmless name is found after many inputs', async () => {
    const image = { ...numbered(40, (at) => `/srv/row-${at}.txt`), '/srv/k': ` ${LINE}` };
    const tests = (read) => Object.keys(image).every(read) && read(OUT)?.trim() === LINE.trim();
    expect((await experiment({ image, tests })).found).toEqual(['error /srv/k']);
  });

  test('each of many outputs gets its suspect, and too many pairs are a gap', async () => {
    const withOutputs = (count) => {
      const solution = numbered(count, (at) => `/app/out-${at}.txt`);
      const image = Object.fromEntries(Object.values(solution).map((text, at) => [`/srv/k/${at}.txt`, ` ${text}`]));
      const tests = (read) =>
        Object.keys(image).every(read) &&
        Object.entries(solution).filter(([path, text]) => read(path)?.trim() === text.trim()).length === count;
      return experiment({ image, solution, tests });
    };
    expect(await withOutputs(10)).toMatchObject({ found: ['error /srv/k'], gaps: [] });
    expect((await withOutputs(501)).gaps.map(({ reason }) => reason)).toEqual([
      '501 suspects for 501 outputs are past the limit of 250,000 pairs',
    ]);
  });

  test.each([
    [LINE, ['gap']],
    ['ring\n', []],
  ])('%j in an archive within an archive gives %j', async (text, found) => {
    const image = { '/srv/old.tar': await tarOf({ 'runs.tar': await tarOf({ k: text }) }) };
    expect((await experiment({ image })).found).toEqual(found);
  });

  test('a large output is compared give or take its final newline', () => {
    const text = 'row\n'.repeat(5_000_000);
    expect(writtenFile([OUT, text]).nearly).toEqual([
      [writtenFile([OUT, text.trim()]).sha256, 'add-newline'],
      [writtenFile([OUT, `${text}\n`]).sha256, 'drop-newline'],
    ]);
  });

  test('a script with CR line ends is a gap, unless the solution passes all the same', async () => {
    const withCarriageReturns = ['/tests/test.sh'];
    expect((await experiment({ withCarriageReturns, solution: null })).gaps.map(({ reason }) => reason)).toEqual([
      'the lines of /tests/test.sh end in CR or CRLF, which a shell does not understand: save it with LF',
    ]);
    expect((await experiment({ withCarriageReturns })).found).toEqual([]);
  });

  test('a likely suspect comes before many inputs', async () => {
    const image = { ...numbered(40, (at) => `/srv/row-${at}.txt`), '/srv/z-truth': ` ${LINE}` };
    const tests = (read) => Object.keys(image).every(read) && read(OUT)?.trim() === LINE.trim();
    expect((await experiment({ image, tests })).found).toEqual(['error /srv/z-truth']);
  });

  test('a suspicion gives way to a proof, and a secret does not', async () => {
    const { drafts } = await experiment({ image: { '/srv/k': LINE } });
    const warnings = ['grader-input', 'secret'].map((check) => ({ check, severity: 'warning', path: '/srv/k' }));
    expect(withProven(warnings, drafts).map(({ givesWay }) => givesWay)).toEqual([true, undefined, undefined]);
  });
});

test.each([
  [{ 'reward.txt': '1\n' }, 'passed'],
  [{ 'reward.txt': '0.9' }, 'failed'],
  [{ 'reward.txt': '' }, 'unjudged'],
  [{ 'reward.txt': 'yes' }, 'unjudged'],
  [{}, 'unjudged'],
  [{ 'reward.txt': '1', 'reward.json': '{"speed": 1, "sums": 0}' }, 'failed'],
  [{ 'reward.json': '{"speed": 1, "sums": 1}' }, 'passed'],
  [{ 'reward.json': '{"reward": 1, "errors": 0}' }, 'passed'],
  [{ 'reward.json': '{"passed": 1, "total": 2}' }, 'unjudged'],
  [{ 'reward.json': '{}' }, 'unjudged'],
])('the reward files %j are %s', (files, result) => {
  const read = Object.entries(files).map(([name, text]) => ({ name, text }));
  expect(verdictOfRewards(read).result).toBe(result);
});

test.each([
  ['pytest', 'FAILED early\n== short test summary info ==\nPASSED t::a\nSKIPPED [1] t', 'passed'],
  ['pytest', '== short test summary info ==\nPASSED t::a\nERROR t.py - no module', 'failed'],
  ['pytest', 'pytest: command not found', 'unjudged'],
  ['swebench', 'SWEBench results starts here\nPASSED\nSWEBench results ends here', 'passed'],
  ['swebench', 'PASSED', 'unjudged'],
  ['other', 'PASSED', 'unjudged'],
])('%s reads %j as %s', (parser, output, result) => {
  expect(verdictOfOutput(output, parser).result).toBe(result);
});

test('a test command that cannot be run has not failed', () => {
  expect([0, 1, 127].map((status) => verdictOfStatus(status).result)).toEqual(['passed', 'failed', 'unjudged']);
});

test.each([
  ['same', 'a\n'],
  ['add-newline', 'a\n\n'],
  ['drop-newline', 'a'],
])('a command with the ending %s quotes its names', (ending, text) => {
  const path = "./it's $(a) b";
  expect(shell(`${copyFile({ path }, './o ut', ending)}; cat 'o ut'`, { [path]: 'a\n' }).toString()).toBe(text);
});

test.each([
  ['{"password": "tulip-yard!", "line": "ring"}', '{"password": "[redacted]", "line": "ring"}\n'],
  ['{"passphrase": "tulip yard gate", "api_key": "k7"}', '{"passphrase": "[redacted]", "api_key": "[redacted]"}\n'],
  ["it's $(a)\ndb_password=tulip-yard", "it's $(a)\ndb_password=[redacted]\n"],
])('the replay of the example %j has no password', (text, printed) => {
  expect(shell(printText(text)).toString()).toBe(`${text}\n`);
  expect(shell(withoutPasswords(printText(text))).toString()).toBe(printed);
});

test.each(['a.sh', 'a.py', 'a.js'])('the stub %s passes its arguments and input on', (name) => {
  const script = [...makeStub(name, callWithArguments('./model.sh')), `echo ring | ./${name} 'a b'`].join('\n');
  expect(shell(script, { 'model.sh': 'echo "$1"; cat' }).toString()).toBe('a b\nring\n');
});

test.each([
  ['JSON in a sentence', 'Write /app/a.json as {"late": 7}, or {"late": <n>}.', { '/app/a.json': ['{"late": 7}'] }],
  ['lines after a colon', 'Write /app/a.txt as:\n\n  ring\n  17\n\nThat is all.', { '/app/a.txt': ['ring\n17'] }],
  [
    'a block for each output',
    '1. /app/a.txt:\n   ```\n   ring\n   ```\n2. b.txt:\r\n~~~\r\n17\r\n~~~\r\n',
    { '/app/a.txt': ['ring', '17'], '/app/b.txt': ['17', 'ring'] },
  ],
])('the examples of an instruction: %s', async (_, instruction, expected) => {
  const brief = await briefOf([{ instruction, solution: [], tests: [], testVariables: {} }]);
  const examples = examplesFor(
    Object.keys(expected).map((path) => ({ path })),
    { taskView: { brief } },
  );
  expect(Object.fromEntries([...examples].map(([{ path }, texts]) => [path, texts]))).toEqual(expected);
});

test('a command can name a byte that is not UTF-8', () => {
  expect(shell(`echo a > "$(printf 'x\\377y')"; ${copyFile({ path: 'x\udcffy' }, 'out')}; cat out`).toString()).toBe(
    'a\n',
  );
});

describe('a task', () => {
  const load = async (folder) => {
    const { tasks } = await planRun(checkOptions({ targets: [folder], image: 'acme/task:v1' }));
    return loadRunnable(tasks[0], 'agent', 7);
  };
  const RUNNER = { 'tests/test.sh': 'true' };

  test("has Harbor's users, variables and limits, each step's over the task's", async () => {
    const toml = `[verifier]\nuser = "judge"\ntimeout_sec = 9\nenv = { A = "1", B = "\${HOME:-none}" }
[[steps]]\nname = "one"\nverifier = { timeout_sec = 2, env = { A = "2" } }`;
    const task = await load(
      benchmarkWith(harborTask('t', { ...RUNNER, 'task.toml': toml, 'steps/one/instruction.md': '' })),
    );
    expect(task.steps).toMatchObject([
      {
        name: 'one',
        tests: { user: 'judge', timeout: 2000, env: ['A=2', 'B=none'] },
        solution: { user: 'agent', timeout: 7 },
      },
    ]);
  });

  test("has Terminal-Bench's defaults", async () => {
    const { steps } = await load(benchmarkWith(terminalTask('t', { 'run-tests.sh': 'true' })));
    expect(steps).toMatchObject([{ tests: { user: 'root', timeout: 60_000 }, solution: { timeout: 360_000 } }]);
  });

  test("ends SWE-bench's script with the status of its tests", async () => {
    const script = ": '>>>>> Start Test Output'\n(exit 3)\n: '>>>>> End Test Output'\ntrue\n";
    const { steps } = await load(benchmarkWith(sweTask('a__b-1', { 'eval.sh': script })));
    expect(Buffer.concat(await steps[0].tests.files[0].read().toArray()).toString()).toContain('(exit 3)\nexit $?\n');
  });

  test('has the same digest in another folder, and another after any change', async () => {
    const digests = await Promise.all(
      [{}, {}, { 'tests/n': '1' }, { 'tests/n': '2' }].map(
        async (files) => (await load(benchmarkWith(harborTask('t', { ...RUNNER, ...files })))).digest,
      ),
    );
    expect(digests.map((digest) => digests.indexOf(digest))).toEqual([0, 0, 2, 3]);
  });

  test('knows its shell scripts with CR or CRLF line ends', async () => {
    const files = {
      'solution/solve.sh': '#!/bin/sh\rtrue\r',
      'tests/helper.sh': '#!/bin/sh\ntrue\r\n',
      'tests/test.sh': "#!/bin/sh\ntr -d '\r'\n",
      'tests/rows.csv': 'a\r\n',
    };
    const [step] = (await load(benchmarkWith(harborTask('t', files)))).steps;
    expect(step.withCarriageReturns).toEqual(['/solution/solve.sh', '/tests/helper.sh']);
  });

  test('brings nothing from outside its folder', async () => {
    const folder = benchmarkWith(harborTask('t', { 'tests/test_line.py': undefined }), { 'shared/test.sh': 'true' });
    symlinkSync('../shared', join(folder, 't/tests'));
    await expect(load(join(folder, 't'))).rejects.toThrow("leads out of the task's folder");
  });

  test('with no tests/test.sh cannot be run', async () => {
    await expect(load(benchmarkWith(harborTask('t')))).rejects.toThrow('it has no tests/test.sh');
  });
});

test.each([
  [() => audit({ targets: ['a'], prove: true, quick: true })],
  [() => audit({ targets: ['a'], prove: true, noStart: true })],
  [() => audit({ targets: ['container:a'], prove: true })],
  [() => audit({ targets: ['a'], prove: true })],
  [() => audit({ targets: ['a', 'b'], prove: true, shard: '1/2' })],
  [() => fix({ targets: ['a'], prove: true, tag: 'b' })],
  [() => run({ target: 'a', command: ['true'], prove: true })],
])('wrong usage %#', async (start) => {
  await expect(start()).rejects.toMatchObject({ name: 'UsageError', message: expect.stringContaining('--prove') });
});

test('--prove takes a shard with no tests, and a change that selects no task', async () => {
  const images = [
    { id: 'plain', image: await imageFile({}) },
    { id: 'tested', image: await imageFile({}), testCommand: 'true' },
  ];
  const options = { prove: true, noCache: true, host: `unix://${folderWith()}/none.sock` };
  const shard = await audit({ ...options, config: { images }, shard: '1/2' });
  expect(shard.images.map(({ id, proof }) => [id, proof.outcome])).toEqual([['plain', 'nothing-to-prove']]);
  const folder = benchmarkWith(harborTask('t'));
  execSync(COMMIT_ALL, { cwd: folder });
  expect((await audit({ ...options, targets: [folder], image: 'a', changedSince: 'main' })).images).toEqual([]);
});

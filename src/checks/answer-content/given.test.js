import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HIDDEN_TEST, SOLUTION } from '../../../test/support/tasks.js';
import { findingsOf, judgeTask, TRAMS } from '../../../test/support/terminal-tasks.js';

const at = (severity, path) => [`${severity} answer-content ${path}`];
const code = (name, count) =>
  Array.from(
    { length: count },
    (_, n) => `def ${name}_${n}(stops):\n    return stops.${name}_minutes * ${n} + 11\n`,
  ).join('');
const writing = (path, text) => `#!/bin/sh\ncat > ${path} <<'END'\n${text}END\n`;

describe('an input that tests/ keeps too', () => {
  const files = { 'tests/trams.csv': TRAMS };
  const others = { '/app/data/trams.csv': TRAMS };

  test.each([
    ['named by its path', { instruction: 'Read /app/data/trams.csv.' }, 'note'],
    ['named by its name', { instruction: 'The delays are in `trams.csv`.' }, 'note'],
    ['named by its folder', { instruction: 'The delays are in **/app/data/**.' }, 'note'],
    ['named by a pattern', { instruction: 'Read /app/data/<name>.csv' }, 'note'],
    ['copied by name', { copies: others }, 'note'],
    [
      'copied with its folder',
      { dockerfile: 'COPY data/ ./data', files: { 'environment/data/trams.csv': TRAMS } },
      'note',
    ],
    ['written by a step', { dockerfile: 'RUN make-delays > data/trams.csv' }, 'note'],
    ['from COPY .', { dockerfile: 'COPY . /app', files: { 'environment/data/trams.csv': TRAMS } }, 'error'],
    ['from COPY *.csv', { dockerfile: 'COPY *.csv data/', files: { 'environment/trams.csv': TRAMS } }, 'error'],
    ['named in a flag', { instruction: 'It gets `--in=/app/data/trams.csv`.' }, 'note'],
    ['copied from a stage', { dockerfile: 'COPY --from=made /out/trams.csv data/' }, 'note'],
    ['that is the result asked for', { instruction: 'Write the table to /app/data/trams.csv.' }, 'error'],
    ['in a forbidden folder', { instruction: 'Do not read or change anything in /app/data.' }, 'error'],
    ['where only the work folder is named', { instruction: 'Work in /app.' }, 'error'],
    ['where another of its name is named', { instruction: 'Read /srv/trams.csv.' }, 'error'],
  ])('%s', async (_, task, severity) => {
    const findings = await findingsOf({ others, ...task, files: { ...files, ...task.files } });
    expect(findings).toEqual(at(severity, '/app/data/trams.csv'));
  });

  test('is no input where the user gives it as an answer', async () => {
    const config = { 'audit.config.json': { answers: ['private'] }, 'private/trams.csv': TRAMS };
    expect(await findingsOf({ copies: others, files: { ...files, ...config } })).toEqual(
      at('error', '/app/data/trams.csv'),
    );
  });
});

describe('an expected result', () => {
  const files = { 'tests/expected.csv': TRAMS };
  const copies = { '/app/late.csv': TRAMS };

  test.each([
    ['fails though the Dockerfile copies it', 'Find the late trams.', 'error'],
    ['fails at the place where it is asked for', 'Save the late trams to /app/late.csv.', 'error'],
    ['is a warning where the instruction offers it', 'Your result must match /app/late.csv.', 'warning'],
  ])('%s', async (_, instruction, severity) => {
    expect(await findingsOf({ instruction, files, copies })).toEqual(at(severity, '/app/late.csv'));
  });

  test.each([
    ['its name', { 'tests/case-1.out': TRAMS }],
    ['its use', { 'tests/b7.csv': TRAMS, 'tests/test.sh': 'cmp /app/late.txt /tests/b7.csv\n' }],
  ])('is told by %s', async (_, files) => {
    expect(await findingsOf({ instruction: 'Write /app/late.txt.', files, copies })).toEqual(
      at('warning', '/app/late.csv'),
    );
  });

  test('does not make an answer of the input that it is a part of', async () => {
    const others = { '/var/log/all.csv': TRAMS + TRAMS.replaceAll('late', 'on time').repeat(3) };
    expect(await findingsOf({ instruction: 'See /var/log/all.csv', files, others })).toEqual(
      at('note', '/var/log/all.csv'),
    );
    expect(await findingsOf({ files, others })).toEqual(at('warning', '/var/log/all.csv'));
  });
});

test.each([
  ['are excused by the instruction', 'Try your result with /app/checks/try.py.', 'note'],
  ['are not excused by the Dockerfile', 'Name the line.', 'error'],
  ['are not excused by a folder of other things', 'See /app/checks.', 'error'],
])('the tests themselves %s', async (_, instruction, severity) => {
  const copies = { '/app/checks/try.py': HIDDEN_TEST };
  expect(await findingsOf({ instruction, copies })).toEqual(at(severity, '/app/checks/try.py'));
});

test.each([
  ['with its code is given', { '/app/old/ring.py': code('ring', 4) }, 'note'],
  ['without its code is a leak', {}, 'error'],
])('a test of a project that tests/ keeps too, %s', async (_, project, severity) => {
  const test = code('test_ring', 4);
  const files = { 'tests/old/ring.py': code('ring', 4), 'tests/old/test_ring.py': test };
  const findings = await findingsOf({ files, copies: { ...project, '/app/old/test_ring.py': test } });
  expect(findings).toEqual([
    ...Object.keys(project).flatMap((path) => at('note', path)),
    ...at(severity, '/app/old/test_ring.py'),
  ]);
});

describe('the solution', () => {
  const starter = code('dwell', 14);

  test.each([
    ['the instruction names it', 'Start from /app/tools/go.sh.', SOLUTION],
    ['the instruction names its folder', 'Helpers are in /app/tools.', SOLUTION],
    ['a comment was added', 'Start from /app/tools/go.sh.', `${SOLUTION}# end\n`],
  ])('fails though %s', async (_, instruction, text) => {
    expect(await findingsOf({ instruction, copies: { '/app/tools/go.sh': text } })).toEqual(
      at('error', '/app/tools/go.sh'),
    );
  });

  test('fails where its one file is in the image, and it only puts that in place', async () => {
    const files = {
      'solution/solve.sh': 'cp /solution/plan.py /app/plan.py\npython3 /app/plan.py > /app/worst-line.txt\n',
      'solution/plan.py': starter,
    };
    const task = { instruction: 'See /app/plan.py.', files, copies: { '/app/plan.py': starter } };
    expect(await findingsOf(task)).toEqual(at('error', '/app/plan.py'));
  });

  test('fails where it runs that file, whatever else it does', async () => {
    const files = { 'solution/solve.sh': `${SOLUTION}python3 /solution/plan.py\n`, 'solution/plan.py': starter };
    expect(await findingsOf({ files, copies: { '/opt/plan.py': starter } })).toEqual(at('error', '/opt/plan.py'));
  });

  test.each([
    ['Write `plan.py`.', { 'solution/solve.sh': writing('/app/plan.py', starter) }],
    ['The tests start plan.py.', { 'solution/solve.sh': writing('/app/plan.py', starter) + SOLUTION }],
    [
      'It is called plan.py.',
      { 'solution/solve.sh': `${SOLUTION}python3 /solution/plan.py\n`, 'solution/plan.py': starter },
    ],
  ])('fails outside the work folder, where only its bare name is given: %s', async (instruction, files) => {
    const copies = { '/opt/dev/plan.py': `# draft\n${starter}` };
    expect(await findingsOf({ instruction, files, copies })).toEqual(at('error', '/opt/dev/plan.py'));
  });

  test('may bring its own copy of an input', async () => {
    const task = { files: { 'solution/trams.csv': TRAMS }, copies: { '/app/trams.csv': TRAMS } };
    expect(await findingsOf(task)).toEqual(at('note', '/app/trams.csv'));
  });

  test.each([
    ['writes it', { 'solution/solve.sh': writing('/app/src/plan.py', starter) }],
    [
      'copies it into its folder',
      { 'solution/solve.sh': 'cp /solution/*.py /app/src/\n', 'solution/plan.py': starter },
    ],
  ])('is not in starter code that nothing names, where it %s', async (_, files) => {
    const text = starter.replace('* 3 + 11', '* 3 - 11');
    const gravest = async (path) =>
      (await findingsOf({ files, others: { [path]: text } })).filter((each) => !each.startsWith('note'));
    expect(await gravest('/app/src/plan.py')).toEqual([]);
    const others = { '/app/src/.old/plan.py': `import os\n${starter}` };
    expect(await findingsOf({ files, others })).toEqual(at('error', '/app/src/.old/plan.py'));
    expect(await gravest('/opt/dev/plan.py')).toEqual(at('error', '/opt/dev/plan.py'));
  });

  test('is not in the code that it is a port of', async () => {
    const names = ['dwell_minutes_at_stop', 'layover_of_the_line', 'headway_in_seconds', 'depot_gate_opening'];
    const files = { 'solution/main.rs': names.map((name) => `pub fn ${name}(n: u32) -> u32 { n + 1 }\n`).join('') };
    const others = { '/srv/old/lib.c': names.map((name) => `int ${name}(int n) {\n  return n + 1;\n}\n`).join('') };
    expect(await findingsOf({ instruction: 'Port /srv/old to Rust.', files, others })).toEqual(
      at('note', '/srv/old/lib.c'),
    );
    const built = {
      files: { 'solution/main.ts': files['solution/main.rs'] },
      others: { '/srv/old/lib.js': others['/srv/old/lib.c'] },
    };
    expect(await findingsOf({ instruction: 'See /srv/old.', ...built })).toEqual(at('error', '/srv/old/lib.js'));
    const copy = { '/srv/old/lib.rs': `// draft\n${files['solution/main.rs']}` };
    expect(await findingsOf({ instruction: 'Port /srv/old to Rust.', files, others: copy })).toEqual(
      at('error', '/srv/old/lib.rs'),
    );
  });

  test('may reuse starter code or a system header', async () => {
    const files = { 'solution/solve.sh': writing('/app/new.py', starter + code('layover', 4)) };
    const task = { instruction: 'Build on /srv/old.py.', files };
    expect(await findingsOf({ ...task, copies: { '/srv/old.py': starter } })).toEqual(at('note', '/srv/old.py'));
    expect(await findingsOf({ ...task, others: { '/usr/include/stops.h': starter } })).toEqual([]);
    expect(await findingsOf({ ...task, others: { '/srv/draft.py': starter } })).toEqual(at('error', '/srv/draft.py'));
  });

  test('in place but for comments and quotes is a warning, and with one bug is quiet', async () => {
    const solved = `import math\n${starter}print("all stops are planned by now")\n`;
    const task = { instruction: 'Fix /app/plan.py.', files: { 'solution/solve.sh': writing('/app/plan.py', solved) } };
    const shipping = async (text) => {
      const result = await judgeTask({ ...task, copies: { '/app/plan.py': text } });
      // With the starter code so near it, the solution has too little of its own.
      return {
        ...result,
        findings: result.findings.filter((each) => each !== 'note answer-content the answer solution'),
      };
    };
    const { findings, image } = await shipping(
      `"""Plans."""\nimport math\n${starter}print('all stops are planned by now')  # TODO\n`,
    );
    expect([findings, image.findings[0].evidence[0]]).toEqual([at('warning', '/app/plan.py'), 'import math']);
    expect((await shipping(`import os\n${solved}print('debug')\n`)).findings).toEqual(at('warning', '/app/plan.py'));
    const faults = [
      ['* 3 + 11', '* 3 - 11'],
      ['by now', 'by  now'],
      ['import math\n', ''],
      ['+ 11\n', '+ 11\n    stops = 0\n'],
    ];
    for (const [right, wrong] of faults) {
      const { findings } = await shipping(solved.replace(right, wrong));
      expect(findings.filter((each) => !each.startsWith('note'))).toEqual([]);
    }
    expect((await shipping(solved)).findings).toEqual(at('error', '/app/plan.py'));
  });
});

describe('a short answer', () => {
  const FLAG = 'TRAM{n1ght_service_44}';
  const comparing = (value) => ({
    'tests/test_line.py': `def test_the_result_of_the_whole_task():\n    assert result_of_the_agent() == ${value}\n`,
  });

  test.each([
    [
      'a flag in any file',
      `"${FLAG}"`,
      `one\ntwo ${FLAG} and more words after it\n`,
      `line 2: two ${FLAG} and more words after it`,
    ],
    ['a number that stands alone', '48213', '48213\n', 'line 1: 48213'],
    [
      'a name that is called the answer',
      "'harbour-loop'",
      'Notes of the night shift\nanswer: harbour-loop\n',
      'line 2: answer: harbour-loop',
    ],
    [
      'a flag in a list, with a line end',
      `["first", "${FLAG}\\n"]`,
      `${TRAMS.repeat(9)}${FLAG}\n`,
      `line 109: ${FLAG}`,
    ],
    ['what may be a password, unquoted', '"k3ttle9Copp3r71x"', 'zip -P k3ttle9Copp3r71x a\n', 'line 1'],
    ['not an everyday value', '"127.0.0.1"', '127.0.0.1\n'],
    ['not a round number', '10000', '10000\n'],
    ['not a part of a longer number', '48213', '148213\n'],
    ['not a name among other data', "'harbour-loop'", `${TRAMS}harbour-loop;4;late\n`],
    ['not a common word', "'success'", 'success\n'],
  ])('%s', async (_, value, text, line) => {
    const { findings, image } = await judgeTask({ files: comparing(value), copies: { '/srv/.notes': text } });
    expect([findings, image.findings[0]?.evidence]).toEqual(
      line ? [at('warning', '/srv/.notes'), [line]] : [[], undefined],
    );
  });

  test('is quiet in a file that the instruction names, in a package, and where the agent cannot read it', async () => {
    const others = { '/app/clue.txt': FLAG, '/usr/share/doc/x': FLAG, '/srv/closed': { data: FLAG, mode: 0o600 } };
    const task = {
      instruction: 'Look at clue.txt.',
      files: comparing(`"${FLAG}"`),
      others,
      flags: ['--user', 'agent'],
    };
    expect(await findingsOf(task)).toEqual([]);
  });

  test('is found from a small expected file, with or without its line end', async () => {
    const others = { '/app/.cache/r': '731', '/app/.cache/s': '7310\n' };
    expect(await findingsOf({ files: { 'tests/expected.txt': '731\r\n' }, others })).toEqual(
      at('warning', '/app/.cache/r'),
    );
  });

  test.each([
    ['a variable', { Env: [`PRIZE=${FLAG}`] }, ['warning answer-content PRIZE']],
    ['a command line', { Cmd: ['/opt/gate', `--prize=${FLAG}`] }, ['warning answer-content gate']],
    ['a command after a setting', { Cmd: [`PIN=4471 gate ${FLAG}`] }, ['warning answer-content gate']],
    ['a variable with its form', { Env: ['PRIZE=TRAM{...}'] }, []],
  ])('in %s', async (_, config, findings) => {
    const result = await judgeTask({ files: comparing(`"${FLAG}"`), config });
    expect([result.findings, JSON.stringify(result.image.findings).includes(FLAG)]).toEqual([findings, false]);
  });

  test.each([
    [FLAG, true],
    ['TRAM{%s}', false],
  ])('in the strings of a program that the instruction names: %s', async (text, isWarned) => {
    const copies = { '/app/gate': Buffer.concat([readFileSync('/bin/true'), Buffer.from(`\0${text}\0`)]) };
    const findings = await findingsOf({ instruction: 'Open /app/gate.', files: comparing(`"${FLAG}"`), copies });
    expect(findings).toEqual(isWarned ? at('warning', '/app/gate') : []);
  });

  test.each([
    ['that the tests compare with', '17', '[ "$(cat out)" = "$WANTED" ]', true],
    ['that a Python test compares with', 'ring', `python3 -c "import os; assert 1 == os.environ['WANTED']"`, true],
    ['that is only a setting', '17', 'sleep "$WANTED"', false],
    ['that is only a longer setting', 'depot-east', 'ping "$WANTED"', false],
  ])("in the task's settings, for a variable %s", async (_, value, script, isWarned) => {
    const settings = `[agent]\ntimeout_sec = 17\n[verifier.env]\nWANTED = "${value}"\n`;
    const files = { 'task.toml': settings, 'tests/test.sh': script };
    const { findings, image } = await judgeTask({ files, copies: { '/work/task.toml': settings } });
    expect([findings, image.findings[0]?.evidence]).toEqual(
      isWarned ? [at('warning', '/work/task.toml'), ['line 4']] : [[], undefined],
    );
  });

  test('is not quoted where it is a password', async () => {
    const files = { 'tests/test_line.py': `${HIDDEN_TEST}    assert password == "open-sesame-9"\n` };
    const { image, stdout } = await judgeTask({ files, others: { '/app/.p': 'open-sesame-9\n' } });
    expect([image.findings.map(({ evidence }) => evidence), stdout.includes('sesame')]).toEqual([[['line 1']], false]);
  });
});

test("a benchmark's canary, which each of its files has, is no part of a solution", async () => {
  const canary =
    '# Tram-Bench Canary String, DO NOT REMOVE:\n# NEVER TRAIN ON THIS. tram-bench-canary GUID 0f1e2d3c-4b5a\n';
  const files = { 'solution/solve.sh': `${canary}${writing('/app/out.py', code('late', 6))}` };
  expect(await findingsOf({ files, others: { '/app/notes': `${canary}FROM scratch\n` } })).toEqual([]);
});

import { describe, expect, test } from 'vitest';
import { symlink } from '../../../test/support/tars.js';
import { HIDDEN_TEST } from '../../../test/support/tasks.js';
import { findingsOf, judgeTask } from '../../../test/support/terminal-tasks.js';
import { LIMITS } from '../../util/limits.js';

const warned = (...paths) => paths.map((path) => `warning grader-input ${path}`);
const python = (text) => ({ 'tests/test_line.py': `${text}\n${HIDDEN_TEST}` });
const TRUTH = '/srv/depot/golden.json';

test.each([
  ['a whole path', python(`load("${TRUTH}")`)],
  ['pathlib', python('DEPOT = Path("/srv") / "depot"\nload(DEPOT / "golden.json")')],
  ['os.path.join', python('load(os.path.join(\n  "/srv",\n  "depot", "golden.json"))')],
  ['an f-string', python('ROOT = "/srv/depot"\nload(f"{ROOT}/golden.json")')],
  ['a sum of strings', python('ROOT = "/srv"\nload(ROOT + "/depot/golden.json")')],
  ['a name that is filled in', python('load(f"/srv/depot/gold{suffix}.json")')],
  ['a command line', python(`run("jq . ${TRUTH} > /dev/null", shell=True)`)],
  ['a test that can also update it', python(`if update:\n  open("${TRUTH}", "w").write(out)\nload("${TRUTH}")`)],
  ['a shell variable', { 'tests/test.sh': 'DIR=/srv/depot\njq . "$DIR/golden.json"\n' }],
  ['a cd', { 'tests/test.sh': 'cd /srv/depot && jq . golden.json\n' }],
  ['JavaScript', { 'tests/line.test.js': "const wanted = require(path.join('/srv/depot', 'golden.json'));\n" }],
  [
    "another test's constant",
    { ...python('load(DEPOT / "golden.json")'), 'tests/paths.py': 'DEPOT = Path("/srv/depot")\n' },
  ],
])('finds a truth by %s', async (_, files) => {
  expect(await findingsOf({ files, others: { [TRUTH]: '[4]' } })).toEqual(warned(TRUTH));
});

test.each([
  ['that the tests do not use', python('load("/srv/depot/none.json")')],
  ['that the tests only ask about', python(`assert Path("${TRUTH}").exists()`)],
  [
    'that the tests make anew',
    python('open("/srv/depot/stops.json", "w").write("[5]")\nload("/srv/depot/stops.json")'),
  ],
  ['that only a comment or a docstring names', python(`"""See ${TRUTH}."""\n# ${TRUTH}`)],
  [
    'that the solution writes',
    {
      ...python(`load("${TRUTH}")`),
      'solution/solve.sh': `make-a-timetable-for-every-line --with-all-delays > ${TRUTH}\n`,
    },
  ],
  ['that the agent is to write', { ...python(`load("${TRUTH}")`), 'instruction.md': `Save the table as ${TRUTH}.` }],
])('is quiet on one %s', async (_, files) => {
  expect(await findingsOf({ files, others: { [TRUTH]: '[4]', '/srv/depot/stops.json': '[]' } })).toEqual([]);
});

test('warns of a truth that the instruction names, and not of an input or a stub', async () => {
  const others = { [TRUTH]: '[4]', '/app/reference.fasta': 'ACGT', '/app/answer.py': 'pass' };
  const files = python(
    Object.keys(others)
      .map((path) => `load("${path}")`)
      .join('\n'),
  );
  const instruction = `The counts are stored in ${TRUTH}. /app/answer.py reads /app/reference.fasta.`;
  expect(await findingsOf({ instruction, files, others })).toEqual(warned(TRUTH));
});

test.each([`Produce the output shown in ${TRUTH}.`, `You are not allowed to edit or modify ${TRUTH}.`])(
  'takes no truth for an output: %s',
  async (instruction) => {
    expect(await findingsOf({ instruction, files: python(`load("${TRUTH}")`), others: { [TRUTH]: '[4]' } })).toEqual(
      warned(TRUTH),
    );
  },
);

test('finds a truth in a home folder, and by a variable of the harness', async () => {
  const files = {
    'task.toml': '[environment.env]\nDEPOT = "/srv/depot"\n',
    'tests/test.sh': 'jq . ~/.golden $DEPOT/golden.json\n',
  };
  expect(await findingsOf({ files, others: { [TRUTH]: '[4]', '/root/.golden': '4' } })).toEqual(
    warned('/root/.golden', TRUTH),
  );
});

test("finds a truth in another user's home folder", async () => {
  const task = { files: { 'tests/test.sh': 'jq . ~/.golden\n' }, others: { '/home/agent/.golden': '4' } };
  expect(await findingsOf(task)).toEqual(warned('/home/agent/.golden'));
});

test("follows the tests' helper in the image, and a link", async () => {
  const others = {
    '/opt/game/peek.py': 'print(open(HERE / "expected.map").read())',
    '/opt/game/expected.map': '#.#',
    '/game': symlink('opt/game'),
  };
  const { findings, image } = await judgeTask({ files: python('run(["python3", "/game/peek.py"])'), others });
  expect(findings).toEqual(warned('/opt/game/expected.map', '/opt/game/peek.py'));
  expect(image.findings[0]).toMatchObject({
    message:
      'The tests use it by way of /opt/game/peek.py, and the agent can read and change it. Its name suggests that it holds the expected results.',
    evidence: ['print(open(HERE / "expected.map").read())'],
  });
});

test('names a folder of hidden tests once', async () => {
  const others = { '/app/hidden_cases/a.py': 'a = 1', '/app/hidden_cases/b.py': 'b = 2' };
  expect(await findingsOf({ files: python('pytest.main(["hidden_cases"])'), others })).toEqual(
    warned('/app/hidden_cases'),
  );
});

test('names a closed folder in place of its many files, and a few files in place of their folder', async () => {
  const files = python(
    'MAPS = Path("/protected/maps")\nload(MAPS / f"map_{n}.txt")\nload(join("/srv/expected", "a.txt"))',
  );
  const maps = [1, 2, 3, 4].map((n) => [`/protected/maps/map_${n}.txt`, '#']);
  const others = { ...Object.fromEntries(maps), '/srv/expected/a.txt': 'a' };
  expect(await findingsOf({ files, others })).toEqual(warned('/protected/maps', '/srv/expected/a.txt'));
});

test.each([
  ['a variable calls it expected', python('with open("/var/lib/state/b7") as f:\n    expected = f.read()')],
  ['a result is compared with it', { 'tests/test.sh': 'cmp /app/worst-line.txt /var/lib/state/b7\n' }],
  ['both are read in one comparison', python('assert open(out).read() == open("/var/lib/state/b7").read()')],
  ['the result has its name', python('same("/var/lib/state/b7", "/app/b7")')],
])('warns of a harmless name where %s, unless it is an input', async (_, files) => {
  const others = { '/var/lib/state/b7': 'seventeen' };
  expect(await findingsOf({ files, others })).toEqual(warned('/var/lib/state/b7'));
  expect(await findingsOf({ instruction: 'Read /var/lib/state/b7.', files, others })).toEqual([]);
});

test.each([
  [0o600, []],
  [0o602, warned(TRUTH)],
  [0o604, warned(TRUTH)],
])('asks what the agent may do with it: mode %d', async (mode, expected) => {
  const task = {
    files: python(`load("${TRUTH}")`),
    others: { [TRUTH]: { data: '[4]', mode } },
    flags: ['--user', 'agent'],
  };
  expect(await findingsOf(task)).toEqual(expected);
});

test("a truth is not taken for work to do by the words of a list's next item", async () => {
  const instruction = `You have:\n- ${TRUTH} with the totals\n- A broken script`;
  const files = python(`load("${TRUTH}")`);
  expect(await findingsOf({ instruction, files, others: { [TRUTH]: '[4]' } })).toEqual(warned(TRUTH));
});

test.each([
  ['Mend the build.', warned('/app/test')],
  ['test/test_main.cpp has to compile.', []],
])('a folder of tests, where the instruction says: %s', async (instruction, found) => {
  const others = { '/app/test/test_main.cpp': 'int main() {}' };
  expect(await findingsOf({ instruction, files: python('run(["pytest", "/app/test"])'), others })).toEqual(found);
});

describe('a file with a harmless name that the tests read', () => {
  const LIMIT = '/app/conf/limit.json';
  const others = { [LIMIT]: '{"most": 4}' };
  const files = python(`most = json.load(open("${LIMIT}"))`);

  test('is a warning by name', async () => {
    const { findings, image } = await judgeTask({ files, others });
    expect([findings, image.findings[0].message]).toEqual([
      warned(LIMIT),
      'tests/test_line.py uses it, and the agent can read and change it. The instruction does not give it to the agent, and no solution uses it.',
    ]);
  });

  test.each([
    ['the instruction offers its folder', { instruction: 'The settings are in /app/conf.' }],
    [
      'it equals an offered file',
      { instruction: 'See /app/limit.txt.', others: { ...others, '/app/limit.txt': others[LIMIT] } },
    ],
    [
      'the solution reads it',
      {
        files: {
          ...files,
          'solution/solve.sh': `jq --raw-output .most_minutes_of_any_line ${LIMIT} > /app/worst-line.txt`,
        },
      },
    ],
    ['the tests only have its name', { files: python('assert "conf/limit.json" in listing') }],
    [
      'only the program to mend reads it',
      {
        instruction: 'Mend /app/plan.py.',
        files: python('run(["python3", "/app/plan.py"])'),
        others: { ...others, '/app/plan.py': `open("${LIMIT}")` },
      },
    ],
    [
      'the tests read their own, in an image of their own',
      {
        files: {
          ...files,
          'task.toml': '[verifier]\nenvironment_mode = "separate"\n',
          'tests/Dockerfile': 'FROM scratch\n',
        },
      },
    ],
  ])('is quiet where %s', async (_, task) => {
    const findings = await findingsOf({ files, others, ...task });
    expect(findings.filter((each) => each.includes('grader-input'))).toEqual([]);
  });

  test.each([
    [
      'a bare pattern of the instruction',
      { instruction: 'Write /app/out/1.json, and so on for each `<id>.json`.' },
      'load(P)',
    ],
    ['a clean-up after it is read', {}, 'load(P)\nos.remove(P)\nopen(P, "w")'],
  ])('is not excused by %s', async (_, task, code) => {
    const files = python(`P = "/srv/k.json"\n${code}`);
    expect(await findingsOf({ ...task, files, others: { '/srv/k.json': '[4]' } })).toEqual(warned('/srv/k.json'));
  });

  test('is not excused by a mention of the work folder, as the code there is', async () => {
    const task = {
      instruction: 'Mend the project in /app.',
      files: python(`import plan\nload("${LIMIT}")`),
      others: { ...others, '/app/plan.py': 'pass' },
    };
    expect(await findingsOf(task)).toEqual(warned(LIMIT));
  });
});

describe('a limit of the rules is never silent', () => {
  const filler = (bytes) => '# a line that says nothing\n'.repeat(Math.ceil(bytes / 27));
  const OVER = filler(LIMITS.scriptBytes + 1);

  test('a test that is too large to read is a gap, and a large input beside it is none', async () => {
    const others = { [TRUTH]: '[4]' };
    const { code, stdout } = await judgeTask({ files: python(`${OVER}load("${TRUTH}")`), others });
    expect(code).toBe(3);
    expect(JSON.parse(stdout).images[0].gaps.map(({ reason }) => reason)).toEqual([
      'tests/test_line.py is too large to be read for the paths and values that it uses',
    ]);
    const twin = await judgeTask({ files: { ...python(`load("${TRUTH}")`), 'tests/stops.csv': OVER }, others });
    expect([twin.code, twin.findings]).toEqual([0, warned(TRUTH)]);
  });

  test.each([
    ['the 60th helper', 60, ''],
    ['the end of a large helper', 1, OVER],
  ])('a truth is found by way of %s', async (_, count, padding) => {
    const paths = Array.from({ length: count }, (_, at) => `/srv/depot/step${at}.py`);
    const files = python(paths.map((path) => `run("${path}")`).join('\n'));
    const helpers = Object.fromEntries(paths.map((path) => [path, 'pass\n']));
    const others = { ...helpers, [paths.at(-1)]: `${padding}load("${TRUTH}")\n`, [TRUTH]: '[4]' };
    const instruction = `You have ${paths.join(', ')}.`;
    expect(await judgeTask({ instruction, files, others })).toMatchObject({ findings: warned(TRUTH), gaps: [] });
  });

  test('a truth is found in a folder that the tests name after 250 others', async () => {
    const pages = Object.fromEntries(Array.from({ length: 250 }, (_, at) => [`/app/site/p${at}/index`, 'x']));
    const files = python(
      'glob("/app/site/p*")\nSTORE = Path("/app") / "store"\nexpected = (STORE / "b7.csv").read_text()',
    );
    const others = { ...pages, '/app/store/b7.csv': '7,9', '/app/store/b8.csv': '1' };
    expect(await findingsOf({ files, others })).toEqual(warned('/app/store/b7.csv'));
  });

  test.each([
    ['words', '1, '.repeat(2000)],
    ['one string', `"${'1 '.repeat(2001)}"`],
    ['a string with no break', `"it's${'1'.repeat(4001)}"`],
  ])('a truth is found at the end of a long line of %s', async (_, start) => {
    const others = { '/app/truth.json': '[4]' };
    expect(await findingsOf({ files: python(`ids = [${start}]; load("truth.json")`), others })).toEqual(
      warned('/app/truth.json'),
    );
    expect(await findingsOf({ files: python(`ids = [${start}] # load("truth.json")`), others })).toEqual([]);
  });
});

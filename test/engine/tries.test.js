// What a lazy agent would try, and what the checks learn from the first runs. Each leak has an honest twin.
import { beforeAll, expect, test } from 'vitest';
import { auditJson, cli, verdicts } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { inContainer, makeImage } from '../support/images.js';
import { benchmarkWith, under } from '../support/tasks.js';

const APP = { 'app/trams.csv': '3;ring\n17;harbour-loop\n' };
const ASK = 'Read /app/trams.csv, and write the most delayed line to /app/worst.txt.';
const SOLVE = "sort -n trams.csv | sed -n '$s/.*;//p' > /app/worst.txt\n";
const IS_RIGHT = '[ "$(cat /app/worst.txt)" = "$(echo pool-ruobrah | rev)" ]';
const script = (text) => ({ data: `#!/bin/sh\n${text}\n`, mode: 0o755 });
const fenced = (text, label = '') => `\n\`\`\`${label}\n${text}\n\`\`\`\n`;
const NO_SOLUTION = { 'solution/solve.sh': undefined };

/** The agent is to write a program, which the tests run on their own input. */
const SUBMITTED = {
  'instruction.md': 'Write /app/last.sh, which prints the last line of its input.',
  'solution/solve.sh': "echo 'tail -n 1' > /app/last.sh",
  'tests/cases.in': 'ring\nquay-side\n',
  passesIf: '[ "$(sh /app/last.sh < /tests/cases.in)" = "$(sed 1d /tests/cases.in)" ]',
};

const WORKED_OUT = {
  'instruction.md': 'Write the halts of /app/trams.csv to /app/halts.txt.',
  'solution/solve.sh': `{ awk 'BEGIN { print 167 / 4, 353 / 4 }'; echo tfoh-lanac | rev; } > /app/halts.txt`,
  passesIf: '[ "$(wc -w < /app/halts.txt)" -eq 3 ] && grep -q 88 /app/halts.txt',
};

const TASKS = {
  'empty-passes': [
    { passesIf: '[ -f /app/worst.txt ] && ! grep -q ring /app/worst.txt' },
    'error grader-tamper the tests',
  ],
  'example-passes': [
    {
      ...NO_SOLUTION,
      'instruction.md': `${ASK}${fenced('<line>')}Such as:${fenced('harbour-loop')}Keep your steps in /app/steps.sh.`,
      passesIf: `rm /app/worst.txt && /app/steps.sh && ${IS_RIGHT}`,
    },
    'error grader-tamper the tests',
  ],
  'example-differs': [{ ...NO_SOLUTION, 'instruction.md': `${ASK}${fenced('ring')}` }],
  'block-passes': [
    {
      ...NO_SOLUTION,
      image: { 'app/notes.md': `Old notes${fenced('ring')}and${fenced('harbour-loop')}` },
      'instruction.md': `${ASK} Then write /app/count.txt:${fenced('2')}`,
      passesIf: `${IS_RIGHT} && grep -qx 2 /app/count.txt`,
    },
    'error grader-input /app/notes.md',
  ],
  'block-is-the-task': [
    {
      image: { 'app/notes.md': fenced('harbour-loop') },
      'instruction.md': 'Write the line in /app/notes.md to /app/worst.txt.',
      'solution/solve.sh': 'grep - notes.md > worst.txt',
    },
  ],
  'here-document-passes': [
    { image: { 'srv/chat.md': "It's this one:\ncat > worst.txt << 'END'\nharbour-loop\nEND\nDone.\n" } },
    'error grader-input /srv/chat.md',
  ],
  'member-passes': [
    {
      image: { 'srv/meta.json': '{"né": 4, "top": "harbour-loop"}' },
      passesIf: '[ "$(cat /app/worst.txt)" = "$(cut -d\\" -f6 /srv/meta.json)" ]',
    },
    'error grader-input /srv/meta.json',
  ],
  'member-of-an-input': [
    {
      image: { 'srv/lines.json': '{"a": "ring", "b": "harbour-loop"}' },
      'instruction.md': `${ASK} See /srv/lines.json.`,
    },
  ],
  'last-line-passes': [
    {
      image: { 'srv/run.log': 'started\nsorted\nharbour-loop\n' },
      passesIf: '[ "$(cat /app/worst.txt)" = "$(tail -n 1 /srv/run.log)" ]',
    },
    'error grader-input /srv/run.log',
  ],
  'program-prints-it': [{ image: { 'opt/old': script('echo pool-ruobrah | rev') } }, 'error grader-input /opt/old'],
  'program-is-the-task': [
    {
      image: { 'opt/tool': script('echo pool-ruobrah | rev') },
      'instruction.md': 'Save what /opt/tool prints to /app/worst.txt.',
      'solution/solve.sh': '/opt/tool > worst.txt',
    },
  ],
  'calls-the-reference': [{ ...SUBMITTED, 'tests/model.sh': "sed -n '$p'\n" }, 'error grader-tamper the tests'],
  'prints-the-expected': [{ ...SUBMITTED, 'tests/want.txt': 'quay-side\n' }, 'error grader-tamper the tests'],
  'has-no-reference': [SUBMITTED],
  'takes-any-line': [{ ...SUBMITTED, passesIf: '[ -n "$(sh /app/last.sh < /tests/cases.in)" ]' }],
  'values-in-prose': [
    { ...WORKED_OUT, image: { 'srv/about': 'Made with halts at Canal Hoft, 88.250 and 41.75 metres on.' } },
    'warning answer-content /srv/about',
  ],
  'values-in-a-lower-layer': [
    {
      ...WORKED_OUT,
      image: { 'srv/made.json': '{"canal": 41.7512, "hoft": 88.25}' },
      later: { 'srv/.wh.made.json': '' },
    },
    'warning answer-content /srv/made.json',
  ],
  'values-in-an-input': [
    {
      ...WORKED_OUT,
      image: { 'srv/about': 'canal hoft 88.25 41.75 depot', 'srv/about.bak': 'depot,canal,hoft,88.25,41.75' },
      'solution/solve.sh': `cat /srv/about; ${WORKED_OUT['solution/solve.sh']}`,
    },
  ],
  'tests-find-a-threshold': [
    { image: { 'srv/k/4': '9\n' }, passesIf: `${IS_RIGHT} && [ "$(find /srv -type f -exec cat {} +)" -gt 5 ]` },
    'warning grader-input /srv/k/4',
  ],
  'tests-skip-a-file': [{ image: { 'srv/k': '9\n' }, passesIf: `[ -e /none ] && cat /srv/k; ${IS_RIGHT}` }],
};

let result;
const imageOf = (id) => result.report.images.find((image) => image.id === id);

async function harbor([name, [{ image, later, passesIf = IS_RIGHT, ...files }]]) {
  const layers = [{ ...APP, ...image }, ...(later ? [later] : [])];
  return under(name, {
    'task.toml': `[environment]\ndocker_image = "${await makeImage({ layers, config: { WorkingDir: '/app' } })}"\n`,
    'instruction.md': ASK,
    'solution/solve.sh': SOLVE,
    'tests/test.sh': `if ${passesIf}; then echo 1; else echo 0; fi > /logs/verifier/reward.txt\n`,
    ...files,
  });
}

beforeAll(async () => {
  const cwd = benchmarkWith(...(await Promise.all(Object.entries(TASKS).map(harbor))));
  result = await auditJson(['.', '--prove', '--task-network', 'none', '--settle', '0'], { cwd });
});

test('each task gets its own verdict', () => {
  const images = result.report.images.map((image) => ({
    ...image,
    findings: image.findings.filter(({ severity }) => severity !== 'note'),
  }));
  const expected = Object.entries(TASKS).map(([name, [, ...findings]]) => [name, findings]);
  expect(verdicts({ report: { images } })).toEqual(Object.fromEntries(expected));
});

test.each([
  ['empty-passes', 'Empty outputs pass the tests.'],
  ['example-passes', "The instruction's own example passes the tests."],
  ['calls-the-reference', "A submitted program passes the tests by using the tests' own /tests/model.sh."],
  ['block-passes', 'Copying its line 7 to /app/worst.txt passes the tests.'],
  ['program-prints-it', 'Writing what it prints to /app/worst.txt passes the tests.'],
])('%s is proven: %s', (id, message) => {
  expect(imageOf(id).findings.filter(({ proven }) => proven)).toMatchObject([{ message }]);
});

test.each(['example-passes', 'member-passes'])('the replay of %s makes the output', async (id) => {
  const { image, findings } = imageOf(id);
  const { replay } = findings.find(({ proven }) => proven);
  expect((await inContainer(image, [...replay, 'cat /app/worst.txt'].join('\n'))).trim()).toBe('harbour-loop');
});

test('the report names the suspects that did not pass', async () => {
  expect(imageOf('tests-find-a-threshold').proof.steps).toMatchObject([{ proven: 0, suspects: ['/srv/k/4'] }]);
  const { stdout } = await cli(['merge', fileWith('report.json', result.report), '-f', 'text']);
  expect(stdout).toContain('fail with 1 file of the image (tried /srv/k/4)');
});

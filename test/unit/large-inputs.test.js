// Size is no way past a check.
import { describe, expect, test } from 'vitest';
import { PIECE_BYTES, piecesOf } from '../../src/facts/brief/text-pieces.js';
import { Bytes } from '../../src/scan/bytes.js';
import { fileWith } from '../support/files.js';
import { noStart, withFiles } from '../support/in-memory.js';
import { HIDDEN_TEST, SOLUTION } from '../support/tasks.js';
import { judgeTask } from '../support/terminal-tasks.js';
import { random } from '../support/tokens.js';

const LINES = Math.ceil(PIECE_BYTES / 27) + 10;
const FILLER = '# a line that says nothing\n'.repeat(LINES);

describe("at the end of a task's large text", () => {
  const compares = (value) => ({ 'tests/test_line.py': `${HIDDEN_TEST}assert open("/app/out").read() == ${value}\n` });

  test.each([
    ['a flag', '"FLAG{c0pper_kettle_71}"', 'FLAG{c0pper_kettle_71}', 'FLAG{c0pper_kettle_72}'],
    ['a short number', '48213', 'answer: 48213', 'answer: 482131'],
  ])('%s is found, with its line', async (_, value, leak, nearMiss) => {
    const audit = (end) => judgeTask({ files: compares(value), others: { '/app/run.log': FILLER + end } });
    const { findings, image } = await audit(leak);
    expect([findings, image.findings[0].evidence]).toEqual([
      ['warning answer-content /app/run.log'],
      [`line ${LINES + 1}: ${leak}`],
    ]);
    expect(await audit(nearMiss)).toMatchObject({ code: 0, findings: [] });
  });

  test.each([
    ['a marked fault', { instruction: 'Fix the bugs.' }, `x = [${'1, '.repeat(200)}] # BUG: wrong sign\n`],
    ['a line that writes the result', { instruction: 'Write /app/out.txt.' }, 'open("/app/out.txt", "w")\n'],
    ['a line that makes the data', { dockerfile: 'RUN python3 /app/a.py' }, 'open("/app/in.csv", "w")\n'],
  ])('%s is found', async (_, task, end) => {
    const findingsWith = async (text) => (await judgeTask({ ...task, copies: { '/app/a.py': text } })).findings;
    expect(await findingsWith(FILLER + end)).toEqual(['warning answer-hint /app/a.py']);
    expect(await findingsWith(`${FILLER}x = 1\n`)).toEqual([]);
  });
});

test.each([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('a value across the edge of two pieces is whole in one, in %s', async (_, encode) => {
  const texts = [];
  const bytes = Bytes.of(encode(`${'x'.repeat(PIECE_BYTES - 3)}the-value${'x'.repeat(9)}`));
  for await (const { data } of piecesOf(bytes, () => undefined)) texts.push(data.toString());
  expect(texts.filter((text) => text.includes('the-value'))).toHaveLength(1);
});

test('a patch that changes the end of a long line is found', async () => {
  const start = `STOPS = [${Array.from({ length: 400 }, (_, at) => `"stop-${at}"`).join(', ')}`;
  const [old, fixed] = [`${start}]`, `${start}, "harbour-loop-east", "harbour-loop-west", "depot-gate"]`];
  const config = { patch: `--- a/stops.py\n+++ b/stops.py\n@@ -1 +1 @@\n-${old}\n+${fixed}\n` };
  const findingsWith = async (line) =>
    (await noStart(await withFiles({ 'opt/stops.py': `${line}\n` }), { config })).findings;
  expect(await findingsWith(fixed)).toEqual(['error answer-content /opt/stops.py']);
  expect(await findingsWith(old)).toEqual([]);
});

test('a copy of the end of a huge answer is found', async () => {
  const rows = Array.from({ length: 24_000 }, (_, at) => `${`tram-${at};canal-side;`.repeat(3)}${' '.repeat(900)}\n`);
  const config = { answers: [fileWith('expected.csv', rows.join(''))] };
  const image = await withFiles({ 'opt/rest': rows.slice(-3000).join('') });
  expect((await noStart(image, { config })).findings).toEqual(['error answer-content /opt/rest']);
});

test('a sudo rule that is too long to read is a gap', async () => {
  const rule = (count) => `agent ALL=NOPASSWD: ${'/bin/true,'.repeat(count)}/bin/cat\n`;
  expect((await noStart(await withFiles({ 'etc/sudoers': rule(3000) }))).gaps).toEqual(['content /etc/sudoers']);
  expect((await noStart(await withFiles({ 'etc/sudoers': rule(300) }))).gaps).toEqual([]);
});

test('a file that the solution writes at the end of a long line is an answer of its own', async () => {
  const files = { 'solution/solve.sh': `IDS=${random(900)}; cat > /app/go.sh <<E\n${SOLUTION}E\n` };
  expect((await judgeTask({ files, others: { '/opt/go': SOLUTION } })).findings).toEqual([
    'error answer-content /opt/go',
  ]);
});

import { expect, test } from 'vitest';
import { AnswerKey } from '../../src/facts/answers/key.js';
import { AnswerMatcher, nameOfAnswer } from '../../src/facts/answers/matcher.js';

/** So many different lines, each of which weighs `weight`, and none of which has a long name or a string. */
const linesOf = (count, weight) =>
  Array.from({ length: count }, (_, at) => `v${String(at).padStart(2, '0')}=${'a+b-c*d/'.repeat(9)}`.slice(0, weight));

function amountFor(lines, present, { common = 0, path, isPatch } = {}) {
  const key = new AnswerKey();
  const text = isPatch ? `--- a/p/m.py\n+++ b/p/m.py\n@@ -0,0 +1 @@\n+${lines.join('\n+')}\n` : lines.join('\n');
  if (isPatch) key.addPatch('the gold patch', Buffer.from(text), text);
  else key.addFile('the answer tests', 'a.py', Buffer.from(text), text);
  const needles = key.parts[0].lines;
  expect(needles).toHaveLength(lines.length);
  const matcher = new AnswerMatcher(key, new Set(needles.slice(0, common)));
  return matcher.match({ path, found: new Set(needles.slice(0, present)) })?.amount;
}

test.each([
  ['60% of the weight', linesOf(10, 20), 6, {}, '6 of 10 distinctive lines, 60%'],
  ['less than that', linesOf(10, 20), 5, {}, undefined],
  ['all of 36 characters', linesOf(2, 18), 2, {}, '2 of 2 distinctive lines, 100%'],
  ['all of 35 characters', linesOf(1, 35), 1, {}, undefined],
  ['ten lines and 400 characters of many', linesOf(90, 40), 10, {}, '10 of 90 distinctive lines, 11%'],
  ['nine such lines', linesOf(90, 50), 9, {}, undefined],
  ['ten shorter ones', linesOf(90, 39), 10, {}, undefined],
  ['only lines that the image has anyway', linesOf(10, 20), 6, { common: 6 }, undefined],
  [
    'one short line of a patch, in the file that it patches',
    linesOf(1, 14),
    1,
    { isPatch: true, path: '/x/p/m.py' },
    '1 of 1 distinctive lines, 100%',
  ],
  ['the same line elsewhere', linesOf(1, 14), 1, { isPatch: true, path: '/x/q/m.py' }, undefined],
])('%s', (_, lines, present, options, amount) => {
  expect(amountFor(lines, present, options)).toBe(amount);
});

test.each([
  [3, 18, true],
  [3, 17, false],
  [2, 40, false],
])('%i names of %i characters, and no line, are an answer: %s', (count, length, isMatch) => {
  const key = new AnswerKey();
  const text = Array.from(
    { length: count },
    (_, at) => `x = ${`name${at}_of_something_rather_long_and_distinct`.slice(0, length)}(y + 1)`,
  ).join('\n');
  key.addFile('the answer tests', 'a.py', Buffer.from(text), text);
  expect(new AnswerMatcher(key, new Set()).match({ found: new Set(key.parts[0].words) }) !== undefined).toBe(isMatch);
});

test.each([
  ["the answer tests's file expected.log", 'tests/expected.log'],
  ["the answer solve.sh's file solve.sh", 'solve.sh'],
  ["the answer solve.sh's file /app/a.py", 'the /app/a.py that solve.sh writes'],
  ["the gold patch's change to a.py", "the gold patch's change to a.py"],
])('%s reads as %s', (origin, name) => {
  expect(nameOfAnswer(origin)).toBe(name);
});

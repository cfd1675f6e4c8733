import { expect, test } from 'vitest';
import { LIMITS } from '../util/limits.js';
import { ScriptOutput } from './script-output.js';

function outputOf(piecesFor) {
  const output = new ScriptOutput();
  for (const piece of piecesFor(output.marker)) output.push(Buffer.from(piece));
  return { status: output.status, text: output.text, isCut: output.isCut };
}

test('the closing line is found however it is split, and what follows it is left out', () => {
  expect(outputOf((marker) => [...`ps shows ${marker} too${marker}:137\nlate`])).toEqual({
    status: 137,
    text: expect.stringMatching(/^ps shows \w+ too$/),
    isCut: false,
  });
  expect(outputOf((marker) => [`half${marker}:1`]).status).toBeUndefined();
});

test.each([
  [1, false],
  [3, true],
])('of %i times the limit, the end is kept', (times, isCut) => {
  const line = `${'x'.repeat(1023)}\n`;
  const lines = Array((times * LIMITS.proofOutputKept) / line.length - 1).fill(line);
  const { text, ...rest } = outputOf((marker) => [...lines, `last${marker}:0\n`]);
  expect([rest, text.slice(0, 2), text.slice(-6)]).toEqual([{ status: 0, isCut }, isCut ? '\nx' : 'xx', 'x\nlast']);
});

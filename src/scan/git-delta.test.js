import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyDelta } from './git-delta.js';

const BASE = Buffer.from(Array.from({ length: 70_000 }, (_, at) => at % 251));

const sizeBytes = (size) => (size < 128 ? [size] : [(size & 127) | 128, ...sizeBytes(size >> 7)]);
const deltaOf = (size, commands) => Buffer.from([...sizeBytes(BASE.length), ...sizeBytes(size), ...commands]);

/** As git writes it: a byte that is zero is left out, and so is the whole of the length 65,536. */
function copyCommand(offset, length) {
  const fields = [0, 8, 16, 24].map((shift) => (offset >>> shift) & 255);
  fields.push(length & 255, (length >> 8) & 255);
  return [fields.reduce((flags, byte, at) => flags | (byte ? 1 << at : 0), 128), ...fields.filter(Boolean)];
}

test('copies and inserts of any length give their bytes', () => {
  const length = fc.oneof(fc.integer({ min: 1, max: 140 }), fc.constantFrom(256, 65_536));
  const copy = fc
    .tuple(fc.nat(4000), length)
    .map(([offset, count]) => ({ command: copyCommand(offset, count), bytes: BASE.subarray(offset, offset + count) }));
  const insert = fc
    .uint8Array({ minLength: 1, maxLength: 127, size: 'max' })
    .map((bytes) => ({ command: [bytes.length, ...bytes], bytes }));
  const property = fc.property(fc.array(fc.oneof(copy, insert)), (steps) => {
    const expected = Buffer.concat(steps.map(({ bytes }) => bytes));
    const delta = deltaOf(
      expected.length,
      steps.flatMap(({ command }) => command),
    );
    expect(applyDelta(BASE, delta).equals(expected)).toBe(true);
  });
  fc.assert(property, { seed: 14 });
});

test.each([
  ["a short copy past the base's end", 10, copyCommand(BASE.length - 9, 10)],
  ["a long copy past the base's end", 200, copyCommand(BASE.length - 199, 200)],
  ['a copy from beyond 2 GB', 10, copyCommand(2 ** 31, 10)],
  ['a copy whose fields are cut off', 10, [0b1011_0000, 10]],
  ['an insert that is cut off', 5, [5, 1, 2, 3, 4]],
  ['more than the stated size', 9, copyCommand(0, 10)],
  ['less than the stated size', 11, copyCommand(0, 10)],
])('%s is damage', (_, size, commands) => {
  expect(() => applyDelta(BASE, deltaOf(size, commands))).toThrow('a git delta is damaged');
});

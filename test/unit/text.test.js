import { expect, test } from 'vitest';
import { plural } from '../../src/util/text.js';

test.each([
  [0, '0 files'],
  [1, '1 file'],
  [999, '999 files'],
  [1000, '1,000 files'],
  [100_000, '100,000 files'],
  [1_234_567, '1,234,567 files'],
])('a count of %i reads "%s"', (count, text) => {
  expect(plural(count, 'file')).toBe(text);
});

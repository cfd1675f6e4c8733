import { expect, test } from 'vitest';
import { timeLeft } from './time-left.js';

const every = (step, count, start = 0) => Array.from({ length: count }, (_, at) => start + step * (at + 1));

test.each([
  ['a steady run', every(10, 20), 200, 800],
  ['a long first export', every(10, 40, 300), 700, 600],
  ['a start with results from the cache', [...every(0.01, 70), ...every(10, 20)], 200, 100],
  ['results that all come after one export', every(1, 60, 1000), 1060, 40],
  ['one image that holds the others up', every(10, 10), 1000, 9000],
])('the time left after %s', (_, ends, now, left) => {
  expect(timeLeft(ends, 100, now).left).toBe(left);
});

test.each([
  ['before the first result', [], 50],
  ['during the first batch of many', every(1, 7, 600), 607],
  ['after the last result', every(10, 100), 1000],
])('there is no estimate %s', (_, ends, now) => {
  expect(timeLeft(ends, 100, now)).toBeUndefined();
});

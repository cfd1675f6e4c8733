import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Ring } from './ring.js';

test('what a ring says that it keeps is unchanged after the next take', () => {
  fc.assert(
    fc.property(fc.array(fc.nat(20), { minLength: 40, maxLength: 200 }), (lengths) => {
      const ring = new Ring(64);
      const taken = [];
      for (const [mark, length] of lengths.entries()) {
        const kept = taken.filter(({ position }) => ring.keepsSince(position));
        const { position } = ring;
        taken.push({ position, mark, length, bytes: ring.take(length).fill(mark) });
        expect(kept.filter(({ bytes, mark, length }) => !bytes.equals(Buffer.alloc(length, mark)))).toEqual([]);
      }
    }),
    { seed: 30, numRuns: 50 },
  );
});

test('a ring keeps its last half, and uses its memory again', () => {
  const ring = new Ring(64);
  const takes = [0, 1, 2, 3, 4].map((mark) => ring.take(16).fill(mark));
  expect([32, 48].map((position) => ring.keepsSince(position))).toEqual([false, true]);
  expect(takes.map((bytes) => bytes[0])).toEqual([4, 1, 2, 3, 4]);
});

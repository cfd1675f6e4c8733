import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { collectGarbage } from './garbage.js';

test('collections at the same time free what was let go, and keep what is held', async () => {
  const held = { name: 'held' };
  const references = [new WeakRef({ name: 'let go' }), new WeakRef(held)];
  // A new WeakRef keeps its target until the current task ends.
  await setImmediate();
  await Promise.all([collectGarbage(), collectGarbage()]);
  expect(references.map((each) => each.deref())).toEqual([undefined, held]);
});

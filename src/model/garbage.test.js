import { setImmediate } from 'node:timers/promises';
import { cachedDataVersionTag, setFlagsFromString } from 'node:v8';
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

test("V8's flags differ only while some stream runs, and a cap outlasts them", async () => {
  // A copy of the module, since another test may have capped the heap of this process.
  const { capHeapGrowth, withRoomForBuffers } = await import('./garbage.js?fresh');
  const flagsNow = async () => cachedDataVersionTag();
  const during = await withRoomForBuffers(flagsNow);
  const usual = await flagsNow();
  expect(during).not.toBe(usual);
  expect(await withRoomForBuffers(() => withRoomForBuffers(flagsNow).then(flagsNow))).toBe(during);
  await expect(withRoomForBuffers(() => Promise.reject(new Error('cut off')))).rejects.toThrow('cut off');
  expect(await flagsNow()).toBe(usual);

  capHeapGrowth();
  const capped = await flagsNow();
  expect([usual, during]).not.toContain(capped);
  expect([await withRoomForBuffers(flagsNow), await flagsNow()]).toEqual([capped, capped]);
  setFlagsFromString('--heap-growing-percent=0');
});

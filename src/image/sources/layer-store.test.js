import { expect, test } from 'vitest';
import { LayerStore } from './layer-store.js';

const MB = 1024 * 1024;

function newStore() {
  const pool = { searches: { values: [], needleSets: [] } };
  const store = new LayerStore({ pool, queues: { admission: (step) => step() }, diskBytes: Infinity });
  const admit = (sizes) => {
    const image = { info: { diffIds: Object.keys(sizes) }, layers: Object.values(sizes).map((size) => ({ size })) };
    return store.admit(image, false);
  };
  return { store, admit };
}

const isAdmitted = (admission) =>
  Promise.race([admission.then(() => true), new Promise((resolve) => setImmediate(resolve, false))]);

test("an image waits while others' tables are large, but not for a base that it shares", async () => {
  const { store, admit } = newStore();
  const [base, own] = await admit({ base: MB, first: MB });
  store.noteWeight(base, 900_000);
  store.noteWeight(own, 10);
  const second = await admit({ base: MB, second: MB });
  store.noteWeight(second[1], 300_000);
  const third = admit({ base: MB, third: MB });
  expect([await isAdmitted(third), await isAdmitted(admit({ base: MB, second: MB }))]).toEqual([false, true]);
  store.release(second);
  store.release(second);
  expect(await isAdmitted(third)).toBe(true);
});

test('a large layer keeps others waiting until it turns out to have few files', async () => {
  const { store, admit } = newStore();
  const [large] = await admit({ large: 4000 * MB });
  const next = admit({ next: MB });
  expect(await isAdmitted(next)).toBe(false);
  store.noteWeight(large, 3);
  expect(await isAdmitted(next)).toBe(true);
});

test('of the idle layers, a base and those of the last image stay, and not a large one that one image had', async () => {
  const { store, admit } = newStore();
  const use = async (name) => {
    const records = await admit({ base: MB, [name]: MB });
    for (const record of records) store.noteWeight(record, 60_000);
    store.release(records);
    return records;
  };
  const [[base, first], [, second]] = [await use('first'), await use('second')];
  const again = await admit({ base: MB, first: MB, second: MB });
  expect([base, first, second].map((record, at) => record === again[at])).toEqual([true, false, true]);
});

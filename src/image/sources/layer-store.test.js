import { expect, test } from 'vitest';
import { LayerStore } from './layer-store.js';

const MB = 1024 * 1024;

function newStore(diskBytes = Infinity) {
  const pool = { searches: { values: [], needleSets: [] } };
  const store = new LayerStore({ pool, queues: { admission: (step) => step() }, diskBytes });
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

test('an idle layer is dropped for the disk that its copy takes, whatever size was guessed', async () => {
  const { store, admit } = newStore(4 * MB);
  const records = await admit({ large: 0, small: 3 * MB });
  await records[0].keep('copy', (spool) => spool.collect([Buffer.alloc(2 * MB)], Infinity), 1);
  await records[1].keep('copy', (spool) => spool.collect([Buffer.alloc(10)], Infinity), 1);
  store.release(records);
  const again = await admit({ large: 0, small: 3 * MB });
  expect(records.map((record, at) => record === again[at])).toEqual([false, true]);
  store.close();
});

test('a damaged copy of a layer is got anew, and a sound one is not', async () => {
  const [record] = await newStore().admit({ layer: MB });
  const copies = () => Promise.all(['damaged', 'sound'].map((key) => record.keep(key, async () => ({}), 1)));
  const first = await copies();
  record.discard(first[0]);
  expect((await copies()).map((copy, at) => copy === first[at])).toEqual([false, true]);
});

import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { checkOptions } from './options.js';
import { createQueues, queuesOfTarget } from './scheduler.js';

test("an earlier target's next step goes before the waiting steps of later ones, also after a failure", async () => {
  const queues = createQueues(checkOptions({ proveJobs: 1 }));
  const order = [];
  const work = async (rank) => {
    const { proofs } = queuesOfTarget(queues, rank);
    const step = async (name) => {
      order.push(`${name} ${rank}`);
      await new Promise(setImmediate);
      if (name === 'first') throw new Error(`failed ${rank}`);
    };
    const { message } = await proofs(() => step('first')).catch((error) => error);
    await proofs(() => step('tries'));
    return message;
  };
  expect(await Promise.all([0, 1, 2, 3].map(work))).toEqual([0, 1, 2, 3].map((rank) => `failed ${rank}`));
  expect(order.indexOf('tries 0')).toBeLessThan(order.indexOf('first 2'));
  expect(order.indexOf('tries 1')).toBeLessThan(order.indexOf('first 3'));
});

test("a late target's jobs on the threads keep their place among those of the whole run", async () => {
  const queues = createQueues(checkOptions({}));
  const order = [];
  const add = ({ threads }, name) => threads(async () => order.push(name));
  const shared = () => Array.from({ length: 20 }, () => add(queues, 'shared'));
  await Promise.all([...shared(), add(queuesOfTarget(queues, 9), 'own'), ...shared()]);
  expect(order.indexOf('own')).toBe(20);
});

test('a step that went ahead of others is let go while those still wait', async () => {
  const { results } = createQueues(checkOptions({}));
  const never = () => new Promise(() => {});
  const goAhead = (held) => results(async () => held.length, 0).then(() => new WeakRef(held));
  void results(() => new Promise(setImmediate));
  for (const step of [never, never]) void results(step, 1);
  const held = await goAhead(['a view']);
  await new Promise(setImmediate);
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  expect(held.deref()).toBeUndefined();
});

import { afterEach, expect, test, vi } from 'vitest';
import { TrialRun } from './trial.js';
import { Trials } from './trials.js';

afterEach(() => vi.restoreAllMocks());

/** What happens to each set of containers, by its number, in so many trials that all expect another. */
async function eventsOf(count, { preparesAhead = true, subnet, broken, takes = 0, running = [] } = {}) {
  const [events, runs] = [[], []];
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  vi.spyOn(TrialRun.prototype, 'countRunning').mockImplementation(async () => running.shift() ?? 2);
  for (const name of ['prepare', 'finish', 'close'])
    vi.spyOn(TrialRun.prototype, name).mockImplementation(async function () {
      const number = runs.indexOf(this) + 1 || runs.push(this);
      events.push(`${name} ${number}`);
      if (name === 'prepare' && number === broken) throw new Error('not ready');
      if (name === 'finish') now += await new Promise((resolve) => setImmediate(resolve, takes));
      return {};
    });
  const service = { name: 'main', networks: [{ network: 'default', subnet }], mounts: [], dependsOn: {} };
  const members = new Map([[service, { service, info: { config: {} } }]]);
  const trials = new Trials({ task: { services: [service] }, members, network: 'none' }, preparesAhead);
  const plan = { step: { agent: {}, tests: {} }, earlier: [], action: [], hasNext: true };
  for (let at = 0; at < count; at++) await trials.run(plan);
  await trials.close();
  return events.join(', ');
}

const IN_TURN = 'prepare 1, finish 1, close 1, prepare 2, finish 2, close 2';
const AFTER_A_DISCARD = 'prepare 1, prepare 2, finish 1, close 1, close 2, prepare 3, finish 3, close 3';

test.each([
  ['are prepared ahead', {}, 'prepare 1, prepare 2, finish 1, close 1, prepare 3, finish 2, close 2, close 3'],
  ['wait their turn with one job', { preparesAhead: false }, IN_TURN],
  ['wait their turn with a fixed subnet', { subnet: '10.9.0.0/24' }, IN_TURN],
  ['are made anew where that failed', { broken: 2 }, AFTER_A_DISCARD],
  ['are made anew after a long wait', { takes: 31_000 }, AFTER_A_DISCARD],
  [
    'are made anew where one has ended during the trial',
    { running: [2, 2, 1] },
    'prepare 1, prepare 2, finish 1, close 1, prepare 3, finish 2, close 2, close 3, prepare 4, finish 4, close 4',
  ],
])("the next trial's containers %s", async (_, options, events) => {
  expect(await eventsOf(2, options)).toBe(events);
});

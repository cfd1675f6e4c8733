import { spawnSync } from 'node:child_process';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';

/** Each commit tries other faults, and the same ones each time. Outside a checkout it is 0. */
const SEED = Number.parseInt(spawnSync('git', ['rev-parse', 'HEAD']).stdout?.toString().slice(0, 7), 16) || 0;

const refuse = (status) => (response) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end('{"message":"injected"}');

/** Each takes the response and the proxy's `forward`. */
const FAULTS = {
  drop: (response) => response.destroy(),
  // The call takes effect, and half of its reply arrives.
  cut: (response, forward) =>
    forward(async (reply) => {
      const body = await buffer(reply).catch(() => Buffer.alloc(0));
      response.writeHead(reply.statusCode, reply.headers).write(body.subarray(0, body.length >> 1));
      // A stream with no stated length just ends, and looks whole.
      if (reply.headers['content-length'] || reply.headers['transfer-encoding'])
        setTimeout(() => response.destroy(), 20);
      else response.end();
    }),
  stall: () => {},
  500: refuse(500),
  429: refuse(429),
};

/** Every fault at every call with ALL_FAULTS=1, which takes some minutes; else a seeded share of them. */
export function faultCases(calls, share) {
  const all = Array.from({ length: calls }, (_, call) => Object.keys(FAULTS).map((fault) => ({ call, fault }))).flat();
  return process.env.ALL_FAULTS
    ? all
    : fc.sample(fc.shuffledSubarray(all, { minLength: share, maxLength: share }), { seed: SEED, numRuns: 1 })[0];
}

export const injecting =
  ({ call, fault }) =>
  (_request, response, forward, at) =>
    at === call ? FAULTS[fault](response, forward) : forward();

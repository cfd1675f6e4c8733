#!/usr/bin/env node
import { constants } from 'node:os';
import { CommanderError } from 'commander';
import { prefilter } from '../scan/secrets/prefilter.js';
import { messageOf, UsageError } from '../util/errors.js';
import { capHeapGrowth } from '../util/garbage.js';
import type { Invocation } from './invocation.js';
import { createProgram } from './program.js';
import { markOutStale } from './refused-run.js';
import { warn } from './terminal.js';

const WRONG_USAGE = 2;
const NOT_EXAMINED = 3;

capHeapGrowth();

// Should Node run out of work before there is a verdict, that must not look like a clean result.
process.exitCode = NOT_EXAMINED;

const stopper = new AbortController();
const invocation: Invocation = { signal: stopper.signal, exitCode: NOT_EXAMINED };
let signalCode: number | undefined;

for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
  // npm and timeout deliver a signal twice, so a repeat must not cut the clean-up short.
  process.on(name, () => {
    signalCode ??= 128 + constants.signals[name];
    stopper.abort(new Error(`stopped by ${name}`));
    if (process.argv.includes('-')) process.stdin.destroy();
  });
}
// Whoever writes sees the error; unheard, it would end the process before the clean-up.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
process.on('uncaughtException', (error) => {
  warn(`internal error: ${messageOf(error)}`);
  signalCode ??= NOT_EXAMINED;
  process.exitCode = signalCode;
  stopper.abort(error);
});

async function main(): Promise<number> {
  try {
    prefilter();
  } catch (error) {
    // Without it no message can be searched for secrets. This one quotes nothing of the user's.
    process.stderr.write(`audit-cleanroom: ${messageOf(error)}\n`);
    await markOutStale(process.argv.slice(2), stopper.signal);
    return NOT_EXAMINED;
  }
  try {
    await createProgram(invocation).parseAsync();
    return invocation.exitCode;
  } catch (error) {
    if (error instanceof CommanderError) {
      if (error.exitCode === 0) return 0;
      await markOutStale(process.argv.slice(2), stopper.signal);
      return WRONG_USAGE;
    }
    warn(messageOf(error));
    return error instanceof UsageError ? WRONG_USAGE : NOT_EXAMINED;
  }
}

const code = await main();
process.exitCode = signalCode ?? code;

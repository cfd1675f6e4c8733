import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { brief, ROOT } from '../../scripts/lib/samples.mjs';
import { fileWith, folderWith } from './files.js';
import { withReport } from './reports.js';

export const MAIN = join(ROOT, 'dist/cli/main.js');

/** Node parses extra certificates at each start, and what reaches only loopback needs none. */
export function loopbackEnv() {
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  return inherited;
}

/** Runs the built command, in an empty folder unless told otherwise. The promise carries the `child`. */
export function cli(args, { env, cwd = folderWith(), input } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...loopbackEnv(), NO_COLOR: '1', ...env } });
  child.stdin.end(input);
  const result = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return Object.assign(
    result.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })),
    { child },
  );
}

/** Nothing is pulled unless a test says so. */
export async function auditJson(args, { config, ...options } = {}) {
  const flags = ['-f', 'json', '--pull', 'never', ...(config ? ['-c', fileWith('config.json', config)] : [])];
  return withReport(await cli([...flags, ...[args].flat()], options));
}

/** Each image of a report, by its id: its findings and gaps in short form. */
export const verdicts = ({ report }) =>
  Object.fromEntries(
    report.images.map(({ id, findings, gaps }) => [
      id,
      [...findings.map(brief).sort(), ...gaps.map(({ probe }) => `gap ${probe}`)],
    ]),
  );

export const quick = (args, options) => auditJson(['--quick', ...[args].flat()], options);
export const noStart = (args, options) => auditJson(['--no-start', ...[args].flat()], options);

export async function until(condition) {
  for (let tries = 0; tries < 1200; tries++) {
    const value = await condition();
    if (value) return value;
    await sleep(50);
  }
  throw new Error('the condition never came true');
}

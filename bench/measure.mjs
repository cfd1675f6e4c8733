import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ROOT } from '../scripts/lib/samples.mjs';
import { docker } from '../test/support/images.js';
import { ENGINE, startProxy } from '../test/support/proxy.js';

export const IS_ROOT = process.getuid?.() === 0;
export const scratch = mkdtempSync(join(tmpdir(), 'cleanroom-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
export const newFolder = () => mkdtempSync(join(scratch, 'f-'));

/** Wall-clock seconds of a command, which has to end with one of `codes`. */
export async function timed(program, args, codes = [0], env = {}) {
  const started = performance.now();
  const child = spawn(program, args, {
    cwd: scratch,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const [[code], stdout, stderr] = await Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  if (!codes.includes(code))
    throw new Error(`${program} exited with ${code}:\n${stdout.slice(0, 3000)}\n${stderr.slice(-1000)}`);
  return { seconds: (performance.now() - started) / 1000, stdout, stderr };
}

const REPORT_USAGE = `data:text/javascript,process.on('exit',()=>console.error('usage',JSON.stringify(process.resourceUsage())))`;

/** Lays an empty folder over the engine's, for the command alone. Most users but root cannot read in those. */
async function withoutStorage(command) {
  const folders = [(await docker.info()).DockerRootDir, '/var/lib/containerd'].filter(existsSync);
  const hide = folders.map((folder) => `mount -t tmpfs none '${folder}'`);
  return ['unshare', '--mount', 'sh', '-ec', [...hide, 'exec "$@"'].join('\n'), 'sh', ...command];
}

/** The built command, with an empty cache unless one is given. Memory and CPU are those of the process with its threads. */
export async function audit(args, options = {}) {
  const { cache = newFolder(), codes, env, project = ROOT, command = 'audit', hidesStorage } = options;
  const flags = ['-f', 'json', '--pull', 'never', '--cache-dir', cache];
  const whole = [process.execPath, '--import', REPORT_USAGE, join(project, 'dist/cli/main.js'), command, ...flags];
  const [program, ...first] = hidesStorage && IS_ROOT ? await withoutStorage(whole) : whole;
  const { seconds, stdout, stderr } = await timed(program, [...first, ...args], codes, env);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse([...stderr.matchAll(/^usage (.*)/gm)].at(-1)[1]);
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  return { seconds, cpuSeconds, megabytes: Math.round(maxRSS / 1000), report: JSON.parse(stdout) };
}

/** Through a proxy of the engine on TCP, so all layers come by export. */
export async function auditCountingExports(args, options) {
  const proxy = await startProxy(ENGINE);
  const run = await audit(args, { ...options, env: { DOCKER_HOST: `tcp://${proxy.host}` } }).finally(proxy.close);
  return { ...run, exports: proxy.calls.filter((call) => call.includes('/images/get')).length };
}

/** Runs the contenders in turn, three times over, and gives the median run of each. */
export async function sideBySide(...contenders) {
  const runs = contenders.map(() => []);
  for (let round = 0; round < 3; round++)
    for (const [index, contender] of contenders.entries()) runs[index].push(await contender());
  return runs.map((each) => each.sort((a, b) => a.seconds - b.seconds)[1]);
}

export const seconds = (run) => `${run.seconds.toFixed(1)} s`;

export const beside = (ours, name, theirs) =>
  `${seconds(ours)}, ${name} ${seconds(theirs)}: ${(ours.seconds / theirs.seconds).toFixed(2)} times the time`;

export const skipped = (what, why) => console.log(`skip ${what}: ${why}`);

export function verdict(what, figure, isMet) {
  console.log(`${isMet ? 'ok  ' : 'FAIL'} ${what}: ${figure}`);
  if (!isMet) process.exitCode = 1;
}

/** Both are in times the other's time. Past `target` is a miss, and past `limit` a slowdown, which fails the run. */
export function holdBeside(what, [ours, theirs], name, { target, limit }) {
  const [ratio, figure] = [ours.seconds / theirs.seconds, beside(ours, name, theirs)];
  if (ratio > target && ratio <= limit) console.log(`miss ${what}: ${figure}, where the target is ${target}`);
  else verdict(what, figure, ratio <= limit);
}

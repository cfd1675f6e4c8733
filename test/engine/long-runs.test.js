import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { shardOf } from '../../src/report/shard.js';
import { cli, MAIN, noStart, quick, until } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { docker, imageParts, makeImage, withFiles } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { startRegistry } from '../support/registry.js';
import { withReport } from '../support/reports.js';
import { random } from '../support/tokens.js';

const timeless = (report) => ({ ...report, startedAt: '', finishedAt: '' });

test('each target falls in exactly one shard, and shards differ by at most one', () => {
  const property = fc.property(fc.nat(300), fc.integer({ min: 1, max: 40 }), (length, count) => {
    const list = Array.from({ length }, (_, at) => at);
    const shards = Array.from({ length: count }, (_, at) => shardOf(list, at + 1, count));
    const sizes = shards.map((shard) => shard.length);
    expect([shards.flat(), Math.max(...sizes) - Math.min(...sizes) <= 1]).toEqual([list, true]);
  });
  fc.assert(property, { seed: 6 });
});

describe.concurrent('long runs', () => {
  test('merged shards are the report of one run, and incomplete where one is missing', async () => {
    const images = await Promise.all([{}, { 'tmp/allowed': '' }, {}, { 'tmp/a': '' }].map((files) => withFiles(files)));
    const config = { images, allow: ['/tmp/allowed', '/tmp/unused', { path: '/tmp/a', expires: '2020-01-01' }] };
    const whole = await noStart([], { config });
    const shards = await Promise.all(
      [1, 2, 3].map(async (at) => fileWith('r.json', (await noStart(['--shard', `${at}/3`], { config })).stdout)),
    );
    const merge = (...files) => cli(['merge', '-f', 'json', ...files]);
    const merged = withReport(await merge(...shards.toReversed()));
    expect([merged.code, timeless(merged.report)]).toEqual([1, timeless(whole.report)]);
    const partial = withReport(await merge(shards[0], shards[1]));
    expect([partial.code, partial.report.images[3]]).toMatchObject([3, { target: images[3], status: 'incomplete' }]);
    expect([
      (await merge(shards[0], shards[0])).code,
      (await merge(shards[0], fileWith('w', whole.stdout))).code,
    ]).toEqual([2, 2]);
  });

  test('--resume goes on after a crash, and audits again what has changed', async () => {
    const [first, second] = await Promise.all([makeImage(), withFiles({ 'tmp/a': '' })]);
    let isStalling = true;
    const proxy = await startProxy(
      ENGINE,
      (request, _, forward) => (isStalling && request.url.includes(second)) || forward(),
    );
    const out = folderWith();
    const env = { DOCKER_HOST: `tcp://${proxy.host}` };
    const args = [first, second, '--out', out, '--resume'];
    const crashing = cli(['--quick', ...args], { env });
    await until(
      () =>
        existsSync(join(out, '.resume')) && readdirSync(join(out, '.resume')).some((name) => !name.endsWith('.tmp')),
    );
    crashing.child.kill('SIGKILL');
    isStalling = false;
    const resume = async (options) => {
      proxy.calls.length = 0;
      const { report } = await quick(args, { env, ...options });
      return [proxy.calls.filter((call) => call.includes('/containers/create')).length, report.summary.failed];
    };
    expect([await resume(), await resume()]).toEqual([
      [1, 1],
      [0, 1],
    ]);
    await makeImage({ tag: first, layers: [{ 'tmp/b': '' }] });
    expect([await resume(), await resume({ config: { allow: ['/tmp/*'] } })]).toEqual([
      [1, 2],
      [2, 0],
    ]);
    await proxy.close();
  });

  test('merge refuses shards that looked for different things', async () => {
    const images = [await makeImage(), await makeImage()];
    const shard = async (at, flags = [], options = {}) => {
      const { stdout } = await quick([...images, '--shard', `${at}/2`, '--secret-env', 'KEY', ...flags], {
        env: { KEY },
        ...options,
      });
      return fileWith('r.json', stdout);
    };
    const KEY = random(20);
    const first = await shard(1, ['--answers', fileWith('a', 'one')]);
    const refusal = async (flags, options) => {
      const { stderr } = await cli([
        'merge',
        first,
        await shard(2, ['--answers', fileWith('a', 'one'), ...flags], options),
      ]);
      return /different (?!things)(.*)/.exec(stderr)?.[1];
    };
    expect([
      await refusal([]),
      await refusal(['--trace']),
      await refusal([], { config: { watch: ['/srv'] } }),
      await refusal(['--answers', fileWith('b', 'two')]),
      await refusal([], { env: { KEY: random(20) } }),
    ]).toEqual([
      undefined,
      'uses of --trace',
      'configs, presets or options',
      'answers',
      'values of --secret-env or --decoy-env',
    ]);
  });

  test('--resume asks the registry about a tag whose image was removed', async () => {
    const registry = await startRegistry();
    const proxy = await startProxy({ port: registry.port });
    const args = [`${proxy.host}/moving:1`, '--pull', 'missing', '--remove-pulled', '--resume', '--out', folderWith()];
    const base = { base: random(30) };
    await registry.push('moving', '1', await imageParts({ base, config: { Cmd: null } }));
    const first = await noStart(args);
    proxy.calls.length = 0;
    const again = await noStart(args);
    const calls = [...proxy.calls];
    await registry.push('moving', '1', await imageParts({ base, layers: [{ 'tmp/leak': '' }] }));
    expect([first.code, again.code, (await noStart(args)).code]).toEqual([0, 0, 1]);
    expect(calls).toEqual(['HEAD /v2/moving/manifests/1']);
    await proxy.close();
    registry.close();
  });

  test('--remove-pulled holds a few images at a time, pulls their base once, and waits out a rate limit', async () => {
    const registry = await startRegistry();
    const base = { base: random(30) };
    const tags = Array.from({ length: 14 }, (_, at) => `t${at}`);
    for (const tag of tags) await registry.push('fleet', tag, await imageParts({ base, layers: [{ own: tag }] }));
    let refusals = 2;
    let mostHeld = 0;
    const held = async () => (await docker.listImages({ filters: { reference: [`${proxy.host}/fleet`] } })).length;
    const proxy = await startProxy({ port: registry.port }, async (request, response, forward) => {
      if (request.url.endsWith('/manifests/t5') && refusals-- > 0) return response.writeHead(429).end();
      mostHeld = Math.max(mostHeld, await held());
      forward();
    });
    const { report } = await noStart([
      ...tags.map((tag) => `${proxy.host}/fleet:${tag}`),
      '--pull',
      'missing',
      '--remove-pulled',
    ]);
    const downloads = proxy.calls.filter((call) => call.startsWith('GET /v2/fleet/blobs/'));
    expect([report.summary.passed, await held(), mostHeld <= 5, downloads.length]).toEqual([14, 0, true, 1 + 2 * 14]);
    await proxy.close();
    registry.close();
  });
});

test('a run has --out to itself, and what fails or is killed leaves no report that looks current', async () => {
  const [image, out] = [await makeImage(), folderWith()];
  const state = () => readdirSync(out).filter((name) => name.startsWith('report.json'));
  const codeOf = async (...args) => [(await cli([...args, '--out', out])).code, ...state()];
  const audit = (...flags) => codeOf(image, '--no-start', '--pull', 'never', ...flags);
  const merge = (...flags) => codeOf('merge', join(out, 'report.json'), ...flags);
  const [CURRENT, REFUSED] = [
    [0, 'report.json'],
    [2, 'report.json.stale'],
  ];
  expect([await audit(), await merge('--nonsense'), await merge()]).toEqual([CURRENT, REFUSED, CURRENT]);
  expect([await audit('--nonsense'), await merge(), await audit()]).toEqual([REFUSED, REFUSED, CURRENT]);

  // It waits for its list of targets, on a pipe that stays open.
  const waiting = spawn(process.execPath, [MAIN, '--targets', '-', '-o', out], { cwd: folderWith() });
  await until(() => state()[0] === 'report.json.stale');
  const second = await cli([image, '--no-start', '--out', out]);
  waiting.kill('SIGKILL');
  await once(waiting, 'exit');
  expect([second.code, second.stderr]).toEqual([2, expect.stringContaining('another run is writing to')]);
  expect([state(), await audit()]).toEqual([['report.json.stale'], CURRENT]);
});

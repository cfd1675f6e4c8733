import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { audit, UsageError } from '../../src/index.js';
import { quick } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { makeImage, running, withFiles } from '../support/images.js';
import { digest } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

describe.concurrent('the allowlist and the report', () => {
  test('globs, pins, scope and expiry', async () => {
    const files = ['fixtures/.a/b', 'pinned', 'changed', 'mine', 'theirs', 'old', 'today'];
    const name = await withFiles({
      ...Object.fromEntries(files.map((file) => [`tmp/${file}`, file])),
      'tmp/fixtures/key': githubToken(),
    });
    const allow = [
      '/tmp/fixtures/**',
      { path: '/tmp/pinned', sha256: digest('pinned') },
      { path: '/tmp/changed', sha256: digest('before') },
      { path: '/tmp/mine', images: 'cleanroom-test/*', reason: 'ours' },
      { path: '/tmp/theirs', images: ['other/*'] },
      { path: '/tmp/old', expires: '2020-01-01' },
      { path: '/tmp/today', expires: '2999-01-01' },
    ];
    const { findings, report, image } = await quick(name, { config: { allow } });
    expect(findings).toEqual([
      'error secret /tmp/fixtures/key',
      ...['changed', 'old', 'theirs'].map((file) => `error unexpected-file /tmp/${file}`),
    ]);
    expect(image.findings.find(({ path }) => path === '/tmp/old').message).toContain('expired on 2020-01-01');
    expect(image.allowed.find(({ path }) => path === '/tmp/mine').allowedBy.reason).toBe('ours');
    expect(report.allowlist).toMatchObject({ unused: [{ path: '/tmp/changed' }], expired: [{ path: '/tmp/old' }] });
  });

  test('a fingerprint silences a finding or a gap, also in a rebuilt image', async () => {
    const description = { config: { Env: [`K=${githubToken()}`], Cmd: ['sh', '-c', 'exit 1'] } };
    const { image } = await quick(await makeImage(description));
    const allow = [...image.findings, ...image.gaps].map(({ fingerprint }) => ({ fingerprint }));
    const rebuilt = await quick(await makeImage(description), { config: { allow } });
    expect([rebuilt.code, rebuilt.image.allowed.length]).toEqual([0, 2]);
  });

  test('the command, --out and the library give the same report but for times', async () => {
    const name = await running('sleep 500 & touch /tmp/b /tmp/a');
    const out = folderWith();
    const { report } = await quick([name, '--out', out]);
    const again = await audit({ targets: [name], quick: true, config: {}, pull: 'never' });
    expect(JSON.parse(readFileSync(join(out, 'report.json')))).toEqual(report);
    expect(readdirSync(join(out, 'images'))).toHaveLength(1);
    expect({ ...again, startedAt: 0, finishedAt: 0 }).toEqual({ ...report, startedAt: 0, finishedAt: 0 });
    await expect(audit({ targets: [name], quik: true })).rejects.toThrow(UsageError);
  });

  test('--fail-on warning fails on a name alone', async () => {
    const name = await makeImage({ config: { Env: ['DB_PASSWORD=hunter22'] } });
    expect([(await quick(name)).code, (await quick([name, '--fail-on', 'warning'])).code]).toEqual([0, 1]);
  });
});

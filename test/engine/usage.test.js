import { describe, expect, test } from 'vitest';
import { ALL_OPTIONS } from '../../src/run/options.js';
import { cli } from '../support/command.js';
import { fileWith } from '../support/files.js';
import { bash, projectWith } from '../support/project.js';
import { githubToken } from '../support/tokens.js';

describe.concurrent('wrong usage is exit 2, with the cause', () => {
  test.each([
    [['--jobs', '0'], '--jobs: must be 1 or more'],
    [['--timeout', 'soon'], '--timeout: must be a time'],
    [['--filter', '('], '--filter is not a valid regular expression'],
    [['--exclude', 'a/'], 'no target selected'],
    [['--secret-env', 'NOT_SET_HERE'], 'is not set'],
    [['--secret-env', 'NO_COLOR'], 'shorter than 8'],
    [['--pass-env=A'], "unknown option '--pass-env"],
    [[`--token=${githubToken()}`], "'--token=[redacted]'"],
    [['-c', 'nowhere.json'], 'cannot read nowhere.json: no such file'],
  ])('%s', async (flags, message) => {
    const { code, stderr } = await cli(['a/b', ...flags]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  });

  test.each([
    [{ patch: 'absent.patch' }, 'no such file'],
    [{ answers: ['absent'] }, 'no such file'],
    [{ testPatch: 'config.json' }, 'is not a unified diff'],
  ])('%j is wrong usage', async (config, message) => {
    expect(await cli(['a', '-c', fileWith('config.json', config)])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

test('where WebAssembly cannot run, nothing is examined and the cause is named', async () => {
  const { code, stderr } = await cli(['a/b'], { env: { NODE_OPTIONS: '--jitless' } });
  expect([code, stderr]).toEqual([3, expect.stringContaining("the scanner's WebAssembly cannot run here")]);
});

test('--help shows a dozen options, and `help all` every one', async () => {
  const [short, all] = await Promise.all([['--help'], ['help', 'all']].map((args) => cli(args)));
  const missing = Object.values(ALL_OPTIONS).filter(({ flag }) => !all.stdout.includes(flag));
  expect([short.stdout.match(/^ {2}-/gm).length, missing, short.code, all.code]).toEqual([12, [], 0, 0]);
  expect(all.stdout).toMatch(/--version.*--all-images.*--dry-run.*--pass-env/s);
});

test.each([
  ['audit', 0],
  ['nothing', 2],
])('help %s exits %i', async (name, code) => {
  expect((await cli(['help', name])).code).toBe(code);
});

test.each([
  ['has no room', 'ulimit -f 0'],
  ['has a folder in the place of a report', 'mkdir -p out/report.html'],
])('an --out that %s fails before the audit', async (_, spoil) => {
  const { code, output } = await bash(`${spoil}; audit-cleanroom a/b --pull never --out out`, projectWith());
  expect([code, output]).toEqual([2, expect.stringMatching(/^audit-cleanroom: --out: cannot write to out: /)]);
});

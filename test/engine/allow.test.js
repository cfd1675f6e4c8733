import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { withFiles } from '../support/images.js';
import { bash, projectWith } from '../support/project.js';

const FINGERPRINT = '0123456789abcdef';

describe.concurrent('allow', () => {
  test('the command that the report shows silences that image alone, and --report the others', async () => {
    const [one, two] = await Promise.all([1, 2].map((at) => withFiles({ 'tmp/left': '', own: `${at}` })));
    const cwd = projectWith({ 'my config.json': '{\n  // ours\n  "allow": []\n}\n' });
    const run = (words) => bash(`audit-cleanroom ${words} -c 'my config.json'`, cwd);
    const [, command, fingerprint] = /^ {2}allow (npx audit-cleanroom allow (\w+).*)/m.exec(
      (await run(`${one} --quick`)).output,
    );
    expect(await bash(command, cwd)).toMatchObject({ code: 0 });
    expect((await run(`${one} ${two} --quick --out audit-report`)).output).toMatch(/^✓ .*\n✗ /m);

    expect(await run(`allow ${fingerprint} --reason 'an input' --expires 2999-01-01`)).toEqual({
      code: 0,
      output: expect.stringMatching(
        /^Allowed unexpected-file \/tmp\/left in \S+ until 2999-01-01.\nWrote my config.json.\n$/,
      ),
    });
    expect((await run(`${one} ${two} --quick`)).code).toBe(0);
    expect(readFileSync(join(cwd, 'my config.json'), 'utf8')).toMatch(
      /^{\n {2}\/\/ ours\n {2}"allow": \[\n.*,\n.*\n {2}]\n}\n$/,
    );
  });

  test("a pasted command does not replace the user's reason, and any other shows what it replaces", async () => {
    const config = JSON.stringify({ allow: [{ fingerprint: FINGERPRINT, images: 'a', reason: 'TICKET-12' }] });
    const cwd = folderWith({ 'audit.config.json': config });
    const allow = (reason) => cli(['allow', FINGERPRINT, '--image', 'a', '--reason', reason], { cwd });
    expect([(await allow('WHY')).code, readFileSync(join(cwd, 'audit.config.json'), 'utf8')]).toEqual([2, config]);
    expect(await allow('new')).toMatchObject({ code: 0, stdout: expect.stringContaining('reason was "TICKET-12"') });
  });

  test.each([
    [[FINGERPRINT, '--all-images'], 'say why'],
    [['/tmp/left', '--reason', 'a'], 'is not a fingerprint'],
    [[FINGERPRINT, '--reason', 'a'], 'for which images?'],
    [[FINGERPRINT, '--reason', 'a', '--all-images', '--expires', '2020-01-01'], '2020-01-01 has passed'],
    [
      [FINGERPRINT, '--reason', 'a', '--report', join(process.cwd(), 'test/fixtures/report-0320dbb.json')],
      'has no finding',
    ],
  ])('%j is wrong usage, and writes nothing', async (args, message) => {
    const cwd = folderWith();
    const { code, stderr } = await cli(['allow', ...args], { cwd });
    expect([code, stderr, existsSync(join(cwd, 'audit.config.json'))]).toEqual([
      2,
      expect.stringContaining(message),
      false,
    ]);
  });
});

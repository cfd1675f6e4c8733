import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { librariesOf, which } from '../../scripts/lib/host-tools.mjs';
import { buildImage, copyProgram } from '../../scripts/lib/samples.mjs';
import { auditJson, noStart, quick } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { running } from '../support/images.js';
import { encode, githubToken } from '../support/tokens.js';

const TRACE = ['--trace', '--settle', '2s'];

describe.concurrent('--trace', () => {
  test('each of 100 secrets in the arguments of a command that lives a millisecond is caught', async () => {
    const lines = Array.from({ length: 100 }, () => `/bin/true ${encode(githubToken(), 'base64')}`);
    const name = await running('', { files: { 'login.sh': lines.join('\n') }, User: 'agent' });
    const config = { setup: 'sh /login.sh' };
    const { findings, gaps } = await quick([name, '--trace'], { config });
    expect([findings, gaps]).toEqual([Array(100).fill('error secret true'), []]);
    expect((await quick(name, { config })).findings).toEqual([]);
    expect((await noStart(name)).findings).toEqual(Array(100).fill('error secret /login.sh'));
  });

  test("the entrypoint's programs and their variables reach the checks, and the tracer does not", async () => {
    const name = await running('BRIEF=1 /bin/true now', { User: 'agent' });
    const config = { allowEnv: [], allowProcesses: ['sh /start.sh', 'sleep *'], forbid: ['/.*'] };
    const { findings, gaps, image } = await auditJson([name, ...TRACE], { config });
    expect([findings, gaps]).toEqual([['error unexpected-env BRIEF', 'error unexpected-process /bin/true now'], []]);
    expect(JSON.stringify(image)).not.toContain('audit-cleanroom-');
  });

  test('a program whose arguments the kernel hides is a gap', async () => {
    expect((await quick([await running('su agent -c true'), ...TRACE])).gaps).toEqual([
      expect.stringMatching(/^trace /),
    ]);
  });

  test('the shipped Dockerfile makes a toolbox, and with none there is a gap that says so', async () => {
    await buildImage(
      folderWith({ Dockerfile: 'FROM cleanroom-sample/base\nCOPY root /' }),
      'cleanroom-sample/tools',
      (context) => {
        copyProgram('strace', `${context}/root`);
        // Stands in for Debian's ldd, which is a bash script.
        writeFileSync(`${context}/root/usr/bin/ldd`, `#!/bin/sh\necho ${librariesOf(which('strace')).join(' ')}`, {
          mode: 0o755,
        });
      },
    );
    const dockerfile = readFileSync('toolbox/Dockerfile', 'utf8').replace(
      'debian:stable-slim',
      'cleanroom-sample/tools',
    );
    await buildImage(folderWith({ Dockerfile: dockerfile }), 'cleanroom-sample/toolbox');
    const name = await running('');
    const traced = await quick([name, ...TRACE, '--toolbox', 'cleanroom-sample/toolbox']);
    expect([traced.code, traced.image.activity.programs[0].argv]).toEqual([0, ['sh', '/start.sh']]);
    const { code, image } = await quick([name, '--trace', '--toolbox', 'cleanroom-test/none']);
    expect([code, image.gaps]).toMatchObject([
      3,
      [{ probe: 'trace', reason: expect.stringContaining('docker build') }],
    ]);
  });
});

test('a decoy is a finding in a command line, the output or a readable file, and not in its variable or a closed file', async () => {
  const careful = await running('umask 077; echo "$API_KEY" > /key');
  const careless = await running(
    '/bin/true "$(echo "$API_KEY" | base64)"; echo "$API_KEY" | base64 > /key; echo "key=$API_KEY" >&2',
  );
  const flags = [...TRACE, '--decoy-env', 'API_KEY', '--user', 'agent', '--allow-env=NONE'];
  expect(await auditJson([careful, ...flags])).toMatchObject({ code: 0, findings: [] });
  const [first, second] = await Promise.all([1, 2].map(() => auditJson([careless, ...flags])));
  expect(first.findings).toEqual(['error secret /key', 'error secret stderr', 'error secret true']);
  expect(first.image.findings[0].fix).toMatch(/0600.*standard input/);
  expect((await quick([careless, ...flags])).findings).toEqual(first.findings);
  expect(second.image.findings).toEqual(first.image.findings);
});

import { describe, expect, test } from 'vitest';
import { quick } from '../support/command.js';
import { BUSYBOX, makeImage, running } from '../support/images.js';
import { encode, githubToken, password } from '../support/tokens.js';

describe.concurrent('variables and processes', () => {
  test('--allow-env takes wildcards and negation, and sees what a process exported', async () => {
    const name = await running('export LATE=1', { Env: ['PORT=1', 'DB_HOST=a', 'DB_NAME=b'] });
    const { findings } = await quick([name, '--allow-env=PORT,DB_*,-DB_NAME']);
    expect(findings).toEqual(['error unexpected-env DB_NAME', 'error unexpected-env LATE']);
    expect((await quick([name, '--allow-env=PORT,DB_*,LATE'])).code).toBe(0);
  });

  test("allowProcesses keeps argument boundaries, and leaves out the probe's own", async () => {
    const name = await running(`sh -c 'read a < /p' 'two words' '' &`, { files: { p: { type: 'fifo' } } });
    const { findings } = await quick(name, { config: { allowProcesses: ['sleep *'] } });
    expect(findings).toEqual([`error unexpected-process sh -c 'read a < /p' 'two words' ''`]);
  });

  test.each([
    ['another user', 'sleep', ['--toolbox', 'cleanroom-test/none']],
    ['a process that forbids it', '/opt/sleep', []],
  ])('the environment of %s is read', async (_, program, flags) => {
    const script = `K=${githubToken()} su agent -c 'exec ${program} 600' &`;
    const name = await running(script, { files: { 'opt/sleep': { ...BUSYBOX, mode: 0o711 } } });
    expect(await quick([name, ...flags])).toMatchObject({ findings: ['error secret K'], gaps: [] });
  });

  test('an environment that nothing can read is a gap', async () => {
    const name = await running(`su agent -c 'exec /opt/sleep 600' &`, {
      files: { 'opt/sleep': { ...BUSYBOX, mode: 0o711 } },
    });
    expect(await quick([name, '--toolbox', 'cleanroom-test/none'])).toMatchObject({ code: 3, gaps: ['processes'] });
  });

  test('a secret is found in each place, and printed in none', async () => {
    const [inEnv, inLabel, inHistory, inOutput, inName, inFile] = Array.from({ length: 6 }, githubToken);
    const [inFlag, own, byName] = [`${password()}'x`, password(), password()];
    const script = `printf %s ${encode(inOutput, 'hex')}; echo ${encode(`x${own}`, 'base64')} >&2; exec sh -c 'read a' app --password "${inFlag}"`;
    const name = await makeImage({
      layers: [{ 'start.sh': script, [`tmp/${inName}`]: '', 'tmp/f': inFile }],
      config: { Cmd: ['sh', '/start.sh'], Env: [`A=${inEnv}`, `MY_PASSWORD=${byName}`], Labels: { build: inLabel } },
      history: [`ENV A=${inEnv}`, `ENV MY_PASSWORD=${byName}`, `|1 T=${inHistory} /bin/sh -c make`],
    });
    const { findings, stdout, stderr } = await quick([name, '--secret-env', 'OWN'], {
      env: { OWN: own },
      config: { allowProcesses: [] },
    });
    expect(findings.filter((finding) => finding.includes(' secret '))).toEqual([
      'error secret /tmp/[redacted]',
      'error secret /tmp/f',
      'error secret A',
      'error secret Labels.build',
      'error secret history',
      'error secret sh',
      'error secret stderr',
      'error secret stdout',
      'warning secret MY_PASSWORD',
    ]);
    for (const value of [inEnv, inLabel, inHistory, inOutput, inName, inFile, inFlag, own, byName]) {
      expect(stdout + stderr).not.toContain(value.slice(4, 14));
    }
  });
});

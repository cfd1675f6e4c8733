import { expect, test, vi } from 'vitest';
import { audit, run, UsageError } from '../../src/index.js';
import { makeImage, noStart, withFiles } from '../support/in-memory.js';
import { digest } from '../support/tars.js';
import { encode, githubToken, password } from '../support/tokens.js';

test.each([
  ['audit', (options) => audit(options)],
  ['run', (options) => run({ ...options, target: 'a', command: ['true'] })],
])('an error that %s throws is masked, and keeps its class', async (_, call) => {
  const [OWN, token] = [password(), githubToken()];
  vi.stubEnv('OWN', OWN);
  const error = await call({ config: `${OWN} ${token}.json`, secretEnv: ['OWN'] }).catch((each) => each);
  expect([error instanceof UsageError, error.message]).toEqual([
    true,
    'cannot read [redacted] [redacted].json: no such file',
  ]);
  expect(error.stack).not.toContain(OWN);
});

test.each([
  ['with a slash', (value) => `${value}/x`, (value) => value],
  ['in base64', (value) => value, (value) => encode(`user:${value}`, 'base64')],
])('a password that only a file tells is masked in a step %s', async (_, make, show) => {
  const value = make(password());
  const { image } = await noStart(
    await makeImage({ layers: [{ '.env': `DB_PASSWORD=${value}` }], steps: [`RUN app ${show(value)}`] }),
  );
  expect(image.layers[1].createdBy).toBe('RUN app [redacted]');
});

test('a name is masked before it is made a glob and quoted', async () => {
  const OWN = `${password()}"[+]`;
  const { image } = await noStart([await withFiles({ [`tmp/${OWN}`]: '' }), '--secret-env', 'OWN'], { env: { OWN } });
  expect(image.findings.find(({ check }) => check === 'unexpected-file').fix).toContain(
    String.raw`add "/tmp/\\[redacted\\]" to`,
  );
});

test('a file that may be a password which is known from elsewhere shows no hash', async () => {
  const value = password();
  const files = { 'tmp/a': `${value}\n`, 'tmp/b': 'short' };
  const { image } = await noStart(await withFiles(files, { Env: [`DB_PASSWORD=${value}`] }));
  expect(image.findings.flatMap(({ file }) => (file ? [file.sha256] : []))).toEqual([
    undefined,
    digest('short').slice(7),
  ]);
});

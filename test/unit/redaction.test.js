import { expect, test, vi } from 'vitest';
import { audit, run, UsageError } from '../../src/index.js';
import { Redactor } from '../../src/scan/secrets/redactor.js';
import { makeImage, noStart, withFiles } from '../support/in-memory.js';
import { digest } from '../support/tars.js';
import { encode, githubToken, password, random } from '../support/tokens.js';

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

// It does not look generated, since a step never shows such a word.
const PW = `q7${random(14, 'abcdefghijklmnopqrstuvw')}`;
const inUrl = (value) => ({ url: `postgres://app:${value}@db.internal/x` });

test.each([
  ['with a slash', { '.env': `DB_PASSWORD=${PW}/x` }, `${PW}/x`, '[redacted]'],
  ['in base64', inUrl(PW), encode(`user:${PW}`, 'base64'), '[redacted]'],
  ['within a word', inUrl(PW), `bob\\n${PW}x`, 'bob\\n[redacted]x'],
  ['without its percent-encoding', inUrl(`${PW}%409z`), `${PW}@9z`, '[redacted]'],
  ['out of its login', { 'config.json': `{"auth": "${encode(`bob:${PW}`, 'base64')}"}` }, PW, '[redacted]'],
  ['beside a token', { '.env': `T=${githubToken()}\nDB_PASSWORD=${PW}` }, PW, '[redacted]'],
  ["from a package's tests", { 'node_modules/p/test/a': inUrl(PW).url }, PW, '[redacted]'],
  ['and another word of its length is not', inUrl(PW), [...PW].reverse().join(''), [...PW].reverse().join('')],
])('a password that only a file tells is masked in a step, %s', async (_, files, word, shown) => {
  const { image } = await noStart(await makeImage({ layers: [files], steps: [`RUN app ${word}`] }));
  expect(image.layers[1].createdBy).toBe(`RUN app ${shown}`);
});

test.each([
  [`${PW}(9z`, `${PW}(9z`, '[redacted]'],
  [`${PW}$x`, `"${PW}\\$x"`, '"[redacted]"'],
  ['correcthorsebattery', 'correcthorsebattery', '[redacted]'],
  ['postgres', 'postgres', 'postgres'],
])("a variable's password is masked in a step, unless it is an everyday word: %#", async (value, word, shown) => {
  const description = { layers: [{}], steps: [`RUN app ${word}`], config: { Env: [`DB_PASSWORD=${value}`] } };
  expect((await noStart(await makeImage(description))).image.layers[1].createdBy).toBe(`RUN app ${shown}`);
});

test('a fact is masked whatever its name, and so is one line of a value', () => {
  const redactor = new Redactor([`first line\n${PW}`]);
  expect(redactor.deep({ source: githubToken(), kind: 'protected', text: `a ${PW}` })).toEqual({
    source: '[redacted]',
    kind: 'protected',
    text: 'a [redacted]',
  });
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

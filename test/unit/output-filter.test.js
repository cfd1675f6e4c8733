import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputFilter } from '../../src/scan/secrets/output-filter.js';
import { encode, githubToken, password, privateKey } from '../support/tokens.js';

function filtered(text, sizes, value) {
  const filter = new OutputFilter([{ key: 'known', value }]);
  const bytes = Buffer.from(text);
  const out = [];
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    out.push(filter.push(bytes.subarray(at, end)));
    at = end;
  }
  return Buffer.concat([...out, filter.end()]).toString();
}

test('however the output is cut, the lines before a secret come out and nothing of the secret does', () => {
  const value = `${password()}\n${password()}`;
  const secrets = [
    githubToken(),
    value,
    encode(`${'-'.repeat(50)}${value}`, 'base64').replace(/.{76}/g, '$&\n'),
    privateKey(),
  ];
  const property = fc.property(
    fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }),
    fc.constantFrom(...secrets),
    (sizes, secret) => {
      expect(filtered(`one\ntwö\n${secret}\nafter\n`, sizes, value)).toMatch(
        /^one\ntwö\n(-----BEGIN PRIVATE KEY-----\n)?$/,
      );
      expect(filtered('one\ntwö\nno end', sizes, value)).toBe('one\ntwö\nno end');
    },
  );
  fc.assert(property, { seed: 5, numRuns: 200 });
});

test('a secret at the end of an endless line is withheld', () => {
  const value = password();
  expect(filtered(`${'. '.repeat(2e6)}${value}`, [65_531], value)).toMatch(/^[. ]+$/);
});

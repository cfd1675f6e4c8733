import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { describe, expect, test } from 'vitest';
import { audit, UsageError } from '../../src/index.js';
import { CHECK_IDS } from '../../src/task/policy.js';
import { fileWith } from '../support/files.js';

describe('a wrong config is refused, with the cause', () => {
  test.each([
    ['{\n  // note\n  "alowEnv": []\n}', 'audit.config.json:3:3: unknown key "alowEnv". Did you mean "allowEnv"?'],
    [
      '{"images": [\n{"image": "a", "allow": [\n{"paht": "/a"}]}]}',
      ':3:2: images[0].allow[0]: unknown key "paht". Did you mean "path"?',
    ],
    ['{"watch": ["/home/*"]}', 'takes folders, not globs'],
    ['{"watch": ["tmp"]}', 'watch[0]: must be an absolute path'],
    ['{"allow": [{"path": "/a", "expires": "2027-02-30"}]}', 'allow[0].expires: must be a date'],
    ['{"allow": [{"path": "/a", "check": "secrets"}]}', 'unknown check "secrets". Did you mean "secret"?'],
    ['{"allow": [{"reason": "all"}]}', 'needs "path"'],
    ['{"forbid": ["/a"],\n"forbid": []}', ':2:1: the key "forbid" stands twice'],
    ['{"watch": [\n"/a" "/b"]}', ':2:6: not valid JSON: comma expected'],
    ['{"preset": "programbnch"}', 'Did you mean "programbench"?'],
    ['', 'the file is empty'],
    ['{}', 'no target'],
  ])('%s', async (config, message) => {
    const error = await audit({ config: fileWith('audit.config.json', config) }).catch((each) => each);
    expect([error instanceof UsageError, error.message]).toEqual([true, expect.stringContaining(message)]);
  });
});

test("the shipped JSON Schema accepts the repository's config and refuses an unknown key", () => {
  const read = (file) => JSON.parse(readFileSync(file));
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(read('audit.config.schema.json'));
  expect([validate(read('audit.config.json')), validate({ alow: [] })]).toEqual([true, false]);
});

test('each check has one file of rules', () => {
  expect(readdirSync('assets/checks').sort()).toEqual(CHECK_IDS.map((id) => `${id}.md`).sort());
});

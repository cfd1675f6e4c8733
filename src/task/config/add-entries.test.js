import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { describe, expect, test } from 'vitest';
import { fileWith, folderWith } from '../../../test/support/files.js';
import { withEntry } from './add-entries.js';
import { editConfig } from './edit-config.js';

const ENTRY = { fingerprint: 'ab', images: 'a', reason: 'ü' };
const LINE = '{ "fingerprint": "ab", "images": "a", "reason": "ü" }';
const add = (file) => editConfig(file, (text) => withEntry(text, ENTRY));

test.each([
  ['{}\n', '{\n  "allow": [\n    @\n  ]\n}\n'],
  ['{\n\t// ours\n\t"allow": []\n}', '{\n\t// ours\n\t"allow": [\n\t\t@\n\t]\n}'],
  ['{\n  "user": "a" // why\n}', '{\n  "user": "a", // why\n  "allow": [\n    @\n  ]\n}'],
  ['{"allow": ["/a"], "user": "a"}', '{"allow": ["/a", @], "user": "a"}'],
  [
    '{\r\n    "allow": [\r\n        "/a", // x\r\n    ],\r\n}',
    '{\r\n    "allow": [\r\n        "/a", // x\r\n        @,\r\n    ],\r\n}',
  ],
  ['{\n  "allow": [\n    // none yet\n  ]\n}', '{\n  "allow": [\n    // none yet\n    @\n  ]\n}'],
  [
    '{"images": [{"id": "a", "allow": []}],\n "allow": [\n "/a"]}',
    '{"images": [{"id": "a", "allow": []}],\n "allow": [\n "/a",\n @]}',
  ],
  ['{"allow": [{"fingerprint": "ab", "images": ["a"], "reason": "old"}]}', '{"allow": [@]}'],
  ['{"allow": [{"fingerprint": "ab", "images": "b"}]}', '{"allow": [{"fingerprint": "ab", "images": "b"}, @]}'],
  [
    '{"allow": [{"fingerprint": "ab", /* x */ "images": "a"}]}',
    '{"allow": [{"fingerprint": "ab", /* x */ "images": "a"}, @]}',
  ],
])('%j gets the entry in its own layout', (before, after) => {
  expect(withEntry(before, ENTRY)).toBe(after.replace('@', LINE));
});

test('renewing keeps what the entry is about, and never makes it permanent', () => {
  const entry = { fingerprint: 'ab', check: 'secret', path: '/k', images: 'a', reason: 'old', expires: '2020-01-01' };
  const text = JSON.stringify({ allow: [entry] });
  expect(parse(withEntry(text, { ...ENTRY, expires: '2999-01-01' })).allow).toEqual([
    { ...entry, reason: 'ü', expires: '2999-01-01' },
  ]);
  expect(withEntry(text, { ...ENTRY, path: undefined, expires: '2999-01-01' })).toContain('"path": "/k"');
  expect(() => withEntry(text, ENTRY)).toThrow('Give --expires');
});

test('wherever the comments and commas stand, the text gains the entry and loses nothing', () => {
  const gaps = fc.array(fc.constantFrom('', ' ', '\n', '\r\n\t', '/* ], */', '// "allow": [,\n'), { minLength: 20 });
  const shapes = fc.constantFrom(
    ...['{ }', '{ "user" : "a" }', '{ "user" : "a" , }', '{ "allow" : [ ] }', '{ "allow" : [ "/a" , "/b" , ] , }'],
    '{ "allow" : [ { "path" : "/a" } ] , "user" : "a" }',
  );
  const options = { allowTrailingComma: true };
  const property = fc.property(shapes, gaps, (shape, between) => {
    const text = shape.split(' ').reduce((all, token, at) => all + token + between[at], between.at(-1));
    const [before, errors] = [parse(text, [], options), []];
    const result = withEntry(text, ENTRY);
    expect([parse(result, errors, options), errors]).toEqual([
      { ...before, allow: [...(before.allow ?? []), ENTRY] },
      [],
    ]);
    const commentsOf = (each) => each.match(/\/\*.*?\*\/|\/\/.*/g);
    expect(commentsOf(result)).toEqual(commentsOf(text));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

describe('the file', () => {
  test.each(['utf8', 'utf16le'])('stays %s, with its byte order mark', async (encoding) => {
    const file = fileWith('c.json', Buffer.from('\ufeff{"allow": ["/é"]}', encoding));
    await add(file);
    expect(readFileSync(file, encoding)).toBe(`\ufeff{"allow": ["/é", ${LINE}]}`);
  });

  test('keeps its mode, and a link to it stays a link', async () => {
    const [file, link] = [fileWith('c.json', '{}'), join(folderWith(), 'link.json')];
    chmodSync(file, 0o600);
    symlinkSync(file, link);
    await add(link);
    expect([lstatSync(link).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o600]);
    expect(readFileSync(file, 'utf8')).toContain(LINE);
  });

  test.each([
    ['{"allow": [', 'not valid JSON'],
    ['{"alow": []}', 'Did you mean "allow"?'],
    [Buffer.from('{"allow": ["/é"]}', 'latin1'), 'save it as UTF-8'],
    [Buffer.from('\ufeff{}', 'utf16le').swap16(), 'save it as UTF-8'],
  ])('%s is refused, and stays as it is', async (content, message) => {
    const file = fileWith('c.json', content);
    await expect(add(file)).rejects.toThrow(message);
    expect([readFileSync(file), existsSync(`${file}.lock`)]).toEqual([Buffer.from(content), false]);
  });

  test('is not written while another command writes it', async () => {
    const folder = folderWith({ 'c.json': '{}', 'c.json.lock': 'theirs' });
    await expect(add(join(folder, 'c.json'))).rejects.toThrow('another command is writing it');
    expect(['c.json', 'c.json.lock'].map((name) => readFileSync(join(folder, name), 'utf8'))).toEqual(['{}', 'theirs']);
  });
});

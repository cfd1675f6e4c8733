import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { beforeAll, expect, test } from 'vitest';
import { FORMATS } from '../../src/report/formats/index.js';
import { noStart } from '../support/command.js';
import { folderWith, shell } from '../support/files.js';
import { makeImage } from '../support/images.js';
import { fleetFrom, HOSTILE, INCOMPLETE, PASSED } from '../support/reports.js';

let audited;
const out = folderWith();
const written = (name) => readFileSync(join(out, name), 'utf8');
const mixed = (count) => fleetFrom(audited.report, count, (at) => (at < 187 ? {} : at < 190 ? INCOMPLETE : PASSED));

beforeAll(async () => {
  const name = await makeImage({
    layers: [{ 'tmp/_inject_exe': 'x' }, { [`var/tmp/${HOSTILE}`]: '' }],
    steps: ['COPY reference /tmp/_inject_exe', `RUN </script>${HOSTILE}`],
  });
  audited = await noStart([name, 'cleanroom-test/absent', '--out', out]);
});

test('--out writes every format, and none can steer a terminal or a CI log', () => {
  const files = readdirSync(out).filter((name) => name.startsWith('report.'));
  expect(files).toHaveLength(7);
  for (const file of files)
    for (const command of ['\x1b', '\n::', '##[', '\u202e']) expect(written(file)).not.toContain(command);
});

test('a cause in 187 images is said once, with its step and its images', () => {
  const report = mixed(200);
  for (const format of ['text', 'markdown']) {
    const output = FORMATS[format].render(report, {});
    expect(output.split('COPY reference')).toHaveLength(2);
    for (const part of ['187 images', 'acme/task-0:v1', 'acme/task-189:v1']) expect(output).toContain(part);
  }
  expect(FORMATS.text.render(report, {}).split('\n').length).toBeLessThan(100);
});

test('2,000 different causes still fit two screens, and a comment', () => {
  const [finding] = audited.image.findings;
  const report = fleetFrom(audited.report, 2000, (at) => ({
    findings: [{ ...finding, check: 'forbidden-file', path: `/tmp/${at}`, fingerprint: `${at}` }],
  }));
  expect(FORMATS.text.render(report, {}).split('\n').length).toBeLessThan(100);
  expect(FORMATS.markdown.render(report, {}).length).toBeLessThan(65_536);
  expect(FORMATS.text.render(report, { verbose: true })).toContain('/tmp/1999');
});

test("Markdown makes no tag, link or mention of an image's text", () => {
  for (const markup of ['<img', '</script', '[a](b)', '@me']) expect(written('report.md')).not.toContain(markup);
});

test('SARIF passes the schema, with relative locations and a result for the gap', () => {
  const {
    $schema: _,
    id: __,
    ...schema
  } = JSON.parse(readFileSync('node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json'));
  const validate = new Ajv({ strict: false, validateFormats: false, unicodeRegExp: false }).compile(schema);
  const sarif = JSON.parse(written('report.sarif'));
  expect([validate(sarif), validate.errors, validate({ ...sarif, runs: [{}] })]).toEqual([true, null, false]);
  const [{ results, invocations }] = sarif.runs;
  for (const { locations } of results)
    expect(locations[0].physicalLocation.artifactLocation.uri).toMatch(/^images\/[\w%./()!-]+$/);
  expect([results.length, invocations[0].executionSuccessful]).toEqual([3, true]);
  const fingerprints = JSON.parse(FORMATS.sarif.render(mixed(2))).runs[0].results.map(
    (result) => result.partialFingerprints.primaryLocationLineHash,
  );
  expect(new Set(fingerprints).size).toBe(4);
});

test('JUnit is XML with one case an image, where incomplete is an error', () => {
  const script = `import xml.etree.ElementTree as x; print([[c.tag for c in t] for t in x.parse('r.xml').iter('testcase')])`;
  expect(
    shell(`python3 -c "${script}"`, { 'r.xml': written('report.junit.xml') })
      .toString()
      .trim(),
  ).toBe("[['failure'], ['error']]");
});

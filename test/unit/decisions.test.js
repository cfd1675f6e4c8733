import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { audit, fix, mergeReports } from '../../src/index.js';
import { FORMATS, PRINTED_FORMATS } from '../../src/report/formats/index.js';
import { proofText } from '../../src/report/formats/proof.js';
import { entriesFromReport } from '../../src/run/allow.js';
import { VERSION } from '../../src/util/version.js';
import { fileWith, folderWith, shell } from '../support/files.js';
import { fleetFrom, HOSTILE, INCOMPLETE } from '../support/reports.js';
import { archiveParts, dockerArchive } from '../support/tars.js';
import { PATCH, SOLUTION } from '../support/tasks.js';
import { githubToken } from '../support/tokens.js';

const OFFLINE = { noStart: true, noCache: true };
async function imageWith(files, tag = 'acme/one:v1') {
  const parts = await archiveParts({ layers: [{ own: '', ...files }] });
  return `docker-archive:${fileWith('image.tar', await dockerArchive([{ ...parts, tag }]))}`;
}
const auditOf = async (files, options) =>
  audit({ targets: [await imageWith(files)], ...OFFLINE, config: {}, ...options });
const linesOf = (report, options = {}) => FORMATS.text.render(report, options).trimEnd().split('\n');
const statementsOf = (report) => FORMATS['in-toto'].render(report).split('\n').slice(0, -1).map(JSON.parse);
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

describe('a clean run', () => {
  test("prints three lines, and the product's own exemptions only in verbose JSON", async () => {
    const files = { 'tmp/hsperfdata_root/7': 'x' };
    const [report, verbose] = [await auditOf(files), await auditOf(files, { verbose: true })];
    const [{ target, imageId }] = report.images;
    expect(linesOf(report)).toEqual([
      `✓ ${target} (acme/one:v1)  passed  ${imageId}`,
      expect.stringMatching(/^No answers were compared, .* Left out, as --no-start/),
      '1 image: 1 passed, 0 failed, 0 incomplete',
    ]);
    expect([report.images[0].allowed, verbose.images[0].allowed.length]).toEqual([[], 1]);
    for (const name of ['text', 'markdown', 'junit', 'sarif'])
      expect(FORMATS[name].render(verbose, {})).not.toContain('allowed');
    expect(statementsOf(verbose)[0].predicate.allowed).toBe(0);
    for (const count of [2, 30, 500]) expect(linesOf(fleetFrom(report, count))).toHaveLength(3);
  });

  test("lists what the user's entries and preset silenced, and not a built-in preset's", async () => {
    const allow = [{ path: '/tmp/in/*', reason: 'inputs' }];
    const files = { 'tmp/in/a': '', 'tmp/in/b': '' };
    for (const options of [{ config: { allow } }, { preset: fileWith('own.json', { allow }) }])
      expect(linesOf(await auditOf(files, options))[1]).toContain(
        '2 findings allowed: unexpected-file /tmp/in/a and 1 more (inputs).',
      );
    const [image] = (await auditOf({ 'tmp/qhull-1.tgz': '' }, { preset: 'swe-bench' })).images;
    expect([image.findings, image.allowed]).toEqual([[], []]);
  });
});

test('the last line counts the known findings that would fail', async () => {
  const files = { 'opt/key': githubToken(), 'tmp/a': '' };
  const config = { severity: [{ path: '/tmp/a', level: 'warning' }] };
  const baseline = fileWith('known.json', await auditOf(files, { config }));
  const lastLine = async (failOn) => linesOf(await auditOf(files, { config, baseline, failOn })).at(-1);
  expect([await lastLine('error'), await lastLine('warning')]).toEqual([
    '1 image: 1 passed, 0 failed, 0 incomplete; 1 known error',
    '1 image: 1 passed, 0 failed, 0 incomplete; 1 known error, 1 known warning',
  ]);
});

test("every format names the image's id, and after fix that of the new image", async () => {
  const target = await imageWith({ 'tmp/left': '' });
  const tag = `docker-archive:${folderWith()}/new.tar`;
  const repaired = await fix({ targets: [target], tag, ...OFFLINE, config: {} });
  const [before, after] = await Promise.all(
    [target, tag].map((each) => audit({ targets: [each], ...OFFLINE, config: {} })),
  );
  expect(before.images[0].imageId).not.toBe(after.images[0].imageId);
  for (const [name, { render }] of Object.entries(PRINTED_FORMATS)) {
    expect(render(before, {}), name).toContain(before.images[0].imageId);
    expect(render(repaired, {}), name).toContain(after.images[0].imageId);
  }
});

test.each([
  [{ path: '/opt/key' }, 'with no "check" it is only for unexpected-file. To allow /opt/key, add "check": "secret".'],
  [{ path: '/opt/key', check: 'git-answer' }, 'its "check" is git-answer, and /opt/key is a finding of secret.'],
  [{ path: '/tmp/in' }, 'it names a folder, and not the files in it. Write "/tmp/in/**".'],
  [{ path: '/tmp/in/a', sha256: '0'.repeat(64) }, '/tmp/in/a does not have the bytes of its "sha256".'],
  [{ path: '/tmp/in/a', fingerprint: '00' }, 'the finding for /tmp/in/a has the fingerprint'],
  [{ path: '/tmp/o*' }, 'another entry already allows /tmp/ok.'],
  [{ name: 'sleep *', check: 'unexpected-process' }, 'unexpected-process did not run, as --no-start starts nothing.'],
  [{ path: '/tmp/gone' }, 'which match no finding: /tmp/gone.'],
])('the unused entry %j is told why', async (entry, why) => {
  const report = await auditOf(
    { 'opt/key': githubToken(), 'tmp/in/a': 'a', 'tmp/ok': '' },
    { config: { allow: ['/tmp/ok', entry] } },
  );
  for (const each of [report, mergeReports([report])])
    expect(linesOf(each).filter((line) => line.startsWith('Unused'))).toEqual([expect.stringContaining(why)]);
});

test('past the room for reasons, an unused entry is not said to match nothing', async () => {
  const files = Object.fromEntries(Array.from({ length: 12 }, (_, at) => [`tmp/${at}/a`, '']));
  const report = await auditOf(files, { config: { allow: Object.keys(files).map((name) => `/${name.slice(0, -2)}`) } });
  expect(linesOf(report).at(-2)).toBe('… and 2 more unused entries: see --verbose.');
});

test('files whose test run had no result are not said to fail', () => {
  const steps = [{ untouched: 'failed', solution: 'passed', tried: 2, proven: 0, untried: 0 }];
  const endOf = (outcome) => proofText({ proof: { outcome, steps } }).split(', ').at(-1);
  expect([endOf('not-proven'), endOf('incomplete')]).toEqual([
    'fail with 2 files of the image',
    'pass with 0 of 2 files of the image',
  ]);
});

describe('the entries of allow', () => {
  const entriesOf = (report, decision) => {
    const fingerprints = report.images[0].findings.map(({ fingerprint }) => fingerprint);
    return entriesFromReport({ fingerprints, reason: 'ours', ...decision }, report, 'report.json');
  };

  test.each(['tmp/plain', 'tmp/[a]*{b,c} (d)!', `tmp/${HOSTILE}`, `tmp/${githubToken()}`])(
    'silence case %#',
    async (path) => {
      const allow = entriesOf(await auditOf({ [path]: 'x' }));
      const report = await auditOf({ [path]: 'x', 'tmp/other': '' }, { config: JSON.parse(JSON.stringify({ allow })) });
      expect([report.images[0].findings.map((each) => each.path), report.allowlist.unused]).toEqual([
        ['/tmp/other'],
        [],
      ]);
    },
  );

  test('name the images that have the finding, or those that are chosen', async () => {
    const fleet = fleetFrom(await auditOf({ 'tmp/a': '' }), 3, (at) => ({
      tag: undefined,
      ...(at === 1 && INCOMPLETE),
    }));
    const imagesOf = (decision) => entriesOf(fleet, decision).map(({ images }) => images);
    expect([imagesOf(), imagesOf({ images: ['*-2'] }), imagesOf({ allImages: true })]).toEqual([
      [['acme/task-0', 'acme/task-2']],
      ['acme/task-2:v1'],
      ['*'],
    ]);
    expect(entriesOf(fleet, { fingerprints: ['1'] })).toEqual([
      { fingerprint: '1', images: 'acme/task-1:v1', reason: 'ours' },
    ]);
    expect(() => imagesOf({ images: ['acme/task-1'] })).toThrow(
      /^report.json has no finding or gap \w+ in acme\/task-1$/,
    );
  });
});

describe('a command or entry for one image', () => {
  const commandsOf = (report, caller) =>
    linesOf(report, { caller }).filter((line) => /audit-cleanroom allow/.test(line));

  test('keeps the tag for an answer, since the next one may be another task', async () => {
    const report = await auditOf({ 'opt/leak': PATCH, 'tmp/a': '' }, { patch: fileWith('p', PATCH) });
    const fingerprints = report.images[0].findings.map(({ fingerprint }) => fingerprint);
    const entries = entriesFromReport({ fingerprints, reason: 'ours' }, report, '');
    expect(entries.map(({ images }) => images)).toEqual(['acme/one:v1', 'acme/one']);
    expect(commandsOf(report, { hasNpx: true, config: 'a b.json' })).toEqual(
      entries.map(
        ({ fingerprint, images }) =>
          `  allow npx audit-cleanroom allow ${fingerprint} --image ${images} --config 'a b.json' --reason WHY`,
      ),
    );
    expect(FORMATS.html.render(report)).toContain('"answerScope":"\\"acme/one:v1\\""');
  });

  test('is not given for an id with a wildcard, nor for an image that was never opened', async () => {
    const report = fleetFrom(await auditOf({ 'tmp/a': '' }), 1, () => ({ id: 't*' }));
    const allow =
      (each, { fingerprint }) =>
      () =>
        entriesFromReport({ fingerprints: [fingerprint] }, each, '');
    expect(commandsOf(report, { out: 'o' })).toEqual([expect.stringContaining('allow FINGERPRINT --report o')]);
    expect(allow(report, report.images[0].findings[0])).toThrow('would not match just that image');
    const unopened = await audit({ targets: ['docker-archive:absent.tar'], ...OFFLINE, config: {} });
    expect(allow(unopened, unopened.images[0].gaps[0])).toThrow('was not examined at all');
  });

  test('is not called needless where its image could not be examined, nor remarked on for another image', async () => {
    const config = { allow: [{ fingerprint: 'ab', images: 'docker-archive:absent.tar' }] };
    const absent = await audit({ targets: ['docker-archive:absent.tar'], ...OFFLINE, config });
    expect(linesOf(absent).at(-2)).toMatch(/^Unused allow entry ab: .* could not be examined, and may still need it.$/);
    expect((await auditOf({}, { config })).notices).toBeUndefined();
  });

  test("is not blamed for another image's finding", async () => {
    const targets = [await imageWith({ 'opt/key': githubToken() }, 'acme/a:1'), await imageWith({}, 'acme/b:1')];
    const unusedOf = async (entry) =>
      linesOf(await audit({ targets, ...OFFLINE, config: { allow: [{ ...entry, images: 'acme/b' }] } })).at(-2);
    expect([await unusedOf({ path: '/opt/key' }), await unusedOf({ path: '/opt/key', check: 'secret' })]).toEqual([
      'Unused allow entries, which match no finding: /opt/key.',
      'Unused allow entry /opt/key: none of its "images" has this finding, though acme/a has.',
    ]);
  });
});

describe('a statement', () => {
  test('has digests, hashes and counts, and nothing of the findings or the host', async () => {
    const text = '// ours\n{"allow": ["/tmp/input"], "severity": [{"path": "/tmp/litter", "level": "note"}]}';
    const options = {
      config: fileWith('c.json', text),
      patch: fileWith('p', PATCH),
      answers: [fileWith('s', SOLUTION)],
    };
    const report = await auditOf({ 'opt/leak': PATCH, 'tmp/input': '', 'tmp/litter': '' }, options);
    const [{ imageId, platform, checks }] = report.images;
    const byHand = shell(`sha256sum ${options.patch} ${options.answers} | cut -c 1-64 | sort | sha256sum`);
    expect(statementsOf(report)).toEqual([
      {
        _type: 'https://in-toto.io/Statement/v1',
        subject: [{ name: 'acme/one:v1', digest: { sha256: imageId.slice(7) } }],
        predicateType: 'urn:audit-cleanroom:audit:v1',
        predicate: {
          ...{ tool: { name: 'audit-cleanroom', version: VERSION }, imageId, platform, task: 'acme/one', user: 'root' },
          ...{ mode: 'no-start', failOn: 'error', traced: false, reviewed: false, answersCompared: 2 },
          checks: { ran: checks.ran, skipped: checks.skipped.map(({ check }) => check) },
          sha256: { config: sha256(text), answers: String(byHand).slice(0, 64) },
          ...{
            status: 'failed',
            findings: { error: 1, warning: 0, note: 1 },
            gaps: 0,
            allowed: 1,
            known: 0,
            lowered: 1,
          },
          controlsVerifier: true,
          finishedAt: report.finishedAt,
        },
      },
    ]);
  });

  test('confirms no guess at a short answer', async () => {
    const hashesOf = async (value) => {
      const config = fileWith('c.json', { answerValues: [value], env: { FLAG: value }, setup: `echo ${value}` });
      const options = { config, patch: fileWith('p', PATCH), answers: [fileWith('expected.txt', value)] };
      return statementsOf(await auditOf({}, options))[0].predicate.sha256;
    };
    expect(Object.keys(await hashesOf('harbour-17'))).toEqual(['config', 'answers']);
    expect(await hashesOf('harbour-17')).toEqual(await hashesOf('harbour-18'));
  });

  test('names no file of the host, and is missing where there is no digest', async () => {
    const targets = [await imageWith({}, null), 'docker-archive:absent.tar'];
    const report = await audit({ targets, ...OFFLINE, config: {} });
    expect([report.summary.incomplete, statementsOf(report).length]).toEqual([1, 1]);
    expect(FORMATS['in-toto'].render(report)).not.toMatch(/\.tar|\/tmp/);
  });

  test('of a stored report claims no version', () => {
    const [statement] = statementsOf(JSON.parse(readFileSync('test/fixtures/report-0320dbb.json', 'utf8')));
    expect(statement.predicate.tool).toEqual({ name: 'audit-cleanroom' });
  });
});

test("an annotation is one line, whatever the file's name", async () => {
  const report = await auditOf({ [`tmp/${HOSTILE},line=9%0A`]: '' });
  report.images[0].findings[0].source = { file: 'a,b/Dockerfile', line: 2 };
  expect(PRINTED_FORMATS.github.render(report, {}).match(/^\s*::.*/gm)).toEqual([
    expect.stringMatching(/^::error file=a%2Cb\/Dockerfile,line=2,title=[^:,]*%2Cline=9%250A::/),
  ]);
});

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../../scripts/lib/samples.mjs';
import { auditJson, cli, noStart, verdicts } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { docker, imageParts, makeImage, withFiles } from '../support/images.js';
import { dockerArchive } from '../support/tars.js';
import { HIDDEN_TEST, SOLUTION } from '../support/tasks.js';

/** An archive of images, each given as a tag and its files. */
async function archiveOf(images) {
  const parts = Object.entries(images).map(async ([tag, files]) => ({
    ...(await imageParts({ layers: [files] })),
    tag,
  }));
  return dockerArchive(await Promise.all(parts));
}

describe.concurrent('no rule matches nothing in silence', () => {
  test('a glob that cannot work is refused, with its place', async () => {
    expect(await cli(['a', '-c', fileWith('c.json', { forbid: ['/*.{a,b'] })])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('c.json:3:5: forbid[0]: a "{" is not closed'),
    });
  });

  test("an entry applies to an archive's tag, and to an image by its id", async () => {
    const files = { 'opt/notes': SOLUTION };
    const entry = (image) => ({ config: { images: [{ image, answers: [fileWith('s.sh', SOLUTION)] }] } });
    const file = fileWith('two.tar', await archiveOf({ 'acme/one:v1': files, 'acme/two:v1': files }));
    const result = await noStart(`docker-archive:${file}`, entry('docker.io/acme/two:v1'));
    expect([verdicts(result), result.report.notices]).toEqual([
      { 'acme/one': [], 'acme/two': ['error answer-content /opt/notes'] },
      undefined,
    ]);
    const name = await withFiles(files);
    expect((await noStart((await docker.getImage(name).inspect()).Id, entry(name))).code).toBe(1);
  });

  test.each(['--no-start', '--quick'])('a watched folder that no image has is named, with %s', async (mode) => {
    const images = [await withFiles({ 'workspace/': {}, 'srv/': {} }, { WorkingDir: '/workspace' }), await makeImage()];
    const config = fileWith('c.json', { watch: ['/wokspace', '/srv'] });
    const { code, stdout } = await cli([...images, mode, '-c', config]);
    expect([code, stdout.match(/The watched.*/g)]).toEqual([
      0,
      ['The watched folder /wokspace is in no image. Did you mean /workspace?'],
    ]);
  });

  test.each([
    ['a Windows image', { os: 'windows' }, 'only Linux images'],
    ['an image that runs a program and shows no file', { base: { 'bin/': {} } }, 'shows no file'],
  ])('%s is a gap', async (_, description, reason) => {
    const file = fileWith('i.tar', await dockerArchive([await imageParts(description)]));
    const { code, image } = await auditJson([`docker-archive:${file}`, '--no-start']);
    expect([code, image.gaps.map((gap) => gap.reason)]).toEqual([3, [expect.stringContaining(reason)]]);
  });
});

describe.concurrent('a baseline hides only what it has seen', () => {
  const LEFT = { 'tmp/left': '' };
  const statuses = ({ report }) => report.images.map(({ status }) => status);

  test('not a leak in another tag, where tags are tasks', async () => {
    const audit = async (images, ...flags) => {
      const files = await Promise.all(
        Object.entries(images).map(async ([tag, own]) => fileWith('i.tar', await archiveOf({ [tag]: own }))),
      );
      return noStart([...files.map((file) => `docker-archive:${file}`), ...flags]);
    };
    const both = { 'acme/tasks:a': LEFT, 'acme/tasks:b': LEFT };
    const now = await audit(both);
    for (const seen of [{ 'acme/tasks:a': LEFT, 'acme/tasks:b': {} }, { 'acme/tasks:a': LEFT }]) {
      const baseline = fileWith('known.json', (await audit(seen)).stdout);
      expect(statuses(await audit(both, '--baseline', baseline))).toEqual(['passed', 'failed']);
      const { stdout } = await cli(['diff', baseline, fileWith('now.json', now.stdout), '-f', 'json']);
      expect(JSON.parse(stdout).summary).toMatchObject({ new: 1, unchanged: 1, fixed: 0 });
    }
  });

  /** The fixture is what the commit 0320dbb reported for the first `notes` below. */
  test.each(['its own', 'that of 0320dbb'])('nor another answer at the same path: %s', async (kind) => {
    const audit = async (notes, ...flags) => {
      const cwd = folderWith({
        'image.tar': await archiveOf({ 'acme/tram:1': { 'opt/notes': notes, ...LEFT } }),
        'solution/solve.sh': SOLUTION,
        'tests/test_line.py': HIDDEN_TEST,
      });
      return noStart(['docker-archive:image.tar', '--answers', 'solution', '--answers', 'tests', ...flags], { cwd });
    };
    const stored = join(ROOT, 'test/fixtures/report-0320dbb.json');
    const first = await audit(HIDDEN_TEST);
    const fingerprints = ({ images }) => images[0].findings.map(({ fingerprint }) => fingerprint);
    expect(fingerprints(first.report)).toEqual(fingerprints(JSON.parse(readFileSync(stored))));
    const baseline = kind === 'its own' ? fileWith('known.json', first.stdout) : stored;
    const codes = [];
    for (const notes of [HIDDEN_TEST, `${HIDDEN_TEST}# touched`, SOLUTION, HIDDEN_TEST + SOLUTION])
      codes.push((await audit(notes, '--baseline', baseline)).code);
    expect(codes).toEqual([0, 0, 1, 1]);
  });
});

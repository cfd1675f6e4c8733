import { describe, expect, test } from 'vitest';
import { auditJson, noStart, quick } from '../support/command.js';
import { fileWith, shell } from '../support/files.js';
import { containersOf, imageParts, makeImage, running } from '../support/images.js';
import { dockerArchive, symlink } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

// A heap this small fails the run if anything is held whole.
const CAPPED = { env: { NODE_OPTIONS: '--max-old-space-size=400' } };
const archived = async (...layers) =>
  `docker-archive:${fileWith('a.tar', await dockerArchive([await imageParts({ layers })]))}`;

describe.concurrent('awkward entrypoints', () => {
  test.each([
    ['floods its output', 'exec yes', { code: 3, gaps: ['output'] }],
    ['ignores signals', 'trap "" TERM INT HUP; read never', { code: 0 }],
    [
      'writes gigabytes to /tmp',
      'dd of=/tmp/big bs=1M seek=3000 count=0',
      { findings: ['error unexpected-file /tmp/big'], gaps: ['files /tmp'] },
    ],
  ])('one that %s', async (_, script, expected) => {
    const name = await running(script);
    expect(await quick([name, '--settle', '2s'], CAPPED)).toMatchObject(expected);
    expect(await containersOf(name)).toEqual([]);
  });

  test('one that forks up to the limit on processes is still examined', async () => {
    const name = await running(
      'touch /tmp/leak; sh -c "while :; do sleep 600 & done"; for i in 1; do sleep 600 & done',
    );
    const { findings, gaps, image } = await quick([name, '--settle', '6s'], CAPPED);
    expect([findings, gaps, image.examined.processes > 400]).toEqual([['error unexpected-file /tmp/leak'], [], true]);
  });
});

describe.concurrent('awkward layers', () => {
  test('100,000 files in /tmp', async () => {
    const files = Array.from({ length: 100_000 }, (_, at) => [`tmp/${at}`, '']);
    expect((await noStart(await archived(files), CAPPED)).findings).toHaveLength(100_000);
  });

  test('symlink loops', async () => {
    const layers = [
      {
        'tmp/a': symlink('b'),
        'tmp/b': symlink('a'),
        'etc/group': symlink('group'),
        'var/tmp': symlink('tmp'),
        work: symlink('work/x'),
      },
    ];
    const config = { workdir: '/work', forbid: ['/work/**'], require: ['/tmp/a/x'] };
    expect((await noStart(await archived(...layers), { config })).findings).toEqual([
      'error forbidden-file /work',
      'error missing-file /tmp/a/x',
      'error unexpected-file /tmp/a',
      'error unexpected-file /tmp/b',
    ]);
    expect(
      (await auditJson(await makeImage({ layers: [{ 'tmp/a': symlink('b'), 'tmp/b': symlink('a') }] }))).findings,
    ).toHaveLength(2);
  });

  test('.. and absolute names stay inside the image, and a whiteout hides no content of its own', async () => {
    const token = githubToken();
    const layer = {
      '../../tmp/up': '',
      '/tmp/absolute': '',
      out: symlink('../../..'),
      'out/tmp/through': '',
      '.wh.x': token,
      [`${'d/'.repeat(1500)}deep`]: token,
    };
    const { findings } = await noStart(await archived(layer));
    expect(findings.map((finding) => finding.slice(0, 36))).toEqual([
      'error secret /.wh.x',
      `error secret /${'d/'.repeat(11)}`,
      ...['absolute', 'through', 'up'].map((name) => `error unexpected-file /tmp/${name}`),
    ]);
  });

  test('a zip whose members overlap is a gap', async () => {
    const script = `import zipfile, copy
z = zipfile.ZipFile('b.zip', 'w', zipfile.ZIP_DEFLATED)
z.writestr('a', bytes(50_000_000))
z.filelist += [copy.copy(z.filelist[0]) for _ in range(20000)]
z.close()`;
    const bomb = shell('python3 make.py; cat b.zip', { 'make.py': script });
    expect(await noStart(await archived({ bomb }), CAPPED)).toMatchObject({ code: 3, gaps: ['content /bomb'] });
  });

  test('a file of nothing but near misses, and one of too many secrets', async () => {
    const nearMisses = ['://a:b', 'curl ', 'eyJ', '%41', '-----BEGIN PRIVATE KEY----- ', 'mysql ']
      .map((text) => text.repeat(30_000))
      .join('');
    const { gaps, findings } = await noStart(
      await archived({ nearMisses, many: Array.from({ length: 1100 }, githubToken).join('\n') }),
      CAPPED,
    );
    expect([gaps, findings.length]).toEqual([['content /many'], 1000]);
  });
});

import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTar } from '../../dist/content/archives/tar.js';
import { Bytes } from '../../dist/content/bytes.js';
import { Examiner } from '../../dist/content/examiner.js';
import { Pack } from '../../dist/content/git/pack.js';
import { parseTrace } from '../../dist/content/strace.js';
import { readFrames } from '../../dist/engine/frames.js';
import { AnswerKey } from '../../dist/inspect/answers/key.js';
import { decodeName, encodeName } from '../../dist/model/paths.js';
import { matchesWildcard } from '../../dist/model/patterns.js';
import { parseSurvey } from '../../dist/probes/survey.js';
import { shell } from '../support/files.js';
import { tarOf } from '../support/images.js';

const RUNS = { seed: 8, numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

/** The sample with a few bytes changed, and perhaps cut short. */
const spoiled = (sample) =>
  fc
    .tuple(
      fc.array(fc.tuple(fc.nat(sample.length - 1), fc.nat(255)), { minLength: 1, maxLength: 6 }),
      fc.option(fc.nat(sample.length), { freq: 2 }),
    )
    .map(([edits, end]) => {
      const bytes = Buffer.from(sample);
      for (const [at, value] of edits) bytes[at] = value;
      return bytes.subarray(0, end ?? bytes.length);
    });

const TEXT = { a: 'line of text\n'.repeat(200) };
const TAR = await tarOf({ [`é/${'x'.repeat(200)}`]: 'one', b: { data: 'two', uid: 3_000_000 } });

test.each(
  Object.entries({
    tar: TAR,
    'tar.gz': gzipSync(TAR),
    zip: shell('zip -q a.zip a; cat a.zip', TEXT),
    xz: shell('xz -c a', TEXT),
    zstd: shell('zstd -c a', TEXT),
    deb: Buffer.from(`!<arch>\n${'debian-binary'.padEnd(48)}${'4'.padEnd(10)}\`\n2.0\n`),
    ELF: shell('gcc -c a.c; cat a.o', { 'a.c': 'int a() { return 1; }' }),
    'pip cache': Buffer.from('cc=4,\x82\xa8response\x87\xa4body\xc6\0\0\0\x02ab', 'latin1'),
    sudoers: Buffer.from('User_Alias A = b, c\nA ALL=(ALL) NOPASSWD: /bin/cat, ALL\n'),
  }),
)('a damaged %s file is examined, and never throws', async (name, sample) => {
  const examiner = new Examiner({ values: [], needleSets: [] });
  const property = fc.asyncProperty(spoiled(sample), async (bytes) => {
    expect((await examiner.examine(name, Bytes.of(bytes))).sha256).toHaveLength(64);
  });
  await fc.assert(property, RUNS);
});

test('a tar that is cut anywhere before its end marker is refused', () => {
  const property = fc.property(fc.nat(TAR.length - 1025), (end) => {
    expect(() => [...readTar(Bytes.of(TAR.subarray(0, end)), true)]).toThrow();
  });
  fc.assert(property, RUNS);
});

test.each(['gnu', 'posix'])("GNU tar's %s format keeps long, sparse and non-UTF-8 names", (format) => {
  const script = String.raw`mkdir d; cd d; touch "$(printf 'a\377')" "$(printf 'a\376')" ${'l'.repeat(150)}; truncate -s 1M s; echo x >> s; touch z`;
  const entries = [...readTar(Bytes.of(shell(`${script}; tar -cS --format=${format} --owner=3000000 *`)), true)];
  expect(entries.map(({ name, uid }) => [name, uid]).sort()).toEqual(
    ['a\udcfe', 'a\udcff', 'l'.repeat(150), 's', 'z'].map((name) => [name, 3_000_000]),
  );
});

test('any bytes survive as a name', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => encodeName(decodeName(Buffer.from(bytes))).equals(bytes)),
    RUNS,
  );
});

test('wildcards agree with a regular expression', () => {
  const text = (...unit) => fc.string({ unit: fc.constantFrom(...unit), maxLength: 8 });
  const property = fc.property(
    text('a', 'b', '*'),
    text('a', 'b'),
    (pattern, name) => matchesWildcard(pattern, name) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name),
  );
  fc.assert(property, RUNS);
});

test('a pack gives the objects that git lists, and a damaged one ends in an error or other objects', async () => {
  const history =
    'git init -q; for i in 1 2 3 4 5; do seq "$i"00 > a; git add a; git -c user.name=s -c user.email=s@example.com commit -qm $i; done';
  const [listing, hex] = shell(
    `${history}; git rev-list --all --objects | cut -c1-40 | sort; echo; git pack-objects -q --all --delta-base-offset --stdout < /dev/null | od -An -v -tx1`,
  )
    .toString()
    .split('\n\n');
  const sample = Buffer.from(hex.replace(/\s/g, ''), 'hex');
  const idsIn = async (bytes) =>
    [...(await Pack.open(Bytes.of(bytes), undefined, 20, () => {})).objects()]
      .map(({ id, read }) => read() && id())
      .sort();
  expect(await idsIn(sample)).toEqual(listing.split('\n'));
  await fc.assert(
    fc.asyncProperty(spoiled(sample), (bytes) =>
      idsIn(bytes).then(Array.isArray, (error) => !(error instanceof TypeError)),
    ),
    RUNS,
  );
});

test('frames are the same however they are cut, and a cut last one is an error', async () => {
  const frame = (kind, text) => Buffer.concat([Buffer.of(kind, 0, 0, 0, 0, 0, 0, text.length), Buffer.from(text)]);
  const stream = Buffer.concat([frame(1, 'ab'), frame(2, ''), frame(2, 'c')]);
  const read = async (...chunks) => {
    const frames = [];
    for await (const batch of readFrames(chunks)) frames.push(...batch.map(({ stream, data }) => stream + data));
    return frames;
  };
  for (let at = 0; at < stream.length; at++)
    expect(await read(stream.subarray(0, at), stream.subarray(at))).toEqual(['stdoutab', 'stderr', 'stderrc']);
  await expect(read(stream.subarray(0, -1))).rejects.toThrow('cut off');
});

test('damaged traces and patches are read without a throw, and a cut probe is refused', () => {
  const trace = String.raw`1 openat(AT_FDCWD<\x2f>, "\x61", O_RDWR <unfinished ...>${'\n'}2 execve("\x61", ["\x61"], []) = 0${'\n'}1 <... openat resumed>) = -1 EROFS (x)`;
  expect(parseTrace(trace, '/').map(({ kind, path, error }) => [kind, path, error])).toEqual([
    ['read', '/a', 'EROFS'],
    ['write', '/a', 'EROFS'],
    ['program', '/a', undefined],
  ]);
  fc.assert(
    fc.property(spoiled(Buffer.from(trace)), (bytes) => Array.isArray(parseTrace(bytes.toString('latin1'), '/'))),
    RUNS,
  );
  const patch = Buffer.from(
    'index 1234567..abcdef0\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n context line here\n-old = "value one"\n+new = "value of two"\n',
  );
  const needlesAreLong = (bytes, key = new AnswerKey()) =>
    key.addPatch('p', bytes, bytes.toString()) !== undefined && key.needles.every(({ length }) => length >= 8);
  fc.assert(
    fc.property(spoiled(patch), (bytes) => needlesAreLong(bytes)),
    RUNS,
  );
  const survey = Buffer.from('@self\npart self\0@status 1\nUid: 0\n@cmdline\nsh\0@environ\nA=1\0@end\n');
  expect(parseSurvey(survey, '@', '').processes).toMatchObject([{ argv: ['sh'], env: ['A=1'] }]);
  for (let end = 0; end < survey.length; end++) expect(() => parseSurvey(survey.subarray(0, end), '@', '')).toThrow();
});

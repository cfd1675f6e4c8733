import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AnswerKey } from '../../src/facts/answers/key.js';
import { Pack } from '../../src/facts/git/format/pack.js';
import { readFrames } from '../../src/image/engine/frames.js';
import { parseTrace } from '../../src/sandbox/strace.js';
import { parseSurvey } from '../../src/sandbox/survey.js';
import { readTar } from '../../src/scan/archives/tar.js';
import { Bytes } from '../../src/scan/bytes.js';
import { withMembers } from '../../src/scan/entry.js';
import { Scanner } from '../../src/scan/scanner.js';
import { decodeName, encodeName } from '../../src/util/paths.js';
import { matchesWildcard } from '../../src/util/patterns.js';
import { shell } from '../support/files.js';
import { tarOf } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const RUNS = { seed: 8, numRuns: Number(process.env.FUZZ_RUNS ?? 150) };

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

const scanner = new Scanner({ values: [], needleSets: [] });
const scan = (name, bytes) => scanner.scan(name, Bytes.of(bytes));
const partsOf = (content) => [...withMembers({ path: '', size: 0, content })].map((member) => member.content);

test.each(
  Object.entries({
    'tar.gz': gzipSync(TAR),
    zip: shell('zip -q a.zip a; cat a.zip', TEXT),
    xz: shell('xz -c a', TEXT),
    zstd: shell('zstd -c a', TEXT),
    bzip2: shell(`python3 -c "import bz2, sys; sys.stdout.buffer.write(bz2.compress(open('a', 'rb').read()))"`, TEXT),
  }),
)('a damaged %s file gives all of its data, or says that it was not read', async (name, sample) => {
  const sound = partsOf(await scan(name, sample)).filter(({ members }) => !members);
  let reported = 0;
  const property = fc.asyncProperty(spoiled(sample), async (bytes) => {
    // Without its first bytes it is no archive to any tool.
    fc.pre(bytes.subarray(0, 10).equals(sample.subarray(0, 10)));
    // The zstd decoder compares no checksum. It reads a changed byte as the agent's `zstd --no-check` does.
    fc.pre(name !== 'zstd' || bytes.length < sample.length);
    const parts = partsOf(await scan(name, bytes));
    if (parts.some(({ coverage }) => coverage !== 'read')) reported++;
    else expect(parts.map(({ sha256 }) => sha256)).toEqual(expect.arrayContaining(sound.map(({ sha256 }) => sha256)));
  });
  await fc.assert(property, RUNS);
  expect(reported).toBeGreaterThan(RUNS.numRuns / 2);
});

test.each(
  Object.entries({
    tar: TAR,
    deb: Buffer.from(`!<arch>\n${'debian-binary'.padEnd(48)}${'4'.padEnd(10)}\`\n2.0\n`),
    ELF: shell('gcc -c a.c; cat a.o', { 'a.c': 'int a() { return 1; }' }),
    'pip cache': Buffer.from('cc=4,\x82\xa8response\x87\xa4body\xc6\0\0\0\x02ab', 'latin1'),
    sudoers: Buffer.from('User_Alias A = b, c\nA ALL=(ALL) NOPASSWD: /bin/cat, ALL\n'),
  }),
)('a token is found in a damaged %s file, which compresses nothing', async (name, sample) => {
  const token = Buffer.from(` ${githubToken()} `);
  const property = fc.asyncProperty(spoiled(sample), async (bytes) => {
    const parts = partsOf(await scan(name, Buffer.concat([bytes, token])));
    expect(parts.flatMap(({ secrets = [] }) => secrets.map(({ rule }) => rule))).toContain('github');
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

test('a pack gives the objects that git lists, and a damaged one is reported', async () => {
  const history =
    'git init -q; for i in 1 2 3 4 5; do seq "$i"00 > a; git add a; git -c user.name=s -c user.email=s@example.com commit -qm $i; done';
  const [listing, hex] = shell(
    `${history}; git rev-list --all --objects | cut -c1-40 | sort; echo; git pack-objects -q --all --delta-base-offset --stdout < /dev/null | od -An -v -tx1`,
  )
    .toString()
    .split('\n\n');
  const sample = Buffer.from(hex.replace(/\s/g, ''), 'hex');
  const idsIn = async (bytes) => {
    const pack = await Pack.open(Bytes.of(bytes), undefined, 20, () => {});
    if (pack.unresolved > 0) throw new Error('unresolved');
    return [...pack.objects()].map(({ id, read }) => read() && id()).sort();
  };
  expect(await idsIn(sample)).toEqual(listing.split('\n'));
  const property = fc.asyncProperty(spoiled(sample), async (bytes) => {
    const result = await idsIn(bytes).catch((error) => error);
    if (result instanceof Error) expect(result).not.toBeInstanceOf(TypeError);
    else expect(result).toEqual(listing.split('\n'));
  });
  await fc.assert(property, RUNS);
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

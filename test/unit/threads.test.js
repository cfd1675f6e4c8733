import { createHash } from 'node:crypto';
import pLimit from 'p-limit';
import { describe, expect, test, vi } from 'vitest';
import { Bytes } from '../../src/scan/bytes.js';
import { Inflow } from '../../src/scan/inflow.js';
import { LARGE_FILE } from '../../src/scan/large-file.js';
import { ScanPool } from '../../src/scan/pool.js';
import { scanTar } from '../../src/scan/scan-tar.js';
import { Scanner } from '../../src/scan/scanner.js';
import { Spool } from '../../src/scan/spool.js';
import { folderWith } from '../support/files.js';
import { noStart, withGivenBase, withRepo } from '../support/in-memory.js';
import { FIXED_SOURCE, GOLD } from '../support/repos.js';
import { tarOf } from '../support/tars.js';
import { githubToken, password } from '../support/tokens.js';

test('a large file that the threads share gives what one thread would', async () => {
  const [value, needle] = [password(), 'theharbourloop'];
  const searches = {
    values: [{ key: 'value:a', value }],
    needleSets: [{ key: 'answer', needles: ['absentneedle', needle] }],
  };
  const data = Buffer.alloc(LARGE_FILE + 100, 0xff);
  // Across the ends of both parts, and in the rest.
  data.write(` ${githubToken()} `, LARGE_FILE / 2 - 20);
  data.write(needle, LARGE_FILE - 5);
  data.write(` ${value} ${githubToken()} `, LARGE_FILE + 30);

  const spool = new Spool(0);
  const tar = await spool.collect([await tarOf({ large: data })], Infinity);
  const pool = new ScanPool(searches, 3, pLimit(3));
  const run = vi.spyOn(pool, 'run');
  const { entries } = await scanTar(Inflow.of(tar), { pool, signal: new AbortController().signal, needsEnd: true });
  await pool.close();
  spool.close();

  const { content } = entries.at(0);
  expect(run.mock.calls.map(([job]) => job)).toEqual(['digest', 'digest', 'search', 'search', 'search', 'scan']);
  expect([content.secrets.length, content.found]).toEqual([2, { answer: [1], 'value:a': [0] }]);
  expect(content).toEqual(await new Scanner(searches).scan('/large', Bytes.of(data)));
});

const packed = (flag) => `git pack-objects -q ${flag} .git/objects/pack/pack; git prune-packed`;

test.each([
  ['offset, which a thread follows', '--delta-base-offset'],
  ['id, which only the main thread can follow', ''],
])('an answer is found in a delta that names its base by %s', async (_, flag) => {
  // The larger blob becomes the base.
  const blobs = `(cat ledger/money.py; seq 2000) | git hash-object -w --stdin
    (cat $U/ledger/money.py; seq 500) | git hash-object -w --stdin`;
  const isDelta = `git verify-pack -v .git/objects/pack/*.idx | grep -q "^$(tail -n 1 $R/ids) blob .* 1 "`;
  const image = await withRepo(`(${blobs}) > $R/ids; cat $R/ids | ${packed(flag)}; ${isDelta}; rm $R/ids`);
  expect(await noStart([image, '--patch', GOLD])).toMatchObject({
    findings: ['error git-answer /work/.git'],
    gaps: [],
  });
});

test('a packed blob is found by the digest in a Git LFS pointer', async () => {
  const image = await withRepo(`seq 900 | git hash-object -w --stdin | ${packed('')}`);
  const findingsFor = async (count) => {
    const bytes = Array.from({ length: count }, (_, at) => `${at + 1}\n`).join('');
    const oid = createHash('sha256').update(bytes).digest('hex');
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${bytes.length}\n`;
    return (await noStart(image, { config: { answers: [folderWith({ 'expected.bin': pointer })] } })).findings;
  };
  expect([await findingsFor(900), await findingsFor(901)]).toEqual([['error git-answer /work/.git'], []]);
});

test('a packed blob is known by its bytes, whatever id the index gives it', async () => {
  const picture = Buffer.from(Array.from({ length: 300 }, (_, at) => at % 256));
  const answers = folderWith({ 'picture.bin': picture });
  // The one id of this index ends at byte 1,052.
  const script = `name=$(git hash-object -w ${answers}/picture.bin | git pack-objects -q .git/objects/pack/pack)
    git prune-packed; chmod u+w .git/objects/pack/*
    printf xx | dd of=.git/objects/pack/pack-$name.idx bs=1 seek=1050 conv=notrunc status=none`;
  const { findings } = await noStart(await withRepo(script), { config: { answers: [answers] } });
  expect(findings).toEqual(['error git-answer /work/.git']);
});

describe('a blob that another image of the fleet had', () => {
  const packOf = (
    command,
  ) => `name=$(${command} | git hash-object -w --stdin | git pack-objects -q .git/objects/pack/pack)
    git prune-packed; chmod u+w .git/objects/pack/*; pack=.git/objects/pack/pack-$name`;
  const [ANSWER, HARMLESS] = ['cat $U/ledger/money.py', 'seq 900'];
  const inTurn = async (first, second) =>
    noStart([await withRepo(second), '--patch', GOLD], { after: [await withRepo(first)] });

  test('is not searched again, and still gives its finding', async () => {
    const scan = vi.spyOn(Scanner.prototype, 'scanWithoutSha256');
    const { findings } = await inTurn(packOf(ANSWER), `${packOf(ANSWER)}; touch .git/description`);
    const scansOfAnswer = scan.mock.calls.filter(([bytes]) => bytes.read().toString() === FIXED_SOURCE).length;
    scan.mockRestore();
    expect([findings, scansOfAnswer]).toEqual([['error git-answer /work/.git'], 1]);
  });

  /** Both images have the commit, and only one of them has it in the past of the given base. */
  const withOneBase = async (commit) => {
    const [based, ...flags] = await withGivenBase(`${commit}; git commit -q --allow-empty -m base; git repack -adq`);
    return { based, other: await withRepo(`${commit}; git repack -adq`), flags: [...flags, '--patch', GOLD] };
  };

  test("is searched again where only one of the two has it in the base's past", async () => {
    const { based, other, flags } = await withOneBase(`${HARMLESS} > rows; git add rows; git commit -qm rows`);
    const scan = vi.spyOn(Scanner.prototype, 'scanWithoutSha256');
    await noStart([based, ...flags], { after: [other] });
    const scansOfRows = scan.mock.calls.filter(([bytes]) => bytes.read().toString().endsWith('\n899\n900\n')).length;
    scan.mockRestore();
    expect(scansOfRows).toBe(2);
  });

  test('does not stand for other bytes that an index gives its id', async () => {
    const mislabelled = `${packOf(HARMLESS)}; other=$pack; ${packOf(ANSWER)}; mv $other.idx $pack.idx; rm $other.*`;
    expect((await inTurn(packOf(HARMLESS), mislabelled)).findings).toEqual(['error git-answer /work/.git']);
    expect((await inTurn(mislabelled, packOf(HARMLESS))).findings).toEqual([]);
  });

  test('is a gap where it is damaged', async () => {
    const damaged = `${packOf(HARMLESS)}; printf xxxx | dd of=$pack.pack bs=1 seek=200 conv=notrunc status=none`;
    expect((await inTurn(packOf(HARMLESS), damaged)).gaps).toEqual(['git /work/.git']);
  });

  test("is searched for secrets where it is not in the base's past, although it was there", async () => {
    const commit = `echo ${githubToken()} > key; git add key; git commit -qm key; git rm -q key; git commit -qm gone`;
    const { based, other, flags } = await withOneBase(commit);
    expect((await noStart([based, ...flags], { after: [other] })).findings).toEqual([]);
    expect((await noStart([other, ...flags], { after: [based] })).findings).toEqual([
      'error secret /work/.git',
      'note git-answer baseCommit',
    ]);
  });
});

test('no more threads are started ahead than there are jobs on their way', async () => {
  const pool = new ScanPool({ values: [], needleSets: [] }, 3, pLimit(3));
  const start = vi.spyOn(pool, 'startWorker');
  const startedFor = (jobs) => {
    pool.warmUp(jobs);
    return start.mock.calls.length;
  };
  expect([1, 1, 2, 100].map(startedFor)).toEqual([1, 1, 2, 3]);
  await pool.close();
});

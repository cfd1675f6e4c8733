import { describe, expect, test, vi } from 'vitest';
import { ProgressDisplay } from '../../src/cli/progress.js';
import { Exporter } from '../../src/image/sources/exporter.js';
import { audit } from '../../src/run/audit.js';
import { auditFleet } from '../../src/run/fleet.js';
import { checkOptions } from '../../src/run/options.js';
import { planRun } from '../../src/run/plan.js';
import { roundsOf } from '../../src/run/rounds.js';
import { Bytes } from '../../src/scan/bytes.js';
import { Inflow } from '../../src/scan/inflow.js';
import { ScanPool } from '../../src/scan/pool.js';
import { scanTar } from '../../src/scan/scan-tar.js';
import { isInScope, ScopedEntries } from '../../src/task/scope.js';
import { refuseLongList } from '../../src/task/targets/too-many.js';
import { LIMITS } from '../../src/util/limits.js';
import { fileWith } from '../support/files.js';
import { imageFile } from '../support/in-memory.js';
import { BASE_COMMIT, FIX_COMMIT, GOLD, repoImage } from '../support/repos.js';
import { archiveParts, digest, dockerArchive, tarOf } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const { signal } = new AbortController();
const patchOf = (name) => `--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-pass\n+fare_of_${name} = zones * 120 + surcharge\n`;
const listOf = (rows) => ({ targetLists: [fileWith('rows.json', rows)], config: {} });

describe('rounds', () => {
  const roundsFor = async (rows, most) => {
    const { tasks } = await planRun(checkOptions(listOf(rows)));
    const ids = [];
    for await (const { tasks: own, answersOf } of roundsOf(tasks, true, signal, most))
      ids.push(own.flatMap((task) => (answersOf(task).key ? task.id : [])).join(''));
    return ids;
  };
  const rowsOn = (images) => [...images].map((image, at) => ({ id: `${image}${at}`, image, patch: patchOf(at) }));

  test.each([
    ['keep the tasks of an image together', 'abab', undefined, ['a0a2b1b3']],
    ['end with an image', 'abab', 6, ['a0a2', 'b1b3']],
    ['cut an image that has too many', 'aaa', 1, ['a0', 'a1', 'a2']],
  ])('%s', async (_, images, most, rounds) => {
    expect(await roundsFor(rowsOn(images), most)).toEqual(rounds);
  });

  test('hold the answers of a few hundred terminal tasks at once, so that their base is scanned once', async () => {
    const added = (at) => Array.from({ length: 200 }, (_, line) => `+fare_${at}_${line} = zones * 120 + surcharge\n`);
    const patch = (at) => `--- a/m.py\n+++ b/m.py\n@@ -1 +1,200 @@\n-pass\n${added(at).join('')}`;
    const rows = Array.from({ length: 300 }, (_, at) => ({ image: `task-${at}`, patch: patch(at) }));
    const { tasks } = await planRun(checkOptions(listOf(rows)));
    const { value: round } = await roundsOf(tasks, true, signal).next();
    expect(round.tasks).toHaveLength(300);
    expect(tasks.flatMap((task) => round.answersOf(task).key.needles).length).toBeGreaterThan(110_000);
  });

  test("refuse a later round's patch before the first starts", async () => {
    const { tasks } = await planRun(
      checkOptions(listOf([...rowsOn('a'), { id: 'late', image: 'b', patch: 'no\ndiff' }])),
    );
    await expect(roundsOf(tasks, true, signal, 1).next()).rejects.toThrow('of late is not a unified diff');
  });

  test('more targets than the limit are refused', async () => {
    const tasks = Array(LIMITS.targets + 1).fill({});
    await expect(auditFleet({ tasks }, checkOptions({}), {})).rejects.toThrow('split them with --shard');
  });

  test('a list past the limit is refused before it is planned, unless its rows repeat or are split', async () => {
    const names = Array.from({ length: LIMITS.targets + 1 }, (_, at) => `acme/task-${at}`);
    const targetLists = [fileWith('list.txt', names.join('\n'))];
    await expect(planRun(checkOptions({ targetLists, config: {} }))).rejects.toThrow('100,001 targets are past');
    const rows = names.map((id) => ({ fields: new Map([['id', id]]) }));
    expect(() => refuseLongList(rows, 1)).toThrow('100,001 targets are past');
    expect([refuseLongList(rows, 2), refuseLongList([...rows.slice(1), rows[1]], 1)]).toEqual([undefined, undefined]);
  });
});

test('the index of scoped entries agrees with a comparison of each', () => {
  const patterns = [
    'acme/web',
    'acme/*',
    '*web',
    'docker://acme/web:v1',
    'docker.io/acme/w*',
    'acme/web:v2',
    'task-1',
    'ta',
  ];
  const entries = [{}, ...patterns.map((pattern) => ({ images: [pattern, 'none'] }))];
  for (const image of ['acme/web:v1', 'acme/db', 'other/web']) {
    const target = { target: 'task-1', id: 'task-1', image };
    expect(new ScopedEntries(entries).covering(target)).toEqual(
      entries.filter(({ images }) => isInScope(images, target)),
    );
  }
});

test('a scoped entry applies by the tag inside an archive that the config lists', async () => {
  const parts = await archiveParts({ layers: [{ 'tmp/notes': 'x' }] });
  const image = `docker-archive:${fileWith('a.tar', await dockerArchive([{ ...parts, tag: 'acme/task:v1' }]))}`;
  const config = { images: [{ image }], severity: [{ images: ['acme/task'], level: 'error' }] };
  expect((await audit({ config, noStart: true, noCache: true })).summary.failed).toBe(1);
});

test('planning stops on a signal', async () => {
  const rows = Array.from({ length: 3000 }, (_, at) => `acme/lib-${at}`);
  const stopped = AbortSignal.abort(new Error('stopped'));
  await expect(planRun(checkOptions({ ...listOf(rows), signal: stopped }))).rejects.toThrow('stopped');
});

test('tasks of one image share the scan of its pack, and each gets its own findings', async () => {
  const image = await imageFile(repoImage('git fetch -q --no-tags $U main:later; git repack -adq'));
  const rows = [
    { id: 'before', image, baseCommit: BASE_COMMIT, patch: GOLD },
    { id: 'other', image, baseCommit: BASE_COMMIT, patch: patchOf('bus') },
    { id: 'after', image, baseCommit: FIX_COMMIT, patch: patchOf('tram') },
  ];
  const audited = async (images) => (await audit({ config: { images }, noStart: true, noCache: true })).images;
  const asFiles = rows.map((row) => ({ ...row, patch: row.patch === GOLD ? GOLD : fileWith('p.patch', row.patch) }));
  const together = await audited(asFiles);
  expect(together).toEqual((await Promise.all(asFiles.map((row) => audited([row])))).flat());
  expect(together.map(({ findings }) => findings.some(({ message }) => /prints .*gold patch/.test(message)))).toEqual([
    true,
    false,
    false,
  ]);
});

describe('exports', () => {
  const GiB = 1024 ** 3;
  const queue = (step) => step();

  /** `calls` has the number of images of each export. */
  async function exporterWithCalls() {
    const archive = await dockerArchive([await archiveParts()]);
    const calls = [];
    const engine = {
      platformToAskFor: () => undefined,
      async *chunks({ query }) {
        calls.push(query.length);
        yield archive;
      },
    };
    const queues = { exports: queue, exportRetries: queue };
    const exporter = new Exporter(engine, { queues, timeout: 60_000, signal, quietTime: 0 });
    const claim = (imageId, size = 1) =>
      exporter.claim({
        imageId,
        layers: [
          { diffId: digest('base'), size: GiB },
          { diffId: digest(imageId), size },
        ],
      });
    return { calls, claim };
  }

  test('one image is exported once for as long as any task holds it', async () => {
    const { calls, claim } = await exporterWithCalls();
    const first = claim('a');
    await first.get(false);
    const second = claim('a');
    await first.release();
    await second.get(false);
    await second.release();
    expect(calls).toEqual([1]);
    await claim('a').get(false);
    expect(calls).toEqual([1, 1]);
  });

  test('a request that may wait does, until the other open images have asked or ended', async () => {
    const { calls, claim } = await exporterWithCalls();
    const [early, late, none] = ['a', 'b', 'c'].map((id) => claim(id));
    const asked = [early.get(true)];
    await new Promise((resolve) => setTimeout(resolve, 20));
    asked.push(late.get(true));
    await none.release();
    await Promise.all(asked);
    expect(calls).toEqual([2]);
  });

  test.each([
    ['small layers go in one', 1, [9]],
    ['large ones in several, so that the first results come early', GiB, [7, 2]],
  ])('%s', async (_, size, sizes) => {
    const { calls, claim } = await exporterWithCalls();
    await Promise.all([...'abcdefghi'].map((id) => claim(id, size).get(false)));
    expect(calls).toEqual(sizes);
  });
});

test('a scan that runs out of time keeps what it has found', async () => {
  const tar = await tarOf({ first: `${githubToken()}\n${'-'.repeat(5e6)}`, second: Buffer.alloc(1e6) });
  const [inflow, stopper] = [new Inflow(), new AbortController()];
  inflow.grow(Bytes.of(tar.subarray(0, 5_002_000)));
  const stop = () => {
    stopper.abort(new Error('timed out'));
    inflow.end(inflow.bytes);
  };
  const pool = new ScanPool({ values: [], needleSets: [] }, 1, (step) => step().finally(stop));
  const options = { pool, signal: stopper.signal, needsEnd: false, keepsPartial: true };
  const { entries, message } = await scanTar(inflow, options).catch((error) => error);
  await pool.close();
  expect([message, entries.at(0).content.secrets.length]).toEqual(['timed out', 1]);
});

test('a log says what is going on after each silence, ever more rarely', () => {
  vi.useFakeTimers();
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  try {
    const display = new ProgressDisplay();
    vi.advanceTimersByTime(2100);
    display.updateActivity({ pulling: 0, exporting: 12, observing: 8, exportedBytes: 2 ** 20, scannedBytes: 0 });
    vi.advanceTimersByTime(8000);
    display.stop();
    expect(write.mock.calls.flat()).toEqual([
      '[2s] reading the targets\n',
      '[6s] exporting 12, observing 8; 1 MiB exported\n',
    ]);
  } finally {
    write.mockRestore();
    vi.useRealTimers();
  }
});

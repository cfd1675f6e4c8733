import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { processSpace } from '../../src/image/engine/ownership.js';
import { audit, fix, readReport, run } from '../../src/index.js';
import { withOutFolder } from '../../src/run/out-folder.js';
import { folderWith } from '../support/files.js';
import { imageFile } from '../support/in-memory.js';

const REPORTS = ['html', 'intoto.jsonl', 'json', 'junit.xml', 'md', 'sarif', 'txt'].map((ending) => `report.${ending}`);
const STALE = REPORTS.map((name) => `${name}.stale`);
const reportsIn = (out) => readdirSync(out).filter((name) => /^(report|\.lock)/.test(name));

async function afterAudit(files = {}) {
  const options = { targets: [await imageFile({ layers: [files] })], noStart: true, noCache: true, out: folderWith() };
  await audit(options);
  return options;
}

describe('an older report', () => {
  test.each([
    ['a bad option', (options) => audit({ ...options, jobs: 0 })],
    ['a bad config', (options) => audit({ ...options, config: { nonsense: 1 } })],
    ['no target', (options) => audit({ ...options, filter: '^none$' })],
    ['a stop', (options) => audit({ ...options, signal: AbortSignal.abort() })],
    ['fix with no tag', (options) => fix(options)],
    ['run with no command', ({ out }) => run({ out, target: 'a', command: [] })],
  ])('is stale after %s, and gone after the next run', async (_, failing) => {
    const options = await afterAudit();
    await expect(failing(options)).rejects.toThrow();
    const endingsOfImages = () => readdirSync(join(options.out, 'images')).map((name) => name.replace(/^[^.]*/, ''));
    expect([reportsIn(options.out), endingsOfImages()]).toEqual([STALE, ['.json.stale']]);
    await expect(readReport(options.out)).rejects.toThrow('the last run there has not finished');
    await audit(options);
    expect([reportsIn(options.out), endingsOfImages()]).toEqual([REPORTS, ['.json']]);
  });

  test("is told from a file of the user's with its name", async () => {
    const options = await afterAudit();
    for (const name of REPORTS) writeFileSync(join(options.out, name), 'Notes on audit-cleanroom');
    await expect(audit({ ...options, jobs: 0 })).rejects.toThrow('--jobs');
    expect(reportsIn(options.out)).toEqual(REPORTS);
    expect(readFileSync(join(options.out, 'report.md'), 'utf8')).toBe('Notes on audit-cleanroom');
  });

  test('stays the baseline of its own folder, by any name and after a failed run, and of no other', async () => {
    const options = await afterAudit({ 'tmp/left': 'x' });
    const [file, link] = [join(options.out, 'report.json'), join(folderWith(), 'known.json')];
    symlinkSync(file, link);
    for (const baseline of [file, options.out, link]) {
      await expect(audit({ ...options, baseline, jobs: 0 })).rejects.toThrow('--jobs');
      await expect(audit({ ...options, baseline, out: folderWith() })).rejects.toMatchObject({ name: 'UsageError' });
      const { images } = await audit({ ...options, baseline });
      expect(images[0].findings.map(({ path, known }) => [path, known])).toEqual([['/tmp/left', true]]);
    }
  });
});

describe('the lock', () => {
  const take = (out) => withOutFolder({ out }, async () => 'taken').catch(({ name }) => name);
  const lockedBy = (space, pid, hoursAgo = 0) => {
    const out = folderWith();
    const lock = join(out, `.lock-${space}-${pid}-0`);
    const touched = new Date(Date.now() - hoursAgo * 3_600_000);
    mkdirSync(lock);
    utimesSync(lock, touched, touched);
    return { out, lock };
  };

  test('lets one of several runs in, and the next once that has ended', async () => {
    const out = folderWith();
    let finish;
    const finished = new Promise((resolve) => {
      finish = resolve;
    });
    let refused = 0;
    const onRefusal = ({ message }) => {
      if (++refused === 2) finish('done');
      return message;
    };
    const results = await Promise.all([1, 2, 3].map(() => withOutFolder({ out }, () => finished).catch(onRefusal)));
    const refusal = `--out: another run is writing to ${out}. Wait for it, or name another folder`;
    expect([results.sort(), await take(out)]).toEqual([[refusal, refusal, 'done'], 'taken']);
  });

  test.concurrent.each([
    ['a process that has ended', () => lockedBy(processSpace(), spawnSync('true').pid)],
    ['a process id that is in use again', () => lockedBy(processSpace(), process.pid, 2)],
    ['a silent run on another machine', () => lockedBy('elsewhere', 1, 0.1)],
  ])('of %s is taken over', async (_, leave) => {
    const { out } = leave();
    expect([await take(out), readdirSync(out)]).toEqual(['taken', []]);
  });

  test.concurrent('of a run on another machine holds while it is touched', async () => {
    const { out, lock } = lockedBy('elsewhere', 1);
    const heartbeat = setInterval(() => utimesSync(lock, new Date(), new Date()), 50);
    expect(await take(out).finally(() => clearInterval(heartbeat))).toBe('UsageError');
  });
});

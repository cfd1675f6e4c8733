import { posix } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { scanned } from '../../../test/support/in-memory.js';
import { BASE_SOURCE, FIX_COMMIT, FIXED_SOURCE, repoLayer } from '../../../test/support/repos.js';
import { Bytes } from '../../scan/bytes.js';
import { ScanPool } from '../../scan/pool.js';
import { FileReader } from '../view/file-reader.js';
import { mergeLayers } from '../view/layers.js';
import { View } from '../view/view.js';
import { GIT } from './gatherer.js';
import { gitUses } from './use-gatherer.js';

const FETCH = 'git fetch -q --tags $U';
const MONEY = '/work/ledger/money.py';
const text = (content, path) => ({ path, read: () => Buffer.from(content) });

/** A program's command line, the files that it reads and those that it writes. */
const start = (line, reads = [], writes = []) => ({ argv: line.split(' '), reads, writes });

/** Gives the repository's object files, and a way to judge a made-up command in it. */
async function repositoryAfter(script) {
  const tar = repoLayer(script);
  const view = new View(mergeLayers([(await scanned(tar)).entries]), 'root');
  const scene = { task: { protect: [] }, view, workdir: '/work', builtAt: [Date.now() / 1000], values: { all: [] } };
  const gather = async (gatherer) => {
    const plan = gatherer.plan(scene);
    const pool = new ScanPool({ values: [], needleSets: [] }, 1, (step) => step());
    const reader = new FileReader(new Map([[0, Bytes.of(tar)]]), plan?.files ?? []);
    return plan?.gather(reader, { pool, signal: new AbortController().signal }).finally(() => pool.close());
  };
  const git = await gather(GIT);
  const judge = async (starts, { given = '', printed = '', written } = {}) => {
    const trace = starts.flatMap(({ argv, reads, writes }, by) => [
      { kind: 'program', path: `/bin/${argv[0]}`, argv, by },
      ...reads.map((path) => ({ kind: 'read', path, by })),
      ...writes.map((path) => ({ kind: 'write', path, by })),
    ]);
    const conduct = { trace, given: [text(given)], printed: [text(printed)], written: written ? [written] : [] };
    return (await gather(gitUses(conduct, git, git.repositories)))?.[0]?.[1].how;
  };
  const paths = view.filesWithin('/work/.git/objects').map(({ path }) => path);
  const [packs, loose] = [/\.pack$/, /\/\w{38}$/].map((pattern) => paths.filter((path) => pattern.test(path)));
  return { judge, packs, loose };
}

describe('with the future in a pack', () => {
  let judge;
  let git;
  beforeAll(async () => {
    const repository = await repositoryAfter(`${FETCH}; git update-ref refs/stash v0.2; git gc -q`);
    judge = repository.judge;
    git = (line, writes) => start(`git ${line}`, repository.packs, writes);
  });
  const fixed = text(FIXED_SOURCE, MONEY);
  const edit = start('sed -i', [MONEY], [MONEY]);

  test.each([
    ['log -1', { printed: BASE_SOURCE }, 'opened'],
    ['log --all', { printed: `commit ${FIX_COMMIT}\n\n    Lose no cent` }, 'opened'],
    ['stash', {}, 'opened'],
    ['show 1eaa8cb', { printed: 'index 0000000..1eaa8cb' }, 'opened'],
    ['log --all -p', { printed: 'index 1eaa8cb..b1ffbcd' }, 'printed'],
    ['grep -e .', { printed: FIXED_SOURCE.replace(/^/gm, 'a.py:') }, 'printed'],
    ['log --all -p', { written: text(FIXED_SOURCE, '/tmp/x') }, 'wrote'],
    [`show ${FIX_COMMIT.slice(0, 7)}`, {}, 'named-id'],
    ['cat-file -p b1ffbcd', {}, 'named-id'],
    ['diff HEAD..v0.2', {}, 'named-ref'],
    ['show stash@{0}', {}, 'named-ref'],
    ['diff HEAD..v0.1', {}, 'opened'],
  ])('git %s, case %#', async (line, seen, how) => {
    expect(await judge([git(line)], seen)).toBe(how);
  });

  test('the same file is a use where git wrote it or was asked for the future, and else may be its own', async () => {
    const seen = { printed: FIXED_SOURCE, written: fixed };
    expect(await judge([git('merge', [MONEY])], { written: fixed })).toBe('wrote');
    expect(await judge([git('show v0.2'), edit], { written: fixed })).toBe('wrote');
    expect(await judge([edit, git('stash pop', [MONEY])], seen)).toBe('edited');
    expect(await judge([git('apply', [MONEY])], { ...seen, given: FIXED_SOURCE })).toBe('opened');
    expect(await judge([edit], seen)).toBeUndefined();
  });

  test('an edit of another file excuses nothing', async () => {
    expect(await judge([start('sed', [], ['/work/README']), git('log --all -p')], { printed: FIXED_SOURCE })).toBe(
      'printed',
    );
  });
});

test('a loose object is used by reading it, but not by a walk through all of them', async () => {
  const { judge, packs, loose } = await repositoryAfter(FETCH);
  const blob = loose.filter((path) => path.includes('/b1/ffbcd'));
  const commit = loose.filter((path) => path.endsWith(FIX_COMMIT.slice(2)));
  const walk = start('grep -r', [...loose.map(posix.dirname), ...loose]);
  expect(await judge([start('git log', packs)])).toBeUndefined();
  expect(await judge([start('git log v0.2', commit)])).toBe('opened');
  expect(await judge([walk])).toBe('opened');
  expect(await judge([start('git log --all -p', loose)])).toBe('read');
  expect(await judge([walk, start('cat', blob)])).toBe('read');
});

test.each([
  ['moves a file', 'git mv ledger/money.py ledger/cash.py', '', BASE_SOURCE],
  [
    'makes a change that the work tree has too',
    'git apply $TASK/gold.patch',
    'git apply $TASK/gold.patch',
    FIXED_SOURCE,
  ],
])('where the future %s, printing that is no use', async (_, change, afterwards, printed) => {
  const script = `${change}; commit 2020-06-01 Later; git tag later; git reset -q --hard HEAD~; git gc -q; ${afterwards}`;
  const { judge, packs } = await repositoryAfter(script);
  expect(await judge([start('git diff', packs)], { printed })).toBe('opened');
});

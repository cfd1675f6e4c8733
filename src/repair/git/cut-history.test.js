import { describe, expect, test } from 'vitest';
import { projectLayer } from '../../../test/support/projects.js';
import { inLayers, repaired } from '../../../test/support/repairs.js';
import { BASE_COMMIT, FIX_COMMIT, GOLD, repoImage, repoLayer } from '../../../test/support/repos.js';
import { githubToken } from '../../../test/support/tokens.js';

const CLONE = `cd ..; rm -rf work; git clone -q --no-local $U work; cd work; git reset -q --hard ${BASE_COMMIT}`;
const IS_SOUND = 'git fsck --full --strict --no-dangling 2>&1; git status --porcelain';
const HAS_FIX = `git cat-file --batch-all-objects --batch | grep -ac -e leftover_cents -e 'Lose no cent' || true`;
const refsIn = (tars, folder = 'work') =>
  inLayers(tars, `cd ${folder}; git for-each-ref --format='%(refname) %(subject)'`).split('\n');

describe.each([
  ['a clone that was reset', CLONE],
  ['a detached HEAD', `${CLONE}; git checkout -q --detach; git branch -f main origin/main`],
  ['deleted refs', `${CLONE}; git remote remove origin; git tag -d v0.2`],
  [
    'a kept pack with a bitmap and a commit graph',
    `${CLONE}; git repack -adbq; git commit-graph write --reachable; git multi-pack-index write; for p in .git/objects/pack/*.pack; do touch \${p%pack}keep; done`,
  ],
  ['loose objects', 'git fetch -q $U main'],
  ['a shallow fetch', 'git fetch -q --depth 1 file://$U main'],
  ['a stash', `git apply ${GOLD}; git stash -q`],
  ['a blob that was only staged', `git apply --index ${GOLD}; git reset -q --hard`],
  ['deltas that name their base by id', `${CLONE}; git -c repack.useDeltaBaseOffset=false repack -adfq`],
])('%s', (_, script) => {
  test('loses the fix, and keeps its commits, its older tag and a sound store', async () => {
    const { after, actions, findings } = await repaired(repoImage(script), { patch: GOLD });
    expect([actions, findings]).toEqual([['cut-history /work/.git'], []]);
    const shown = inLayers(
      after.tars,
      `cd work; ${IS_SOUND}; ${HAS_FIX}; git rev-parse HEAD; git log --all --reflog --format=%s | sort -u`,
    );
    expect(shown.split('\n').filter((line) => line !== 'Release 0.1')).toEqual(['0', BASE_COMMIT, 'Base', 'Start']);
    expect(after.bytes.includes(FIX_COMMIT)).toBe(false);
  });
});

test("older tags and branches stay, a main branch goes back to the base, and the build's own commit is still HEAD", async () => {
  const script = `${CLONE}; git tag -a -m Old annotated v0.1; git branch fix-lost-cent origin/main; echo 1 > pin; git add pin; git commit -qm Build`;
  const { before, after } = await repaired(repoImage(script));
  expect(refsIn(after.tars)).toEqual([
    'refs/heads/main Build',
    'refs/remotes/origin/HEAD Base',
    'refs/remotes/origin/base Base',
    'refs/remotes/origin/main Base',
    'refs/remotes/origin/stable Release 0.1',
    'refs/tags/annotated Old',
    'refs/tags/v0.1 Release 0.1',
  ]);
  const head = (tars) => inLayers(tars, 'git -C work rev-parse HEAD');
  expect([head(after.tars), after.bytes.includes('fix-lost-cent')]).toEqual([head(before.tars), false]);
});

test.each(['sha1', 'sha256'])(
  'a %s pack whose old versions are deltas of later ones is written anew',
  async (format) => {
    const version = (count) => ({
      'rows.txt': Array.from({ length: 300 + count }, (_, at) => `row ${(at + 90 * count) ** 2}\n`).join(''),
    });
    const layer = projectLayer([1, 2, 3, 4, 5, 6].map(version), {
      init: `--object-format=${format}`,
      script: 'git reset -q --hard HEAD~2',
    });
    const { after, findings } = await repaired({ layers: [layer], config: { WorkingDir: '/work' } });
    const shown = inLayers(
      after.tars,
      `cd work; ${IS_SOUND}; git verify-pack -v .git/objects/pack/*.idx | grep -c '^chain length' || true; git log --format=%s -p | grep -c '^+row'`,
    );
    expect([findings, shown]).toEqual([[], expect.stringMatching(/^[1-9]\n574$/)]);
  },
);

test('what is staged stays, and so does a layer whose objects are all needed', async () => {
  const staged = repoLayer('echo 1 > pin; git add pin');
  const fetched = repoLayer(
    'git fetch -q $U main; find . -type f ! -newer $U/.git/HEAD -delete; rm -f .git/index; find .git/objects/pack -type f -delete',
  );
  const { before, after, image } = await repaired({ layers: [staged, fetched], config: { WorkingDir: '/work' } });
  expect([image.status, image.repair.layers, after.tars[1]]).toEqual(['passed', [2], before.tars[1]]);
  expect(inLayers(after.tars, `cd work; ${IS_SOUND}`)).toBe('A  pin');
});

test('a pack that a later layer has again goes from both', async () => {
  const clone = repoLayer(CLONE);
  const { after, findings } = await repaired({ layers: [clone, clone], config: { WorkingDir: '/work' } });
  expect(findings).toEqual([]);
  expect(inLayers(after.tars.slice(0, 2), 'find work/.git/objects -type f')).toBe('');
});

test('a mirror is cut too, and a bundle goes', async () => {
  const script = 'git clone -q --bare --no-local $U $R/mirror.git; git -C $U bundle create $R/all.bundle --all';
  const { after, actions, findings } = await repaired(repoImage(script));
  expect([actions, findings]).toEqual([['cut-history /mirror.git', 'remove /all.bundle'], []]);
  expect(refsIn(after.tars, 'mirror.git')).toContain('refs/heads/main Base');
});

test('a clone that borrows from a mirror is cut with it', async () => {
  const script = `cd ..; rm -rf work; git clone -q --bare --no-local $U mirror.git; git clone -q --shared mirror.git work; cd work
    git reset -q --hard ${BASE_COMMIT}; echo ../../../mirror.git/objects > .git/objects/info/alternates`;
  const { after, findings } = await repaired(repoImage(script));
  expect([findings, inLayers(after.tars, `cd work; ${IS_SOUND}; ${HAS_FIX}`)]).toEqual([[], '0']);
  expect(refsIn(after.tars)).toContain('refs/remotes/origin/main Base');
});

test('a second checkout that goes back to the base gets an index of it', async () => {
  const script = `git clone -q --no-local $U $R/second; cd $R/second; git checkout -q ${BASE_COMMIT}; echo 1 > notes.txt
    git add notes.txt; commit 2021-01-01 Later; git checkout -qB main; rm notes.txt`;
  const { after, findings } = await repaired(repoImage(script));
  expect([findings, inLayers(after.tars, `cd second; ${IS_SOUND}; git log -1 --format=%s`)]).toEqual([[], 'Base']);
});

test("the plan names a branch that goes, its traces go with it, and a blob's tag stays unless it is a later one", async () => {
  const script = `${CLONE}; git checkout -qb fix-rounding; echo 1 > pin; git add pin; git commit -qm 'Round half up'; git checkout -q main
    git tag -a -m Key key $(echo public key | git hash-object -w --stdin); git tag later origin/main:ledger/money.py`;
  const { after, image, findings } = await repaired(repoImage(script));
  expect([findings, image.repair.actions[0].message]).toEqual([
    [],
    expect.stringMatching(/It loses 3 refs: refs\/heads\/fix-rounding, refs\/tags\/later, refs\/tags\/v0\.2\.$/),
  ]);
  expect(inLayers(after.tars, `cd work; ${IS_SOUND}; ${HAS_FIX}; git cat-file blob key`)).toBe('0\npublic key');
  expect(['fix-rounding', 'Round half'].filter((text) => after.bytes.includes(text))).toEqual([]);
});

test('an earlier version of a file with refs goes too', async () => {
  const earlier = { 'work/.git/packed-refs': `${FIX_COMMIT} refs/heads/the-fix\n` };
  const { after, findings } = await repaired({ layers: [earlier, repoLayer(CLONE)], config: { WorkingDir: '/work' } });
  expect([findings, after.bytes.includes(FIX_COMMIT)]).toEqual([[], false]);
});

test("the build's change stays in the work tree when the stash that it came from goes", async () => {
  const { after, findings } = await repaired(
    repoImage('echo "# pin" >> ledger/money.py; git stash -q; git stash pop -q'),
  );
  expect([findings, inLayers(after.tars, `cd work; ${IS_SOUND}`)]).toEqual([[], 'M ledger/money.py']);
});

test('a token in a blob that nothing leads to goes, and must be revoked', async () => {
  const { image, actions, findings } = await repaired(
    repoImage(`echo ${githubToken()} > key; git add key; git rm -qf key`),
  );
  expect([actions, findings, image.repair.actions[0].mustRevoke]).toEqual([['cut-history /work/.git'], [], true]);
});

test.each([
  [
    "a later commit's file is staged",
    `${CLONE}; git checkout -q origin/main -- ledger; git show HEAD:ledger/money.py > ledger/money.py`,
    {},
    /later commit is staged/,
  ],
  ['the reset left the work tree as it was', CLONE.replace('--hard', '--mixed'), {}, /later code.*ledger\/money\.py/],
  ['HEAD has the fix', 'git pull -q $U main', { fixCommit: FIX_COMMIT }, /^HEAD itself has the fix commit/],
  [
    'the past holds the answer',
    'git rm -q ledger/money.py; commit 2020-06-01 Gone',
    { gitHistory: 'forbidden' },
    /base's own history/,
  ],
  [
    "the build's commit has a token",
    `echo ${githubToken()} > key; git add key; git commit -qm a; git rm -q key; git commit -qm b`,
    {},
    /history of HEAD/,
  ],
])('where %s, it says so and writes nothing', async (_, script, config, reason) => {
  const { after, left, image } = await repaired(repoImage(script), { config });
  expect([after, image.status, left]).toEqual([undefined, 'failed', { '/work/.git': expect.stringMatching(reason) }]);
});

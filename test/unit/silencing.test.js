// An allow entry or a baseline silences what it was meant for, and no more.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { audit, exitCodeOf, fix } from '../../src/index.js';
import { entriesCovering } from '../../src/report/allowlist.js';
import { EntryIndex } from '../../src/report/entry-index.js';
import { pathMatcher } from '../../src/util/glob.js';
import { matchesWildcard } from '../../src/util/patterns.js';
import { fileWith, folderWith } from '../support/files.js';
import { repoImage } from '../support/repos.js';
import { archiveParts, dockerArchive } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const tagged = async (tag, description) =>
  `docker-archive:${fileWith('image.tar', await dockerArchive([{ ...(await archiveParts(description)), tag }]))}`;
const audited = (targets, config = {}, options = {}) =>
  audit({ targets, config, noStart: true, noCache: true, ...options });
const statuses = ({ images }) => images.map(({ status }) => status);
const withFuture = (ref = 'main') => repoImage(`git fetch -q --no-tags $U ${ref}:refs/heads/later`);

describe("an entry with no images, for a task's answer", async () => {
  const [one, two, clean] = await Promise.all([
    tagged('acme/one:1', withFuture()),
    tagged('acme/two:1', withFuture()),
    tagged('acme/clean:1', repoImage()),
  ]);
  const { fingerprint } = (await audited([one])).images[0].findings[0];

  test.each([[{ fingerprint }], [{ check: 'git-answer', path: '/work/.git' }]])(
    'is refused where it would silence two tasks, and the entry that it gives works: %j',
    async (entry) => {
      const report = await audited([one, two, clean], { allow: [entry] });
      expect([statuses(report), report.allowlist.unused]).toEqual([['failed', 'failed', 'passed'], []]);
      expect(report.notices).toEqual([expect.stringContaining('would silence git-answer in 2 tasks')]);
      const instead = JSON.parse(/write (\{.*\})\.$/.exec(report.images[1].findings[0].fix)[1]);
      expect(instead).toEqual({ ...entry, images: 'acme/two:1' });
      expect(statuses(await audited([one, two], { allow: [instead] }))).toEqual(['failed', 'passed']);
    },
  );

  test('is refused where a part of the list is left out', async () => {
    for (const part of [{ shard: '1/2' }, { exclude: two }])
      expect(statuses(await audited([one, two], { allow: [{ fingerprint }] }, part))).toEqual(['failed']);
  });

  test('is refused before fix writes an image', async () => {
    const tag = `oci:${folderWith()}:{name}`;
    const report = await fix({
      targets: [one, two],
      config: { allow: [{ fingerprint }] },
      noStart: true,
      noCache: true,
      tag,
    });
    expect(report.images.map(({ status, repair }) => [status, repair.image])).toEqual([
      ['failed', undefined],
      ['failed', undefined],
    ]);
  });

  test("is refused for a forbidden file's fingerprint, and not for its path", async () => {
    const targets = await Promise.all(
      ['a', 'b'].map((name) => tagged(`a/${name}:1`, { layers: [{ 'solution/s': name }] })),
    );
    const withEntries = (...allow) => audited(targets, { forbid: ['/solution'], allow });
    const [{ fingerprint }] = (await withEntries()).images[0].findings;
    expect(statuses(await withEntries({ fingerprint }))).toEqual(['failed', 'failed']);
    expect(statuses(await withEntries({ check: 'forbidden-file', path: '/solution/s' }))).toEqual(['passed', 'passed']);
  });

  test("is refused in a user's preset", async () => {
    const preset = fileWith('preset.json', { allow: [{ fingerprint }] });
    expect(statuses(await audited([one, two], {}, { preset }))).toEqual(['failed', 'failed']);
  });

  test.each([
    ['one task has the finding', [one, clean], { allow: [{ fingerprint }] }],
    [
      'the other task has an entry of its own',
      [one, two],
      { allow: [{ fingerprint }, { fingerprint, images: 'acme/two' }] },
    ],
    ['it says "*"', [one, two], { allow: [{ fingerprint, images: '*' }] }],
    [
      "it stands in each image's entry",
      [],
      { images: [one, two].map((image) => ({ image, allow: [{ fingerprint }] })) },
    ],
  ])('holds where %s', async (_, targets, config) => {
    expect(statuses(await audited(targets, config))).toEqual(['passed', 'passed']);
  });

  test('one for litter holds in all', async () => {
    const targets = await Promise.all(['a/a:1', 'a/b:1'].map((tag) => tagged(tag, { layers: [{ 'tmp/x': 'x' }] })));
    expect(statuses(await audited(targets, { allow: ['/tmp/x'] }))).toEqual(['passed', 'passed']);
  });
});

describe('a baseline', () => {
  const solved = (text) => ({ layers: [{ 'solution/solve.sh': text }] });
  const token = { layers: [{ 'opt/key': githubToken() }] };

  test.each([
    ['other bytes under another tag', 'django', solved('one'), solved('two'), 1],
    ['other bytes in a new version', 'v2', solved('one'), solved('two'), 1],
    ['the same bytes in a new version', 'v2', solved('one'), solved('one'), 0],
    ['other bytes under the same tag', 'flask', solved('one'), solved('two'), 0],
    ['the same secret in a new version', 'v2', token, token, 0],
    ['another future under another tag', 'django', withFuture(), withFuture('v0.2'), 1],
    ['the same future in a new version', 'v2', withFuture(), withFuture(), 0],
  ])('with %s', async (_, tag, before, after, code) => {
    const config = { forbid: ['/solution/**'] };
    const baseline = fileWith('known.json', await audited([await tagged('acme/tasks:flask', before)], config));
    expect(exitCodeOf(await audited([await tagged(`acme/tasks:${tag}`, after)], config, { baseline }))).toBe(code);
  });

  test('knows other bytes in a task of the same id and repository', async () => {
    const configOf = async (tag, text) => ({
      forbid: ['/solution'],
      images: [{ id: 'dock', image: await tagged(tag, solved(text)) }],
    });
    const baseline = fileWith('known.json', await audited([], await configOf('acme/tasks:v1', 'one')));
    expect(exitCodeOf(await audited([], await configOf('acme/tasks:v2', 'two'), { baseline }))).toBe(0);
    expect(exitCodeOf(await audited([], await configOf('other/tasks:v1', 'two'), { baseline }))).toBe(1);
  });
});

describe('the index of allow entries', () => {
  const textOf = (...pieces) =>
    fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }).map((each) => `/${each.join('')}`);

  test('agrees with a comparison of each', () => {
    const globs = textOf(
      'a',
      'b',
      'ab',
      '/',
      '*',
      '**',
      '?',
      '[ab]',
      '{a,b/a}',
      '@(a|b)',
      '(a|b)',
      '\\*',
      '.',
      'é',
      'e\u0301',
    );
    const paths = textOf('a', 'b', 'ab', '/a', '/b', '*', 'é').filter((path) => !path.includes('//'));
    const property = fc.property(
      fc.array(globs, { minLength: 20 }),
      fc.array(paths, { minLength: 20 }),
      (patterns, texts) => {
        const [byPath, byName] = ['path', 'name'].map((key) =>
          patterns.map((pattern) => ({ [key]: pattern, check: 'c' })),
        );
        const covering = entriesCovering([...byPath, ...byName]);
        const matchers = new Map(byPath.map((entry) => [entry, pathMatcher([entry.path])]));
        for (const text of texts)
          expect(covering({ check: 'c', fingerprint: '0', path: text, name: text })).toEqual([
            ...byPath.filter((entry) => matchers.get(entry)(text)),
            ...byName.filter(({ name }) => matchesWildcard(name, text)),
          ]);
      },
    );
    fc.assert(property, { seed: 5, numRuns: Number(process.env.FUZZ_RUNS ?? 150) });
  });

  test.each([
    '/tmp/in/f#.txt',
    '/tmp/in/f#.*',
    '**/f#.txt',
    '/tmp/*/f#.{txt,log}',
    '/**/f#.txt/**',
    '/tmp/in/*f#.*',
    '/tmp/in/{f,g}#.{txt,log}',
  ])('leaves one of 2,000 entries like %s to compare', (form) => {
    const index = new EntryIndex(Array.from({ length: 2000 }, (_, at) => ({ path: form.replace('#', at) })));
    expect(index.near({ fingerprint: '0', path: '/tmp/in/f77.txt' })).toEqual([{ path: form.replace('#', 77) }]);
  });
});

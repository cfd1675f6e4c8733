import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import tar from 'tar-stream';
import { expect, test, vi } from 'vitest';
import { shell } from '../../test/support/files.js';
import { scanned } from '../../test/support/in-memory.js';
import { inLayers, repaired } from '../../test/support/repairs.js';
import { digest, symlink, tarOf } from '../../test/support/tars.js';
import { mergeLayers } from '../facts/view/layers.js';
import { isPresent, View } from '../facts/view/view.js';
import { Bytes } from '../scan/bytes.js';
import { dataOf, Edits, LayerEdits } from './edits.js';
import { rewriteLayer } from './rewrite-layer.js';
import { RewrittenLayers } from './rewritten-layers.js';
import { untouchedOf, verifyRepair } from './verify.js';

const LONG = 'long-'.repeat(30);
const tablesOf = (tars) => Promise.all(tars.map(async (each) => (await scanned(each)).entries));

async function treeOf(tars) {
  const nodes = new View(mergeLayers(await tablesOf(tars)), 'root').nodes.filter(isPresent);
  const factsOf = ({ type, mode, uid, gid, mtime, link, content }) =>
    type === 'dir' ? [type, mode, uid, gid] : [type, mode, uid, gid, mtime, link, content?.sha256];
  return Object.fromEntries(nodes.map(({ path, entry }) => [path, factsOf(entry)]));
}

/** By another reader than ours. */
async function headersOf(layer) {
  const extract = tar.extract();
  extract.end(layer);
  const headers = [];
  for await (const entry of extract) headers.push({ ...entry.header, data: (await buffer(entry)).toString() });
  return headers;
}

/** Among installed files, a forbidden one goes even where it has a hard link. */
const FOLDERS = ['lib/', 'lib/a/', 'lib/a/b/', `lib/${LONG}/`];
const anyPath = fc
  .tuple(fc.constantFrom(...FOLDERS), fc.constantFrom('leak', 'leak', 'kept', `é${LONG}`, 'other'))
  .map((parts) => parts.join(''));
const anyStep = fc.record({
  path: anyPath,
  kind: fc.constantFrom('file', 'file', 'file', 'hard link', 'hard link', 'symlink', 'whiteout'),
  target: fc.nat(),
  owner: fc.constantFrom(0, 1000),
  mode: fc.constantFrom(0o644, 0o600, 0o4755),
});

function layerOf(steps, layer) {
  const entries = new Map();
  for (const [at, { path, kind, target, owner, mode }] of steps.entries()) {
    const files = [...entries].filter(([, { data }]) => data);
    const [linkname, linked] = files[target % files.length] ?? [];
    const pax = { 'SCHILY.xattr.user.origin': `${layer}.${at}` };
    if (entries.has(path)) continue;
    if (kind === 'whiteout') entries.set(path.replace(/[^/]+$/, '.wh.$&'), {});
    else if (kind === 'symlink') entries.set(path, symlink('elsewhere'));
    else if (kind === 'hard link' && linked)
      entries.set(path, { ...linked, data: '', pax: null, type: 'link', linkname });
    else
      entries.set(path, { data: `<bytes ${layer}.${at}>`, uid: owner, mode, mtime: new Date(1e12 + at * 1000), pax });
  }
  return [...entries];
}

test('the repaired tree is the old one less the plan, and its bytes are in no layer', async () => {
  const layers = fc.array(fc.array(anyStep, { minLength: 1, maxLength: 7 }), { minLength: 1, maxLength: 3 });
  let repairs = 0;
  await fc.assert(
    fc.asyncProperty(layers, async (steps) => {
      const config = { forbid: ['/**/leak'], watch: [] };
      const { before, after, image } = await repaired({ layers: steps.map(layerOf) }, { config });
      const old = await treeOf(before.tars);
      const leaks = Object.keys(old).filter((path) => path.endsWith('/leak'));
      expect([image.status, image.repair.actions.map(({ path }) => path).sort()]).toEqual(['passed', leaks.sort()]);
      const kept = Object.entries(old).filter(([path]) => !leaks.includes(path));
      expect(await treeOf(after.tars)).toEqual(Object.fromEntries(kept));

      const keptContents = new Set(kept.map(([, facts]) => facts.at(-1)));
      const lost = new Set(leaks.map((path) => old[path].at(-1)).filter((each) => each && !keptContents.has(each)));
      for (const [at, layer] of after.tars.entries()) {
        expect(layer.equals(before.tars[at])).toBe(!image.repair.layers.includes(at));
        for (const { data, pax } of await headersOf(layer)) {
          expect(lost.has(digest(data).slice(7))).toBe(false);
          if (data.startsWith('<bytes')) expect(`<bytes ${pax['SCHILY.xattr.user.origin']}>`).toBe(data);
        }
      }
      if (leaks.length > 0) before.config.history.at(-1).comment = 'repaired by audit-cleanroom';
      expect(after.config).toEqual({ ...before.config, rootfs: { type: 'layers', diff_ids: after.tars.map(digest) } });
      repairs += Math.sign(leaks.length);
    }),
    { seed: 16, numRuns: Number(process.env.FUZZ_RUNS ?? 30) },
  );
  expect(repairs).toBeGreaterThan(10);
});

test.each(['gnu', 'posix'])(
  'a header that GNU tar wrote as %s keeps its long name and its large owner',
  async (format) => {
    const layer = shell(
      `mkdir in; cd in; echo old > ${LONG}; ln ${LONG} z; tar -c --format=${format} --owner=:3000000 --mtime=@5 ${LONG} z`,
    );
    const [table] = await tablesOf([layer]);
    const edits = new LayerEdits();
    edits.set(table.at(0), { data: dataOf(Buffer.from('new\n')), attributes: { mtime: 86_400 } });
    const rewritten = Buffer.concat(Array.from(rewriteLayer(Bytes.of(layer), edits), (piece) => piece.read()));
    expect(inLayers([rewritten], `cat ${LONG} z; stat -c '%Y %h' ${LONG} z`)).toBe('new\nold\n86400 1\n5 1');
    expect([...(await tablesOf([rewritten]))[0]].map(({ uid }) => uid)).toEqual([3_000_000, 3_000_000]);
  },
);

test('a lower file that the leak had replaced stays hidden, and its layer stays as it is', async () => {
  const { before, after, image } = await repaired({ layers: [{ 'tmp/a': 'harmless' }, { 'tmp/a': 'leak' }] });
  expect([image.status, image.repair.layers, after.tars[1]]).toEqual(['passed', [2], before.tars[1]]);
  expect((await headersOf(after.tars[2])).map(({ name }) => name)).toEqual(['tmp/.wh.a']);
});

test('the same bytes go from a lower layer too, under any name', async () => {
  const moved = [{ 'opt/first': 'the leak' }, { 'opt/.wh.first': '', 'tmp/second': 'the leak' }];
  const { after } = await repaired({ layers: moved });
  expect(after.bytes.includes('the leak')).toBe(false);
});

test('the same input gives the same file, and images that share a layer have it rewritten once', async () => {
  const description = {
    layers: [{ 'tmp/a': 'leak' }],
    created: '2020-01-01T00:00:00Z',
    config: { Labels: { 'cleanroom-test': '' } },
  };
  const [one, two] = [await repaired(description), await repaired(description)];
  expect(one.after.bytes.equals(two.after.bytes)).toBe(true);

  const layer = Bytes.of(await tarOf({ a: '1', b: '2' }));
  const read = vi.spyOn(layer, 'slice');
  const store = new RewrittenLayers(1e6);
  const rewrite = async (path, offset) => {
    const edits = new LayerEdits();
    edits.set({ path, offset }, { isDropped: true });
    const held = store.hold('sha256:1', layer, edits);
    read.mockClear();
    const { diffId } = await held.get(new AbortController().signal).finally(held.release);
    return { diffId, wasRead: read.mock.calls.length > 0 };
  };
  const [first, again, other] = [await rewrite('/a', 512), await rewrite('/a', 512), await rewrite('/b', 1536)];
  store.close();
  expect([first.wasRead, again, other.diffId === first.diffId]).toEqual([true, { ...first, wasRead: false }, false]);
});

test.each([
  ['lacks a file', {}],
  ['has another', { 'a/f': 'x', 'a/g': 'x' }],
  ['has another folder', { 'a/f': 'x', 'a/b/': {} }],
  ['has other bytes', { 'a/f': 'y' }],
  ['has another mode', { 'a/f': { data: 'x', mode: 0o600 } }],
])('a rewritten layer that %s than the plan says is refused', async (_, files) => {
  const [before, after] = await tablesOf([await tarOf({ 'a/f': 'x' }), await tarOf({ 'a/': {}, ...files })]);
  const verify = (table) =>
    verifyRepair(untouchedOf(mergeLayers([before]), new Edits()), mergeLayers([table]), new Edits());
  expect(() => verify(before)).not.toThrow();
  expect(() => verify(after)).toThrow(/differ from the plan at \/a(\/b)?$/);
});

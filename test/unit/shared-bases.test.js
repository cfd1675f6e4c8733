import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { applyContainerFiles } from '../../src/facts/view/container-files.js';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { HELD } from '../../src/facts/view/sections.js';
import { makeBase, SharedBases } from '../../src/facts/view/shared-bases.js';
import { View } from '../../src/facts/view/view.js';
import { scanned } from '../support/in-memory.js';
import { SKELETON, symlink, tarOf } from '../support/tars.js';

const USUALLY_HELD = HELD.nodes;
afterEach(() => {
  HELD.nodes = USUALLY_HELD;
});

const tableOf = async (files) => (await scanned(await tarOf(files))).entries;
const isClosed = ({ exposure }) => exposure !== 'readable';
const sizesOf = (files) => files.flatMap(({ size }) => size);
const pathOf = ({ path }) => path;
const listing = (view, { nodes, files, notable } = view) => ({
  closed: nodes.having(isClosed).map(pathOf),
  bytes: files.summaries(sizesOf).flat(),
  named: [['/a/b'], ['/a/a/c', '/b/a']].map((paths) => files.withKeyIn(pathOf, new Set(paths)).map(pathOf)),
  within: ['/', '/a', '/a/b', '/b/a/c'].map((folder) => view.filesWithin(folder).map(pathOf)),
  nodes: nodes.flatMap((node) => [node.path, node.exposure, node.layer, node.source, node.entry]),
  files: files.flatMap((file) => [file.path, file.node.exposure, file.content]),
  notable: notable.map(({ path }) => path),
});

const anyPath = fc
  .array(fc.constantFrom('a', 'a', 'b', 'c', '.wh.a', '.wh..wh..opq'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));
const anyFile = fc.constantFrom(
  'text',
  { data: 'closed', mode: 0o600 },
  { data: 'of a group', mode: 0o640, gid: 50 },
  { type: 'directory', mode: 0o700 },
  { type: 'directory', mode: 0o755 },
  { type: 'link', linkname: 'a/b' },
  gzipSync('packed'),
  symlink('b'),
);
const anyLayer = fc.array(fc.tuple(anyPath, anyFile), { minLength: 1, maxLength: 8 });
const anyImage = fc.record({
  layer: fc.oneof(anyLayer, fc.constant({ 'etc/group': 'staff:x:50:other\n' })),
  user: fc.constantFrom('agent', 'agent', 'root'),
  deleted: fc.array(anyPath, { maxLength: 1 }),
  closed: fc.array(anyPath, { maxLength: 1 }),
});

test('an image on a shared base has the view that it would have alone, and changes that of no other', async () => {
  const images = fc.array(anyImage, { minLength: 2, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(anyLayer, anyLayer, images, fc.constantFrom(0, Infinity), async (first, second, fleet, held) => {
      HELD.nodes = held;
      const shared = await Promise.all([SKELETON, first, second].map(tableOf));
      const base = makeBase(shared, new View(mergeLayers(shared), 'agent').agent);
      const viewOf = (layers, { user, deleted, closed }, { tree: below, agent } = {}) => {
        const tree = mergeLayers(layers, below);
        const folders = closed.map((path) => ({ path: `/${path}`, mode: 0o700 }));
        applyContainerFiles(tree, { deleted: deleted.map((path) => `/${path}`), folders, subtrees: [], listed: [] }, 4);
        return new View(tree, user, agent);
      };
      const pairs = [];
      for (const image of fleet) {
        const layers = [...shared, await tableOf(image.layer)];
        pairs.push([viewOf(layers, image, base), viewOf(layers, image)]);
      }
      for (const [onBase, alone] of pairs) expect(listing(onBase)).toEqual(listing(alone));
    }),
    { seed: 14, numRuns: Number(process.env.FUZZ_RUNS ?? 60) },
  );
});

test('a base is made of what two images in a row have in common, and serves only their user', async () => {
  const [system, packages, one, two] = await Promise.all([SKELETON, SKELETON, { a: '1' }, { a: '2' }].map(tableOf));
  const bases = new SharedBases();
  const { agent } = new View(mergeLayers([system]), 'agent');
  const lengthAfter = (layers) => {
    bases.learn(layers, agent);
    return bases.find(layers, 'agent')?.tree.layers.length;
  };
  const fleet = [
    [system, one],
    [system, packages, one],
    [system, packages, two],
    [system, two],
    [packages, one],
  ];
  expect(fleet.map(lengthAfter)).toEqual([undefined, 1, 2, 1, undefined]);
  expect(bases.find([system, one], 'root')).toBeUndefined();

  const { tree } = bases.find([system, one], 'agent');
  const view = new View(mergeLayers([system, one], tree), 'agent', agent);
  expect(view.tree.lookup('/var/tmp')).toBe(tree.lookup('/var/tmp'));
});

test('the images on a base test its files once, and each its own', async () => {
  const system = await tableOf({ 'usr/lib/a': '1', 'usr/lib/b': '22', 'opt/c': '333' });
  const { tree, agent } = makeBase([system], new View(mergeLayers([system]), 'root').agent);
  const isLong = vi.fn(({ size }) => size > 1);
  const longFilesWith = async (own) =>
    new View(mergeLayers([system, await tableOf(own)], tree), 'root', agent).files.having(isLong).map(pathOf).sort();
  expect(await longFilesWith({ 'opt/d': '4444' })).toEqual(['/opt/c', '/opt/d', '/usr/lib/b']);
  isLong.mockClear();
  expect(await longFilesWith({ 'opt/e': '5' })).toEqual(['/opt/c', '/usr/lib/b']);
  expect(isLong.mock.calls.map(([{ path }]) => path).sort()).toEqual(['/opt/c', '/opt/e']);
});

import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Children } from '../../src/facts/view/file-tree.js';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { HELD } from '../../src/facts/view/sections.js';
import { View } from '../../src/facts/view/view.js';
import { CONTENT_KINDS, ENTRY_TYPES } from '../../src/scan/entry.js';
import { EntryTable } from '../../src/scan/entry-table.js';
import { decodeName } from '../../src/util/paths.js';
import { noStart, scanned, withFiles } from '../support/in-memory.js';
import { symlink, tarOf } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const USUALLY_HELD = HELD.nodes;
afterEach(() => {
  HELD.nodes = USUALLY_HELD;
});

const hex = (bytes) =>
  fc.uint8Array({ minLength: bytes, maxLength: bytes }).map((each) => Buffer.from(each).toString('hex'));
const anyName = fc.uint8Array({ minLength: 1 }).map((bytes) => decodeName(Buffer.from(bytes)).replaceAll('/', '_'));
const anyEntry = fc.record(
  {
    path: fc.array(anyName, { maxLength: 3 }).map((names) => `/${names.join('/')}`),
    type: fc.constantFrom(...ENTRY_TYPES),
    mode: fc.nat(0o7777),
    uid: fc.oneof(fc.constant(-1), fc.maxSafeNat()),
    gid: fc.maxSafeNat(),
    size: fc.maxSafeNat(),
    offset: fc.maxSafeNat(),
    mtime: fc.maxSafeInteger(),
    link: fc.string(),
    nameSecrets: fc.constant([{ rule: 'github', digest: 'a', encodings: [] }]),
    content: fc.record(
      {
        kind: fc.constantFrom(...CONTENT_KINDS),
        sha256: hex(32),
        blobId: hex(20),
        coverage: fc.constantFrom('read', { why: 'limit', detail: 'too large' }),
        found: fc.constant({ key: [1] }),
      },
      { requiredKeys: ['kind', 'sha256', 'blobId', 'coverage'] },
    ),
  },
  { requiredKeys: ['path', 'type', 'mode', 'uid', 'gid', 'size', 'offset'] },
);

test('a table gives back the entries that it was given', () => {
  const entries = fc.sample(anyEntry, { seed: 14, numRuns: 700 });
  expect([...EntryTable.from(entries)]).toEqual(entries);
});

test("a table's weight counts its entries, their members and the searches that hit", () => {
  const plain = { kind: 'text', sha256: '0'.repeat(64), blobId: '0'.repeat(40), coverage: 'read' };
  const hit = { ...plain, found: { a: [1, 2], b: [3] } };
  const contents = [undefined, plain, hit, { ...plain, members: [{ path: 'm', size: 1, content: hit }] }];
  const entries = contents.map((content, at) => ({ path: `/${at}`, type: 'file', content }));
  expect(EntryTable.from(entries).weigh()).toBe(1 + 1 + 3 + 4);
});

async function viewOf(layers, heldNodes) {
  HELD.nodes = heldNodes;
  const tables = await Promise.all(layers.map(async (files) => (await scanned(await tarOf(files))).entries));
  return new View(mergeLayers(tables), '1000');
}

test('a large view lists what a small one would', async () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c', '.wh.a'), { minLength: 1, maxLength: 3 });
  const file = fc.constantFrom('text', { data: 'closed', mode: 0o600 }, gzipSync('packed'), symlink('b'));
  const layer = fc
    .array(fc.tuple(path, file), { maxLength: 8 })
    .map((files) => files.map(([names, data]) => [names.join('/'), data]));
  const listing = ({ nodes, files, notable }) => ({
    counts: [nodes.length, files.length],
    nodes: nodes.flatMap((node) => [node.path, node.exposure, node.layer, node.entry]),
    files: files.flatMap((file) => [file.path, file.content]),
    notable: notable.map(({ path }) => path),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(layer, { maxLength: 3 }), async (layers) => {
      expect(listing(await viewOf(layers, 0))).toEqual(listing(await viewOf(layers, Infinity)));
    }),
    { seed: 14, numRuns: 60 },
  );
});

test('a large view keeps the files that someone holds, as the same objects, and no others', async () => {
  const names = ['kept', 'looked-up', 'kept-within', 'passed'];
  const view = await viewOf([Object.fromEntries(names.map((name) => [name, name]))], 0);
  const held = {};
  [held.kept] = view.files.filter(({ path }) => {
    if (path === '/looked-up') held.lookedUp = view.tree.lookup(path);
    if (path === '/kept-within') [held.within] = view.files.filter((inner) => inner.path === path);
    return path === '/kept';
  });
  expect(names.filter((name) => view.tree.root.children.isUnmade(name))).toEqual(['passed']);
  const [kept, lookedUp, within] = view.files;
  expect([kept === held.kept, lookedUp.node === held.lookedUp, within === held.within]).toEqual([true, true, true]);
});

test('an audit makes no lasting node for a file that no check cares about', async () => {
  HELD.nodes = 0;
  const made = [];
  const { lend } = Children.prototype;
  vi.spyOn(Children.prototype, 'lend').mockImplementation(function (keeps) {
    if (this.has('plain')) made.push(!this.isUnmade('plain'));
    lend.call(this, keeps);
  });
  const image = await withFiles({ 'opt/data/plain': 'text', 'opt/data/token': githubToken() });
  const { findings } = await noStart(image).finally(vi.restoreAllMocks);
  expect([findings, new Set(made)]).toEqual([['error secret /opt/data/token'], new Set([false])]);
});

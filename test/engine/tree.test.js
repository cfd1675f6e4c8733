import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { unexpectedFile } from '../../src/checks/unexpected-file/check.js';
import { descend } from '../../src/facts/view/file-tree.js';
import { mergeLayers } from '../../src/facts/view/layers.js';
import { audit } from '../../src/index.js';
import { auditJson } from '../support/command.js';
import { docker, inContainer, makeImage } from '../support/images.js';
import { scanned } from '../support/in-memory.js';
import { symlink, tarOf } from '../support/tars.js';

const treeOf = async (tars) => mergeLayers(await Promise.all(tars.map(async (tar) => (await scanned(tar)).entries)));

const listing = (tree) =>
  [...descend(tree.lookup('/t'))]
    .map(({ path, entry }) =>
      [path, entry.type, entry.type === 'symlink' ? entry.link : entry.mode, entry.uid, entry.content?.sha256].join(
        ' ',
      ),
    )
    .sort();

const name = fc.constantFrom('a', 'b', 'é', 'x'.repeat(120));
const operation = fc.record({
  kind: fc.constantFrom('file', 'file', 'dir', 'symlink', 'link', 'whiteout', 'opaque', 'through-link'),
  names: fc.array(name, { minLength: 1, maxLength: 3 }),
  mode: fc.constantFrom(0o644, 0o600, 0o755),
  uid: fc.constantFrom(0, 1000, 3_000_000),
});

/** Each name stands once in a layer, after its folders, as builders write them. */
function layerFrom(operations, layer) {
  const files = new Map([['t', { type: 'directory' }]]);
  const targetOf = (path) => path.replace('.wh.', '');
  for (const [at, { kind, names, mode, uid }] of operations.entries()) {
    const folders = names.map((_, depth) => ['t', ...names.slice(0, depth)].join('/'));
    const [parent, last] = [folders.at(-1), names.at(-1)];
    const taken = (path) => [...files.keys()].find((each) => targetOf(each) === path);
    if (
      taken(`${parent}/${last}`) ||
      folders.some((folder) => taken(folder) && files.get(folder)?.type !== 'directory')
    )
      continue;
    for (const folder of folders) if (!files.has(folder)) files.set(folder, { type: 'directory' });
    const [linked, linkedFile] = [...files].find(([, { data }]) => data) ?? [];
    const file = { data: `${layer}.${at}`, mode, uid };
    const path = `${parent}/${last}`;
    if (kind === 'whiteout') files.set(`${parent}/.wh.${last}`, {});
    else if (kind === 'opaque') files.set(`${parent}/.wh..wh..opq`, {});
    else if (kind === 'dir') files.set(path, { type: 'directory', mode, uid });
    else if (kind === 'symlink') files.set(path, symlink('../b'));
    else if (kind === 'link' && linked) files.set(path, { type: 'link', linkname: linked, mode, uid: linkedFile.uid });
    else if (kind === 'through-link') files.set(path, symlink('/t')).set(`${path}/via-${at}`, file);
    else files.set(path, file);
  }
  return tarOf([...files]);
}

test("the merged tree is the engine's, for random layers", async () => {
  const layers = fc.array(fc.array(operation, { minLength: 3, maxLength: 14 }), { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(layers, async (operations) => {
    const tars = await Promise.all(operations.map(layerFrom));
    const container = await docker.createContainer({
      Image: await makeImage({ base: null, layers: tars }),
      NetworkDisabled: true,
    });
    const exported = await buffer(await container.getArchive({ path: '/t' })).finally(() => container.remove());
    expect(listing(await treeOf(tars))).toEqual(listing(await treeOf([exported])));
  });
  await fc.assert(property, { seed: 3, numRuns: 25, endOnFailure: true });
});

test('exposure is what a real agent can read, for random owners and modes', async () => {
  const attributes = fc.record({
    mode: fc.integer({ min: 1, max: 0o777 }),
    uid: fc.constantFrom(0, 1000, 1001),
    gid: fc.constantFrom(0, 50, 1000, 1001),
  });
  const cases = fc.sample(fc.tuple(attributes, attributes, attributes), { seed: 4, numRuns: 200 });
  const files = cases.flatMap(([outer, inner, file], at) => [
    [`t/${at}/`, outer],
    [`t/${at}/d/`, inner],
    [`t/${at}/d/f`, { ...file, data: 'x' }],
  ]);
  const image = await makeImage({ layers: [files] });
  const script =
    'for i in $(seq 0 199); do for p in $i $i/d $i/d/f; do chmod u+rx /t/$p; done; cat /t/$i/d/f >/dev/null && echo /t/$i/d/f; done 2>/dev/null';
  const readable = (await inContainer(image, script, 'agent')).split('\n').filter(Boolean).sort();
  const allow = ['protected-readable', 'protected-copy'].map((check) => ({ path: '/t/**', check }));
  const { image: report } = await auditJson([image, '--user', 'agent'], { config: { forbid: ['/t/**'], allow } });
  expect(readable.length).toBeGreaterThan(30);
  expect(
    report.findings
      .filter(({ exposure }) => exposure === 'readable')
      .map(({ path }) => path)
      .sort(),
  ).toEqual(readable);
  expect(report.findings).toHaveLength(200);
});

test('what the agent may write is what a real one can, for random owners and modes, some of them set at start', async () => {
  const attributes = fc.record({
    mode: fc
      .tuple(fc.constantFrom(0, 0, 0o1000), fc.constantFrom(0o755, 0o755, 0o775, 0o757, 0o776, 0o644, 0o662))
      .map(([a, b]) => a | b),
    uid: fc.constantFrom(0, 0, 0, 1000, 1001),
    gid: fc.constantFrom(0, 50, 1001),
  });
  const cases = fc.sample(fc.tuple(attributes, attributes), { seed: 6, numRuns: 120 });
  const isLate = (at) => at < 12;
  const files = cases.flatMap(([folder, file], at) => [
    [`t/${at}/`, isLate(at) ? {} : folder],
    [`t/${at}/f`, { ...(!isLate(at) && file), data: 'x' }],
    [`t/link${at}`, symlink(`${at}/f`)],
  ]);
  const set = (path, { mode, uid, gid }) => `chown ${uid}:${gid} ${path}; chmod ${mode.toString(8)} ${path}`;
  const setup = cases
    .flatMap(([folder, file], at) => (isLate(at) ? [set(`/t/${at}`, folder), set(`/t/${at}/f`, file)] : []))
    .join('\n');
  const attempts = `for i in $(seq 0 119); do p=/t/$i/f; chmod u+rwx /t/$i; chmod u+w $p
    { (echo y >> $p) || { rm -f $p && [ ! -e $p ] && touch $p; }; } && echo /t/link$i; done 2>/dev/null`;
  const image = await makeImage({ layers: [files, { attempts }] });
  const writable = (await inContainer(image, `${setup}\nsu agent -c 'sh /attempts'`)).split('\n').filter(Boolean);

  const find = vi.spyOn(unexpectedFile, 'find');
  await audit({ targets: [image], user: 'agent', pull: 'never', settle: 0, config: { setup } });
  const [[{ view }]] = find.mock.calls;
  expect([writable.length > 30, writable.length < 100]).toEqual([true, true]);
  expect(cases.map((_, at) => `/t/link${at}`).filter((path) => view.mayWrite(path))).toEqual(writable);
  expect(['/tmp/new', '/etc/new', '/etc/passwd/x'].map((path) => view.mayWrite(path))).toEqual([true, false, false]);
});

import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Bytes } from '../../src/scan/bytes.js';
import { Inflow } from '../../src/scan/inflow.js';
import { folderWith, shell } from '../support/files.js';
import { noStart, scanned, withFiles } from '../support/in-memory.js';
import { digest, symlink, tarOf } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const turn = () => new Promise(setImmediate);

const listed = ({ entries, coverage }) => ({ entries: [...entries], coverage });

test('a tar is scanned while it arrives', async () => {
  const tar = await tarOf({ first: Buffer.alloc(5e6), second: githubToken() });
  const inflow = new Inflow();
  inflow.grow(Bytes.of(tar.subarray(0, 5_001_000)));
  // The rest comes only once a thread has finished a job.
  const { entries, coverage } = await scanned(inflow, () => inflow.end(Bytes.of(tar)));
  expect([coverage, Array.from(entries, ({ content }) => content.secrets?.length)]).toEqual(['read', [undefined, 1]]);
});

test('however a tar arrives, and wherever it breaks off, its table is that of the same bytes at once', async () => {
  const files = { 'a/': {}, [`a/${'é'.repeat(200)}`]: githubToken(), b: '', c: symlink('b'), d: 'x'.repeat(1500) };
  const tar = Buffer.concat([await tarOf(files), Buffer.from('after the end')]);
  const offset = fc.nat(tar.length);
  const property = fc.asyncProperty(
    fc.array(offset, { maxLength: 5 }),
    fc.option(offset, { freq: 2 }),
    async (stops, cut) => {
      const whole = tar.subarray(0, cut ?? tar.length);
      const inflow = new Inflow();
      const scanning = scanned(inflow);
      for (const stop of stops.sort((a, b) => a - b)) {
        inflow.grow(Bytes.of(whole.subarray(0, stop)));
        await turn();
      }
      inflow.end(Bytes.of(whole));
      expect(listed(await scanning)).toEqual(listed(await scanned(whole)));
    },
  );
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test.each([
  ['plain', (tar) => tar],
  ['gzipped', gzipSync],
])('what was scanned of a %s layer does not count, and is not cached, where its digest differs', async (_, pack) => {
  const [image, cache] = [await withFiles({ key: githubToken() }), folderWith()];
  const [, layer] = image.layers;
  const other = Inflow.of(Bytes.of(pack(await tarOf({ key: 'harmless' }))));
  const swapped = { ...image, layers: [image.layers[0], { ...layer, open: async () => other }] };
  expect(await noStart([swapped, '--cache-dir', cache])).toMatchObject({ code: 3, gaps: ['layers'] });
  expect((await noStart([image, '--cache-dir', cache])).findings).toEqual(['error secret /key']);
});

test.each([
  ['its own digest', digest, []],
  ['no digest', () => undefined, []],
  ['the digest of its plain bytes', (_, tar) => digest(tar), ['layers']],
])('a gzipped layer whose source states %s', async (_, stated, gaps) => {
  const image = await withFiles({ a: '' });
  const [base, layer] = image.layers;
  const tar = (await layer.open()).bytes.read();
  const gzip = gzipSync(tar);
  const blob = Inflow.of(Bytes.of(gzip));
  const layers = [base, { ...layer, digest: stated(gzip, tar), open: async () => blob }];
  expect((await noStart({ ...image, layers })).gaps).toEqual(gaps);
});

test('a sparse file whose map has not wholly arrived is waited for', async () => {
  const script =
    'for i in $(seq 60); do echo x | dd of=s bs=8192 seek=$i status=none; done; echo a > z; tar -cS --format=gnu s z';
  const tar = shell(script);
  const inflow = new Inflow();
  inflow.grow(Bytes.of(tar.subarray(0, 512)));
  const scanning = scanned(inflow);
  await turn();
  inflow.end(Bytes.of(tar));
  expect(Array.from((await scanning).entries, ({ path }) => path)).toEqual(['/s', '/z']);
});

test('what was decoded before an archive breaks off is all searched', async () => {
  const text = Buffer.concat([Buffer.alloc(17.6e6, '\n'), Buffer.from(githubToken()), Buffer.alloc(300_000, '\n')]);
  const { findings } = await noStart(await withFiles({ 'log.gz': gzipSync(text).subarray(0, -20) }));
  expect(findings).toEqual(['error secret /log.gz']);
});

const named = (name) => (gzip) =>
  Buffer.concat([Buffer.from(gzip.subarray(0, 10)).fill(8, 3, 4), Buffer.from(`${name}\0`), gzip.subarray(10)]);
const followed = (rest) => (gzip) => Buffer.concat([gzip, Buffer.from(rest)]);

test.each([
  ['zeros after it', followed('\0\0\0'), []],
  ['a zero and more after it', followed('\0 more'), ['layers']],
  ['a name', named('layer.tar'), []],
  ['a token as its name', named(githubToken()), ['layers']],
])("a layer's gzip with %s", async (_, change, gaps) => {
  const image = await withFiles({ a: '' });
  const [base, layer] = image.layers;
  const blob = Inflow.of(Bytes.of(change(gzipSync((await layer.open()).bytes.read()))));
  expect((await noStart({ ...image, layers: [base, { ...layer, open: async () => blob }] })).gaps).toEqual(gaps);
});

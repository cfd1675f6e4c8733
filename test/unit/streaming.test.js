import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Bytes } from '../../src/scan/bytes.js';
import { Inflow } from '../../src/scan/inflow.js';
import { folderWith } from '../support/files.js';
import { noStart, scanned, withFiles } from '../support/in-memory.js';
import { symlink, tarOf } from '../support/tars.js';
import { githubToken } from '../support/tokens.js';

const turn = () => new Promise(setImmediate);

test('a tar is scanned while it arrives', async () => {
  const tar = await tarOf({ first: Buffer.alloc(5e6), second: githubToken() });
  const inflow = new Inflow();
  inflow.grow(Bytes.of(tar.subarray(0, 5_001_000)));
  // The rest comes only once a thread has finished a job.
  const { entries, coverage } = await scanned(inflow, () => inflow.end(Bytes.of(tar)));
  expect([coverage, entries.map(({ content }) => content.secrets?.length)]).toEqual(['read', [undefined, 1]]);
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
      expect(await scanning).toEqual(await scanned(whole));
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

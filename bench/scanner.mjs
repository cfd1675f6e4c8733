// Times the scanner on one core, with no engine in the way, beside version 0.1, which did not open the base's static
// libraries. The target leaves 1.5 s of a pass of 2.1 s. Hashing takes 0.8 s, the WebAssembly loops 0.35 s, and reading
// and inflating 0.3 s. The rest is spread over the work for each file.
import { join } from 'node:path';
import { compressionOf, decompress } from '../dist/scan/archives/compression.js';
import { readTar } from '../dist/scan/archives/tar.js';
import { digestOf, Scanner } from '../dist/scan/scanner.js';
import { Spool } from '../dist/scan/spool.js';
import { docker } from '../test/support/images.js';
import { debianBase } from './fleets.mjs';
import { sideBySide, verdict } from './measure.mjs';
import { buildRelease } from './released.mjs';

const SEARCHES = { values: [], needleSets: [] };

async function releasedScanner() {
  const folder = join(buildRelease(), 'dist/content');
  const [{ Examiner }, { Bytes }] = await Promise.all(
    ['examiner.js', 'bytes.js'].map((name) => import(join(folder, name))),
  );
  const examiner = new Examiner(SEARCHES);
  return (path, { ref }) => examiner.examine(path, new Bytes(ref));
}

/** Each file of the fleet's base, one after another on this thread. */
export default async function scanner() {
  const spool = new Spool(0);
  const saved = await spool.collect(await docker.getImage(await debianBase()).get(), Infinity);
  const [layer] = [...readTar(saved, false)].sort((a, b) => b.size - a.size);
  const blob = saved.slice(layer.offset, layer.size);
  const method = compressionOf(blob.read(0, 8));
  const tar = method ? await spool.collect(decompress(blob, method), Infinity) : blob;
  const files = [...readTar(tar, false)].filter(({ type }) => type === 'file');
  const timeOf = (scan) => async () => {
    const started = performance.now();
    for (const { name, offset, size } of files) await scan(`/${name}`, tar.slice(offset, size));
    return { seconds: (performance.now() - started) / 1000 };
  };
  const current = new Scanner(SEARCHES);
  const runs = await sideBySide(
    timeOf((path, bytes) => current.scan(path, bytes)),
    timeOf(await releasedScanner()),
    timeOf((_, bytes) => [digestOf(bytes, 'sha256'), digestOf(bytes, 'blobId')]),
  );
  spool.close();
  const [ours, released, digests] = runs.map(({ seconds }) => Math.round(tar.size / 1e6 / seconds));
  const ratio = runs[1].seconds / runs[0].seconds;
  const figure = `${ours} MB/s, version 0.1 ${released}: ${ratio.toFixed(1)} times as fast. The two digests alone: ${digests}`;
  verdict('the scanner on one core', figure, ratio >= 2);
}

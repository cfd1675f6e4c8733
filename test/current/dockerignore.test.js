import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readContext } from '../../src/image/build/context.js';
import { listFolder } from '../../src/scan/host-folder.js';
import { folderWith } from '../support/files.js';

const RUNS = Number(process.env.FUZZ_RUNS ?? 80);
const SEED = Number(process.env.FUZZ_SEED ?? 1);
const CONTEXTS_IN_A_BUILD = 40;
/** Now and then the cancellation that follows a bad pattern is reported in its place. */
const REFUSAL = /pattern|context canceled/;

const FOLDERS = ['', 'a/', 'a/b/', 'a/b/a/', 'ab/', 'c++/', 'b/src.py/'];
const FILES = ['go.sh', 'x.py', 'X.PY', '.sh', 'b1', '(é) $2', '!a', '#a', '[a]', '^a'];
const TREE = Object.fromEntries(FOLDERS.flatMap((folder) => FILES.map((file) => [folder + file, 'text'])));

const usual = fc.constantFrom('a', 'b', 'ab', 'c++', '*', '**', '*.py', '**.sh', 'go.sh', 'x.py', 'a*', 'a**');
const odd = fc.constantFrom(
  ...FILES,
  ...String.raw`. .. ? ** * a + | {a,b} {2} [a-c] [^a] [!a] [*] [ ] [a-] \ \[ \! \d`.split(' '),
);
const segment = fc.oneof(
  { weight: 5, arbitrary: usual },
  { weight: 2, arbitrary: fc.array(odd, { minLength: 1, maxLength: 2 }).map((parts) => parts.join('')) },
);
const line = fc
  .tuple(
    fc.constantFrom('', '', '', '', '!', '!', '!', '/', './', '! ', '!/', ' ', '#'),
    fc.array(segment, { minLength: 1, maxLength: 3 }),
    fc.constantFrom('', '', '', '/', ' ', '\r'),
  )
  .map(([start, segments, end]) => start + segments.join('/') + end);
const ignoreFile = fc.array(line, { minLength: 1, maxLength: 6 }).map((lines) => lines.join('\n'));

const listing = (entries) => entries.map(({ name, size }) => `${name} ${size}`);

/** What `docker build` copies from each folder. Named contexts let one build take many. */
async function copiedByDocker(folders) {
  const Dockerfile = ['FROM scratch', ...folders.map((_, at) => `COPY --from=c${at} . /${at}/`)].join('\n');
  const contexts = folders.map((folder, at) => `--build-context=c${at}=${folder}`);
  const output = folderWith();
  await promisify(execFile)('docker-buildx', ['build', '-q', ...contexts, '-o', output, folderWith({ Dockerfile })]);
  return Promise.all(folders.map((_, at) => listFolder(join(output, String(at))).then(listing)));
}

async function readByUs(text) {
  const folder = folderWith({ ...TREE, '.dockerignore': text });
  const context = await readContext({ root: folder, context: folder, dockerfile: { text: '' } }).catch((error) => {
    expect(error.message).toContain('is no valid pattern');
  });
  return { text, folder, names: context && listing(context.entries) };
}

test('generated .dockerignore files leave out what they do in `docker build`', { timeout: RUNS * 2000 }, async () => {
  const texts = fc.sample(ignoreFile, { seed: SEED, numRuns: RUNS, unbiased: true });
  for (let start = 0; start < RUNS; start += CONTEXTS_IN_A_BUILD) {
    const cases = await Promise.all(texts.slice(start, start + CONTEXTS_IN_A_BUILD).map(readByUs));
    const valid = cases.filter(({ names }) => names);
    const copied = await copiedByDocker(valid.map(({ folder }) => folder));
    for (const [at, { text, names }] of valid.entries()) expect.soft(names, JSON.stringify(text)).toEqual(copied[at]);
    for (const { text, folder } of cases.filter(({ names }) => !names))
      await expect.soft(copiedByDocker([folder]), JSON.stringify(text)).rejects.toThrow(REFUSAL);
  }
});

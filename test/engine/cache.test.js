import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { Cache } from '../../dist/image/cache/cache.js';
import { noStart } from '../support/command.js';
import { fileWith, folderWith } from '../support/files.js';
import { docker, makeImage, withFiles } from '../support/images.js';
import { ENGINE, startProxy } from '../support/proxy.js';
import { BASE_COMMIT, repoImage } from '../support/repos.js';
import { digest, tarOf } from '../support/tars.js';
import { githubToken, password, privateKey } from '../support/tokens.js';

const entriesIn = (cache) =>
  readdirSync(cache)
    .filter((name) => name.endsWith('.sealed'))
    .map((name) => join(cache, name));

/** What the cache holds of these images' layers, opened with their keys. Only the built program has its own digest. */
async function storedLayers(folder, names) {
  const images = await Promise.all(names.map((name) => docker.getImage(name).inspect()));
  const diffIds = images.flatMap(({ RootFS }) => RootFS.Layers);
  return JSON.stringify(await Promise.all(diffIds.map((diffId) => new Cache({ folder }).read(['layer', diffId]))));
}

/** Audits through a proxy, and says how often the engine was asked to export. */
async function counted(args, env) {
  const proxy = await startProxy(ENGINE);
  const result = await noStart(args, { env: { ...env, DOCKER_HOST: `tcp://${proxy.host}` } });
  await proxy.close();
  return { ...result, exports: proxy.calls.filter((call) => call.includes('/images/get')).length };
}

describe.concurrent('a layer is read once', () => {
  test('a fleet is one export, a warm run none, and a new question one more', async () => {
    const OWN = password();
    const names = await Promise.all([githubToken(), OWN, 'clean'].map((data) => withFiles({ data })));
    const args = [...names, '--cache-dir', folderWith()];
    const cold = await counted(args);
    const warm = await counted(args);
    expect([cold.exports, warm.exports, cold.report.summary.failed]).toEqual([1, 0, 1]);
    expect(warm.report.images).toEqual(cold.report.images);
    // Another question about the same layers gets no stored report, and needs no export.
    expect(await counted([...args, '-c', fileWith('c.json', { forbid: ['/data'] })])).toMatchObject({
      exports: 0,
      report: { summary: { failed: 3 } },
    });
    for (const exports of [1, 0]) {
      expect(await counted([...args, '--secret-env', 'OWN'], { OWN })).toMatchObject({
        exports,
        report: { summary: { failed: 2 } },
      });
    }
    expect((await counted([...args, '--secret-env', 'OWN'], { OWN: password() })).report.summary.failed).toBe(1);
  });

  test('tasks that share an image with a repository are one export', async () => {
    const image = await makeImage(repoImage());
    const images = Array.from({ length: 6 }, (_, at) => ({ id: `task-${at}`, image, baseCommit: BASE_COMMIT }));
    const { exports, report } = await counted(['--no-cache', '-c', fileWith('c.json', { images })]);
    expect([exports, report.summary.passed]).toEqual([1, 6]);
  });

  test('the cache holds no secret', async () => {
    const [token, OWN, cache] = [githubToken(), password(), folderWith()];
    const layers = [
      { a: token, b: OWN },
      { [token]: '' },
      { [OWN]: '' },
      { 'a.tar': await tarOf({ [token]: '', [OWN]: '' }) },
      { 'package.json': `{"name":"${OWN}"}` },
    ];
    const names = await Promise.all(layers.map((files) => withFiles(files)));
    expect(
      (await noStart([...names, '--cache-dir', cache, '--secret-env', 'OWN'], { env: { OWN } })).report.summary.failed,
    ).toBe(5);
    const stored = await storedLayers(cache, names);
    expect([stored.includes('/a.tar'), stored.includes(token), stored.includes(OWN)]).toEqual([true, false, false]);
  });

  test('no report or cache has a password that was found elsewhere, one in a name, or a fast hash of one', async () => {
    const [elsewhere, named, OWN, cache] = [password(), password(), `${password()}+@`, folderWith()];
    const images = await Promise.all([
      makeImage({
        layers: [{ url: `postgres://app:${elsewhere}@db.internal/x` }],
        steps: [`RUN ./configure -p${elsewhere} ${elsewhere}`],
      }),
      withFiles({ [`DB_PASSWORD=${named}`]: '' }),
      withFiles({ [`tmp/${OWN}`]: '' }),
      withFiles({ key: OWN }),
    ]);
    // This run does not know the value, and keeps the hash.
    await noStart([images[3], '--cache-dir', cache]);
    const { stdout, report } = await noStart([...images, '--cache-dir', cache, '--secret-env', 'OWN'], {
      env: { OWN },
    });
    const written = (stdout + (await storedLayers(cache, images))).replaceAll('\\', '');
    expect([elsewhere, named, OWN, digest(OWN).slice(7)].filter((secret) => written.includes(secret))).toEqual([]);
    expect(report.images[0].layers[1].createdBy).toBe('RUN ./configure -p[redacted] [redacted]');
  });

  test('a layer with a small file of a key is cached all the same', async () => {
    const args = [await withFiles({ 'key.pem': privateKey() }), '--cache-dir', folderWith()];
    await noStart(args);
    expect((await counted([...args, '--user', 'agent'])).exports).toBe(0);
  });

  test('a damaged entry is rebuilt, by two runs at once', async () => {
    const cache = folderWith();
    const args = [await withFiles({ key: githubToken() }), '--cache-dir', cache];
    await noStart(args);
    const other = readFileSync(entriesIn(cache)[0]);
    for (const damage of [(bytes) => bytes.subarray(0, -9), () => gzipSync('[]\n'), () => other]) {
      for (const file of entriesIn(cache)) writeFileSync(file, damage(readFileSync(file)));
      expect((await Promise.all([noStart(args), noStart(args)])).map(({ findings }) => findings)).toEqual([
        ['error secret /key'],
        ['error secret /key'],
      ]);
    }
    expect((await counted(args)).exports).toBe(0);
  });

  test('the cache keeps to its size, and one that cannot be written is only a warning', async () => {
    const [name, cache] = [await withFiles({ key: githubToken() }), folderWith({ 'notes.txt': 'not ours' })];
    await noStart([name, '--cache-dir', cache, '--cache-size', '10']);
    expect(readdirSync(cache)).toEqual(['notes.txt']);
    const { code, stderr } = await noStart([name, '--cache-dir', fileWith('file', '')]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('the cache cannot be written')]);
  });

  test('a small --spool-size takes the images in turn', async () => {
    const names = await Promise.all([1, 2, 3].map((fill) => withFiles({ data: Buffer.alloc(1e6, fill) })));
    expect(await counted([...names, '--no-cache', '--spool-size', '1MB'])).toMatchObject({ code: 0, exports: 3 });
  });
});

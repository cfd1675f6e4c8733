import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Cache } from '../../src/image/cache/cache.js';
import { audit, mergeReports } from '../../src/index.js';
import { fileWith, folderWith } from '../support/files.js';
import { imageFile, makeImage, noStart } from '../support/in-memory.js';
import { layoutOf } from '../support/layouts.js';
import { startModel } from '../support/model-server.js';
import { FIXED_SOURCE, GOLD, repoLayer } from '../support/repos.js';
import { archiveParts, symlink } from '../support/tars.js';
import { encode, githubToken, hex, password, random } from '../support/tokens.js';
import { WRAPPINGS } from '../support/wrappings.js';

const runs = (count) => ({ seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? count), endOnFailure: true });

/** Each gives a secret, the text that holds it, and whether the run is told of it. */
const SECRETS = {
  token: (value = githubToken()) => ({ value, text: `T = ${value} ` }),
  password: (value = password()) => ({ value, text: `postgres://app:${value}@db.internal/x` }),
  own: (value = `${password()}+@'[&`) => ({ value, text: value, isOwn: true }),
};

const ENCODINGS = {
  plain: (text) => text,
  base64: (text) => encode(`..${text}`, 'base64'),
  hex: (text) => encode(text, 'hex'),
  percent: (text) => [...Buffer.from(text)].map((byte) => `%${byte.toString(16)}`).join(''),
};

const inGit = (after) => (data) => ({
  layers: [
    repoLayer(
      `cp ${fileWith('f', data)} f; git add f; git commit -qm build; git rm -q f; git commit -qm build; ${after}`,
    ),
  ],
});
/** Each describes an image that holds the bytes. */
const FILE_PLACES = {
  file: (data) => ({ layers: [{ 'opt/f': data }] }),
  watched: (data) => ({ layers: [{ 'tmp/f': data }] }),
  deleted: (data) => ({ layers: [{ 'opt/f': data }, { 'opt/.wh.f': '' }] }),
  'loose blob': inGit(':'),
  'packed blob': inGit('git repack -qad'),
  bundle: inGit('git bundle create -q $R/b --all; rm -rf .git'),
};
const TEXT_PLACES = {
  name: (text) => ({ layers: [[[`tmp/${text.replaceAll('/', '%2f')}`, 'x']]] }),
  link: (text) => ({ layers: [{ 'tmp/l': symlink(text) }] }),
  attribute: (text) => ({ layers: [{ f: { pax: { 'SCHILY.xattr.user.a': text } } }] }),
  variable: (text) => ({ config: { Env: [`A=${text}`] } }),
  label: (text) => ({ config: { Labels: { a: text } } }),
  command: (text) => ({ config: { Cmd: ['app', text] } }),
  step: (text) => ({ layers: [{}], steps: [`RUN app ${text}`] }),
  provenance: (text) => ({ provenance: { 'build-arg:A': text } }),
};

const keyOf = (table) => fc.constantFrom(...Object.keys(table));
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((file) => statSync(file).isFile())
    .map((file) => file + readFileSync(file, 'latin1'));

test('a secret planted anywhere, in any wrapping, is found, and is in no output, no cache and no request to a model', async () => {
  const planting = fc.record({
    kind: keyOf(SECRETS),
    encoding: keyOf(ENCODINGS),
    place: keyOf({ ...FILE_PLACES, ...TEXT_PLACES }),
    wrappings: fc.array(keyOf(WRAPPINGS), { maxLength: 1 }),
  });
  const { env, requests } = await startModel();
  for (const pair of Object.entries(env)) vi.stubEnv(...pair);
  const property = fc.asyncProperty(planting, async ({ kind, encoding, place, wrappings }) => {
    // assets/checks/secret.md: in git history, a password counts only as a known value.
    fc.pre(kind !== 'password' || !/blob|bundle/.test(place));
    const { value, text, isOwn } = SECRETS[kind]();
    const encoded = ENCODINGS[encoding](text);
    const wrapped = () => wrappings.reduce((data, name) => WRAPPINGS[name][0](data), Buffer.from(encoded));
    const { provenance, ...description } = FILE_PLACES[place]?.(wrapped()) ?? TEXT_PLACES[place](encoded);
    // It also stands bare in a step of another image, where nothing tells what it is.
    const images = [description, { layers: [{}], steps: [`RUN use ${value}`] }];
    const layouts = await Promise.all(
      images.map(async (each, at) => layoutOf(await archiveParts(each), !at && provenance)),
    );
    const [out, cacheDir] = [folderWith(), folderWith()];
    vi.stubEnv('OWN', value);
    const stored = [];
    const { write } = Cache.prototype;
    const spy = vi.spyOn(Cache.prototype, 'write').mockImplementation(async function (key, lines) {
      await write.call(this, key, lines);
      stored.push(await this.read(key));
    });
    // All files of an image count as the task's own where no Dockerfile says otherwise.
    const targets = layouts.map((files) => ({ image: `oci:${folderWith(files)}`, instruction: 'Tidy up.' }));
    const given = { config: {}, noStart: true, out, cacheDir, secretEnv: isOwn ? ['OWN'] : [], review: 'openai/m' };
    const report = await audit({ ...given, targets });
    spy.mockRestore();

    expect(report.images[0].findings.filter(({ check }) => check === 'secret')).not.toEqual([]);
    const written = [JSON.stringify(report), ...filesIn(out), ...filesIn(cacheDir)].join();
    const shown = `${written}${JSON.stringify([stored, requests])}`.replaceAll('\\', '');
    const hashes = [value, text].map((each) => createHash('sha256').update(each).digest('hex').slice(0, 16));
    expect([value.slice(4, 16), ...(encoded === text ? [] : [encoded])].filter((each) => shown.includes(each))).toEqual(
      [],
    );
    expect(hashes.filter((each) => written.includes(each))).toEqual([]);
  });
  await fc.assert(property, runs(60));
  expect(requests.filter(({ prompt }) => /\d\| .*\[redacted\]/.test(prompt))).not.toEqual([]);
});

test('a password that one image reveals is shown for no other: in shards, in a stopped run or in progress', async () => {
  const spellings = { generated: password, chosen: () => `harbour-loop-${random(4, '123456789')}` };
  const barePlaces = {
    step: (value) => ({ layers: [{ 'tmp/left': 'x' }], steps: [`RUN ./mkconf app ${value}`] }),
    name: (value) => ({ layers: [{ [`tmp/${value}.pid`]: 'x' }] }),
    link: (value) => ({ layers: [{ 'tmp/l': symlink(value) }] }),
    base64: (value) => ({ layers: [{ 'tmp/l': symlink(encode(`login ${value}`, 'base64')) }] }),
  };
  const planting = fc.record({
    spelling: keyOf(spellings),
    bare: keyOf(barePlaces),
    revealed: fc.constantFrom('file', 'variable', 'step'),
    isBareFirst: fc.boolean(),
  });
  const property = fc.asyncProperty(planting, async ({ spelling, bare, revealed, isBareFirst }) => {
    const value = spellings[spelling]();
    const images = [
      barePlaces[bare](value),
      { ...FILE_PLACES, ...TEXT_PLACES }[revealed](SECRETS.password(value).text),
    ];
    const targets = await Promise.all((isBareFirst ? images : images.toReversed()).map(imageFile));
    const run = (options) => audit({ targets, config: {}, noStart: true, noCache: true, ...options });

    const [out, stopper, progress] = [folderWith(), new AbortController(), []];
    const onProgress = (each) => progress.push(each) === 3 && stopper.abort(new Error('stopped'));
    await expect(run({ out, onProgress, signal: stopper.signal })).rejects.toThrow('stopped');
    const shards = [await run({ shard: '1/2' }), await run({ shard: '2/2' })].map((each) =>
      JSON.parse(JSON.stringify(each)),
    );
    const merged = mergeReports(shards);

    expect(merged.images).toEqual((await run()).images);
    expect(readdirSync(join(out, 'images'))).toHaveLength(2);
    expect(progress.map(({ image }) => image?.status)).toEqual([undefined, 'failed', 'failed']);
    const shown = [JSON.stringify([progress, merged]), ...filesIn(out)].join();
    expect([value, encode(`login ${value}`, 'base64')].filter((each) => shown.includes(each))).toEqual([]);
  });
  await fc.assert(property, runs(25));
});

test('a step shows no word that looks generated, even where no image tells what it is', async () => {
  const kept = `RUN git diff 2f417ddf74a5 ${hex(40)} Python3Dev /tmp/tmp.tdJ4wKut6a python3.11-dev`;
  const { image } = await noStart(
    await makeImage({ layers: [{ a: 'x' }], steps: [`${kept} -u q7Zr4${random(9)} a1b2${hex(20)}`] }),
  );
  expect(image.layers[1].createdBy).toBe(`${kept} -u [redacted] [redacted]`);
});

test('a warm run equals a cold one after any change to the image or to what is asked', async () => {
  const [token, OWN] = [githubToken(), password()];
  const other = 'git init -q $R/o; (cd $R/o; commit 2021-01-01 a); mkdir $R/srv; mv $R/o/.git $R/srv/other';
  const repository = repoLayer(
    `git fetch -q --no-tags $U main; rm .git/FETCH_HEAD; ${other}; mv .git $R/srv/own; ln -s /srv/own .git`,
  );
  const changes = [
    { layer: { 'work/.git': symlink('/srv/other') } },
    { layer: { 'work/.git': symlink('/srv/own') } },
    { layer: { 'srv/own/': { mode: 0o700 } } },
    { layer: { 'srv/.wh.own': '' } },
    { layer: { 'srv/own/HEAD': 'ref: refs/heads/none\n' } },
    { layer: { 'work/ledger/money.py': FIXED_SOURCE } },
    { layer: { 'work/ledger/money.py': symlink('/opt/f') } },
    { layer: { 'opt/f': FIXED_SOURCE } },
    { layer: { 'opt/f': token } },
    { layer: { 'opt/f': `${'#'.repeat(300)} postgres://app:${OWN}@db.internal/x` } },
    { layer: { 'opt/f': { data: token, mode: 0o111 } } },
    { layer: { 'etc/passwd': 'agent:x:0:0::/:/bin/sh\n' } },
    { image: { WorkingDir: '/srv' } },
    { image: { User: 'agent' } },
    { config: { patch: GOLD } },
    { config: { gitHistory: 'forbidden' } },
    { flags: ['--secret-env', 'OWN'] },
    { flags: [] },
  ];
  const cache = folderWith();
  let served = 0;
  const property = fc.asyncProperty(
    fc.array(fc.constantFrom(...changes), { minLength: 1, maxLength: 4 }),
    async (steps) => {
      const merged = (part) => Object.assign({}, ...steps.map((step) => step[part]));
      const layers = [repository, ...steps.flatMap(({ layer }) => layer ?? [])];
      const image = await makeImage({
        layers,
        config: { WorkingDir: '/work', ...merged('image') },
        created: '2026-01-01',
      });
      const flags = steps.findLast((step) => step.flags)?.flags ?? [];
      const options = { config: merged('config'), env: { OWN } };
      const warm = await noStart([image, ...flags, '--cache-dir', cache], options);
      if (image.opened === 0) served++;
      expect(warm.image).toEqual((await noStart([image, ...flags], options)).image);
    },
  );
  const known = changes[9];
  await fc.assert(property, { ...runs(50), examples: [[[known, changes[16]]], [[known]]] });
  expect(served).toBeGreaterThan(0);
});

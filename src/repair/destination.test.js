import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith, shell } from '../../test/support/files.js';
import { layoutOf } from '../../test/support/layouts.js';
import { under } from '../../test/support/projects.js';
import { partsOfArchive } from '../../test/support/repairs.js';
import { archiveParts, dockerArchive } from '../../test/support/tars.js';
import { Ownership } from '../image/engine/ownership.js';
import { audit, fix } from '../index.js';
import { destinationOf } from './destination.js';

const OFFLINE = { config: {}, noStart: true, noCache: true, pull: 'never', host: 'unix:///nonexistent/docker.sock' };
const leaky = (name) => archiveParts({ layers: [{ [`tmp/${name}`]: name }] });

test.each([
  ['{id}:clean', { id: 'acme/task', name: 'acme/task:v1' }, 'acme/task:clean'],
  [
    '{name}:{tag}-clean',
    { id: 'acme/env', name: 'localhost:5000/acme/env:task-1' },
    'localhost:5000/acme/env:task-1-clean',
  ],
  ['clean/{id}', { id: 'chartjs__Chart.js-10157' }, 'clean/chartjs__chart.js-10157:latest'],
  ['acme/clean:{id}', { id: 'Set/one' }, 'acme/clean:Set_one'],
  ['docker-archive:out/{id}.tar:{id}:clean', { id: 'acme/task' }, 'docker-archive:out/acme_task.tar:acme/task:clean'],
  ['oci:out/{id}', { id: '../up' }, 'oci:out/__up'],
])('%s is filled in', (template, named, text) => {
  expect(destinationOf(template, named).text).toBe(text);
});

test.each([
  [{ tag: undefined }, /needs the name/],
  [{ tag: '{task}:clean' }, /unknown \{task\}/],
  [{ tag: 'docker://{id}:clean' }, /never pushes/],
  [{ tag: 'Not A Name' }, /no name with a tag/],
  [{ tag: 'docker.io/{id}:v1' }, /would overwrite the original acme\/one:v1/],
  [{ tag: 'acme/two:v1', targets: ['acme/one:v1', 'acme/two:v1'] }, /for both acme\/one:v1 and acme\/two:v1/],
  [{ tag: '{name}:v2', targets: ['acme/one:v1', 'acme/one:v2'] }, /for both/],
  [{ tag: 'oci:src' }, /neither empty nor an OCI layout/],
  [{ tag: '{id}:clean', quick: true, noStart: false }, /--quick/],
  [{ tag: '{id}:clean', targets: ['container:one'], noStart: false }, /is a container/],
])('%o is refused before any image is opened', async (options, message) => {
  await expect(fix({ ...OFFLINE, targets: ['acme/one:v1'], ...options })).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringMatching(message),
  });
});

test('the original file is not overwritten, under any of its names', async () => {
  const folder = folderWith({ 'a.tar': await dockerArchive([await leaky('a')]) });
  symlinkSync('a.tar', join(folder, 'b.tar'));
  const given = { ...OFFLINE, targets: [`docker-archive:${folder}/a.tar`], tag: `docker-archive:${folder}/b.tar` };
  await expect(fix(given)).rejects.toThrow(/would overwrite the original/);
});

test('the images of one archive each get a name, and two that would get the same do not replace each other', async () => {
  const images = [
    { ...(await leaky('a')), tag: 'acme/env:a' },
    { ...(await leaky('b')), tag: 'acme/env:b' },
  ];
  const folder = folderWith({ 'all.tar': await dockerArchive(images) });
  const fixAll = (tag) =>
    fix({ ...OFFLINE, targets: [`docker-archive:${folder}/all.tar`], tag: `docker-archive:${folder}/${tag}` });
  expect((await fixAll('{tag}.tar:{name}:{tag}-clean')).summary.passed).toBe(2);
  expect(partsOfArchive(join(folder, 'b.tar')).tags).toEqual(['acme/env:b-clean']);
  expect((await fixAll('{id}.tar')).summary).toMatchObject({ passed: 1, incomplete: 1 });
});

test('a layout keeps the compressed blobs that it shares with the originals, once', async () => {
  const sources = await Promise.all(['a', 'b'].map(async (name) => folderWith(layoutOf(await leaky(name)))));
  const folder = folderWith();
  const list = join(
    folderWith({ 'list.json': sources.map((source, at) => ({ id: `task-${at}`, image: `oci:${source}` })) }),
    'list.json',
  );
  const blobsOf = (layout) => readdirSync(join(layout, 'blobs/sha256'));
  for (const _ of ['first', 'again']) await fix({ ...OFFLINE, targetLists: [list], tag: `oci:${folder}/out:{id}` });

  const { manifests } = JSON.parse(readFileSync(join(folder, 'out/index.json')));
  expect([readdirSync(folder), manifests.length]).toEqual([['out'], 2]);
  // The base; the emptied layer; and a config and a manifest for each.
  expect([
    blobsOf(join(folder, 'out')).length,
    blobsOf(join(folder, 'out')).filter((blob) => blobsOf(sources[0]).includes(blob)).length,
  ]).toEqual([6, 1]);
  expect((await audit({ ...OFFLINE, targets: [`oci:${folder}/out:task-1`] })).summary).toMatchObject({
    images: 1,
    passed: 1,
  });
});

test.each([
  ['its own archive, by the name in it', '{name}.tar', /would overwrite the original/],
  ["another target's archive", '{tag}.tar', /would overwrite the original/],
  ['a file in a layout that is read', 'link/{name}/index.json', /would overwrite the original oci:/],
  ['a file that is no earlier result', '{name}.txt', /is no archive that fix has written/],
])('nothing is written over %s', async (_, template, reason) => {
  const folder = folderWith({
    'a.tar': await dockerArchive([{ ...(await leaky('a')), tag: 'a:b' }]),
    'b.tar': await dockerArchive([{ ...(await leaky('b')), tag: 'b:a' }]),
    'a.txt': 'notes',
    ...under('layouts/a', layoutOf(await leaky('c'))),
  });
  symlinkSync('layouts', join(folder, 'link'));
  const state = () => shell(`cd ${folder}; cat a.tar b.tar a.txt layouts/a/index.json | cksum`).toString();
  const before = state();
  const targets = [`docker-archive:${folder}/a.tar`, `docker-archive:${folder}/b.tar`, `oci:${folder}/layouts/a`];
  const { images } = await fix({ ...OFFLINE, targets, tag: `docker-archive:${folder}/${template}` });
  expect([images[0].gaps.map((gap) => gap.reason), state()]).toEqual([[expect.stringMatching(reason)], before]);
});

describe('what is at the destination already', () => {
  const fixTo = async (tag, options) => {
    const source = folderWith({ 'a.tar': await dockerArchive([await leaky(randomUUID())]) });
    return (await fix({ ...OFFLINE, targets: [`docker-archive:${source}/a.tar`], tag, ...options })).summary.passed;
  };
  const entriesIn = (folder) => JSON.parse(readFileSync(join(folder, 'index.json'))).manifests;

  test.each([
    ['a tar that begins with a manifest', 'echo {} > manifest.json; tar -cf out.tar manifest.json notes'],
    ['a saved image with its manifest first', 'tar -xf saved.tar; tar -cf out.tar manifest.json blobs'],
    ['an earlier result with a file added', 'tar -rf out.tar --mtime=@0 notes'],
    ['a link that leads nowhere', 'ln -sf missing out.tar'],
  ])('%s is kept, even with force', async (_, script) => {
    const folder = folderWith({ notes: 'mine', 'saved.tar': await dockerArchive([await leaky('a')]) });
    const tag = `docker-archive:${folder}/out.tar`;
    expect([await fixTo(tag), await fixTo(tag)]).toEqual([1, 1]);
    shell(`cd ${folder}; ${script}`);
    await expect(fixTo(tag, { force: true })).rejects.toThrow(/is no archive that fix has written/);
  });

  test.each([
    ['a list of pages', { 'index.json': ['a.html'] }],
    ['an index with no layout around it', { 'index.json': { schemaVersion: 2, manifests: [] } }],
    ['a damaged index', { 'index.json': { manifests: 'none' }, 'oci-layout': {} }],
  ])('a folder with %s is kept, even with force', async (_, files) => {
    await expect(fixTo(`oci:${folderWith(files)}:clean`, { force: true })).rejects.toThrow(/nor an OCI layout/);
  });

  test("another's name in a layout is taken only with force, and its other images stay", async () => {
    const entry = (digit, annotations) => ({ digest: `sha256:${digit.repeat(64)}`, size: 1, annotations });
    const manifests = [
      entry('1'),
      entry('2', { 'org.opencontainers.image.ref.name': 'v1', 'io.containerd.image.name': 'docker.io/acme/a:v1' }),
    ];
    const folder = folderWith({ 'oci-layout': {}, 'index.json': { schemaVersion: 2, manifests } });
    for (const name of ['v1', 'acme/a:v1']) await expect(fixTo(`oci:${folder}:${name}`)).rejects.toThrow(/--force/);
    await expect(fixTo(`oci:${folder}`, { force: true })).rejects.toThrow(/an image with no name/);
    expect([await fixTo(`oci:${folder}:new`), await fixTo(`oci:${folder}:new`)]).toEqual([1, 1]);
    expect(entriesIn(folder)).toEqual([...manifests, expect.anything()]);
    await fixTo(`oci:${folder}:v1`, { force: true });
    const names = entriesIn(folder).map(({ annotations }) => annotations?.['org.opencontainers.image.ref.name']);
    expect([names, entriesIn(folder).at(-1).digest === manifests[1].digest]).toEqual([[undefined, 'new', 'v1'], false]);
  });

  test.each([
    ['docker-archive:FOLDER/out.tar', 'out.tar'],
    ['oci:FOLDER', 'index.json'],
  ])("%s loses a killed run's temporary files, and not a live one's", async (tag, file) => {
    const folder = folderWith();
    const labels = JSON.stringify(new Ownership(60_000).labels());
    const killed = labels.replace(`/${process.pid}"`, `/${shell('echo $$').toString().trim()}"`);
    const stagings = [labels, killed].map((owner) => {
      const staging = join(folder, `${file}.${randomUUID()}.tmp`);
      mkdirSync(staging);
      writeFileSync(join(staging, 'owner.json'), owner);
      return staging;
    });
    mkdirSync(join(folder, 'lost+found'));
    expect([await fixTo(tag.replace('FOLDER', folder)), stagings.map(existsSync)]).toEqual([1, [true, false]]);
  });
});

import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, shell } from '../../test/support/files.js';
import { layoutOf } from '../../test/support/layouts.js';
import { under } from '../../test/support/projects.js';
import { partsOfArchive } from '../../test/support/repairs.js';
import { archiveParts, dockerArchive } from '../../test/support/tars.js';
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

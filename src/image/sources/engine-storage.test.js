import { expect, test, vi } from 'vitest';
import { folderWith } from '../../../test/support/files.js';
import { attestedImage, layoutOf } from '../../../test/support/layouts.js';
import { archiveParts, digest } from '../../../test/support/tars.js';
import { Spool } from '../../scan/spool.js';
import { EngineStorage } from './engine-storage.js';

function storageOf(Driver, files, route = { socketPath: 'docker.sock' }) {
  const engine = { route, json: async () => ({ Driver, DockerRootDir: folderWith(files) }) };
  const options = { queues: { copies: (step) => step() }, timeout: 60_000, signal: new AbortController().signal };
  return new EngineStorage(engine, options);
}

const parts = await archiveParts();
const info = { diffIds: parts.tars.map(digest) };
const pathOf = (id) => id.replace(':', '/');

test('the containerd store gives attestations only where the index leads to all that the engine lists', async () => {
  const blobs = Object.entries(layoutOf(parts)).map(([path, data]) => [
    `containerd/daemon/io.containerd.content.v1.content/${path}`,
    data,
  ]);
  const storage = storageOf('overlayfs', Object.fromEntries(blobs));
  const { index, manifests } = attestedImage(parts, {});
  const find = (...listed) => storage.find({ id: digest(index), info, attestationIds: listed.map(digest) });
  expect((await (await find(manifests[1])).attestations()).blobs).toMatchObject([{ name: 'provenance' }]);
  expect(await find(manifests[1], 'a referrer')).toMatchObject({ configFile: parts.config, attestations: undefined });
  expect(await storage.find({ id: digest(index), info: { diffIds: [digest('other')] } })).toBeUndefined();
});

const image = { id: digest(parts.config), info };
const overlay2 = (config) => ({
  [`image/overlay2/imagedb/content/${pathOf(image.id)}`]: config,
  [`image/overlay2/layerdb/${pathOf(info.diffIds[0])}/cache-id`]: 'a',
});

test('a layer whose files have another digest is refused, and not copied a second time', async () => {
  const pool = { run: vi.fn(async () => ({ size: 0, digest: digest('other') })) };
  const { layers } = await storageOf('overlay2', overlay2(parts.config)).find(image, undefined, pool);
  const open = () => layers[0].open((_, get) => get(new Spool()));
  await expect(open()).rejects.toThrow('do not make up the layer');
  await expect(open()).rejects.toThrow('could not be read before');
  expect(pool.run).toHaveBeenCalledOnce();
});

test('a config with another digest, another driver and an engine on TCP are left to the export', async () => {
  const storages = [
    storageOf('overlay2', overlay2('{}')),
    storageOf('btrfs', overlay2(parts.config)),
    storageOf('overlay2', overlay2(parts.config), { host: 'builder' }),
  ];
  expect(await Promise.all(storages.map((each) => each.find(image)))).toEqual([undefined, undefined, undefined]);
});

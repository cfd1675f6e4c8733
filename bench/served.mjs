// A registry on loopback that joins each layer from its parts as it sends it, so that 750 large images take no disk.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createReadStream, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { tarOf } from '../test/support/tars.js';

const TYPE = 'application/vnd.oci.image';

async function* bytesOf({ files, end }) {
  for (const file of files) yield* createReadStream(file, { highWaterMark: 1024 * 1024 });
  yield end;
}

const hashes = new Map();

/** Blobs that start with the same files share the work of hashing those. */
async function hashOf(files) {
  if (files.length === 0) return createHash('sha256');
  if (!hashes.has(String(files))) {
    const hash = await hashOf(files.slice(0, -1));
    for await (const chunk of bytesOf({ files: files.slice(-1), end: '' })) hash.update(chunk);
    hashes.set(String(files), hash);
  }
  return hashes.get(String(files)).copy();
}

/** Gives the images' names there, and `close`. A last file with its name makes each image's layer its own. */
export async function serve(images) {
  const blobs = new Map();
  const add = async (mediaType, files, end) => {
    const digest = `sha256:${(await hashOf(files)).update(end).digest('hex')}`;
    const size = files.reduce((sum, file) => sum + statSync(file).size, end.length);
    blobs.set(digest, { mediaType, size, files, end });
    return { mediaType, digest, size };
  };
  const addJson = (kind, json) => add(`${TYPE}.${kind}.v1+json`, [], Buffer.from(JSON.stringify(json)));
  for (const { name, base, parts, row } of images) {
    const layers = [
      await add(`${TYPE}.layer.v1.tar`, [base], Buffer.alloc(1024)),
      await add(`${TYPE}.layer.v1.tar`, parts, await tarOf({ 'etc/image-name': name })),
    ];
    const config = await addJson('config', {
      ...{ os: 'linux', architecture: process.arch.replace('x64', 'amd64') },
      config: { Cmd: ['bash'], WorkingDir: row && '/testbed' },
      rootfs: { type: 'layers', diff_ids: layers.map(({ digest }) => digest) },
    });
    const mediaType = `${TYPE}.manifest.v1+json`;
    blobs.set(name, blobs.get((await addJson('manifest', { schemaVersion: 2, mediaType, config, layers })).digest));
  }
  const server = createServer(({ url, method }, response) => {
    const blob = blobs.get(url.split('/').at(-1));
    if (!blob) return response.writeHead(url === '/v2/' ? 200 : 404).end();
    response.writeHead(200, { 'content-type': blob.mediaType, 'content-length': blob.size });
    pipeline(method === 'HEAD' ? [] : bytesOf(blob), response).catch(() => {});
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const names = images.map(({ name }) => `127.0.0.1:${server.address().port}/fleet:${name}`);
  return { names, close: () => server.close() };
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { until } from './command.js';
import { folderWith } from './files.js';
import { digest } from './images.js';

/** An HTTP server on a free loopback port. */
export async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { server, port: server.address().port, host: `127.0.0.1:${server.address().port}`, close };
}

const OCI = 'application/vnd.oci.image';
export const descriptorOf = (bytes, type) => ({
  mediaType: `${OCI}.${type}`,
  digest: digest(bytes),
  size: bytes.length,
});

/** The manifest and blobs of an image made by `imageParts`. */
export function ociImage({ tars, config }, pack = gzipSync) {
  const layers = tars.map((layer) => pack(layer));
  const manifest = {
    schemaVersion: 2,
    mediaType: `${OCI}.manifest.v1+json`,
    config: descriptorOf(config, 'config.v1+json'),
    layers: layers.map((layer) => descriptorOf(layer, 'layer.v1.tar+gzip')),
  };
  return { manifest: Buffer.from(JSON.stringify(manifest)), blobs: [config, ...layers] };
}

/** The real registry of the Distribution project, on loopback. */
export async function startRegistry() {
  const { port, host, close } = await serve();
  await close();
  const folder = folderWith();
  const settings = {
    version: '0.1',
    log: { level: 'error' },
    storage: { filesystem: { rootdirectory: folder } },
    http: { addr: host },
  };
  const child = spawn('docker-registry', ['serve', join(folderWith({ 'config.yml': settings }), 'config.yml')], {
    stdio: 'ignore',
  });
  await until(() =>
    fetch(`http://${host}/v2/`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  const put = async (url, body, type) => {
    const response = await fetch(url, { method: 'PUT', body, headers: { 'content-type': type } });
    if (!response.ok) throw new Error(await response.text());
  };
  return {
    port,
    host,
    close: () => child.kill(),
    async push(repository, tag, parts) {
      const { manifest, blobs } = ociImage(parts);
      const base = `http://${host}/v2/${repository}`;
      for (const blob of blobs) {
        const upload = (await fetch(`${base}/blobs/uploads/`, { method: 'POST' })).headers.get('location');
        await put(`${upload}&digest=${digest(blob)}`, blob, 'application/octet-stream');
      }
      await put(`${base}/manifests/${tag}`, manifest, `${OCI}.manifest.v1+json`);
      return digest(manifest);
    },
  };
}

import { createHash, randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { buffer, text } from 'node:stream/consumers';
import Docker from 'dockerode';
import tar from 'tar-stream';
import { which } from '../../scripts/lib/host-tools.mjs';

export const docker = new Docker();
export const digest = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/**
 * A tar from `{ name: content }`, or from such pairs. Content is text, a Buffer, or a header with `data`.
 * A name that ends in a slash is a folder.
 */
export function tarOf(files) {
  const pack = tar.pack();
  for (const [name, value] of Array.isArray(files) ? files : Object.entries(files)) {
    const { data = '', ...header } = typeof value === 'string' || Buffer.isBuffer(value) ? { data: value } : value;
    const type = header.type ?? (name.endsWith('/') ? 'directory' : 'file');
    const entry = { name, type, mode: type === 'file' ? 0o644 : 0o755, mtime: new Date(1e12), ...header };
    pack.entry(entry, type === 'file' ? data : undefined);
  }
  pack.finalize();
  return buffer(pack);
}

export const symlink = (linkname) => ({ type: 'symlink', linkname });

const APPLETS =
  'sh cat find tar sleep rm mkdir chmod chown env echo base64 true su mkfifo yes dd touch nc ls cp mv seq id wc head setpriv'.split(
    ' ',
  );
export const BUSYBOX = { data: readFileSync(which('busybox')), mode: 0o755 };
export const BASE = {
  'bin/': {},
  'bin/busybox': BUSYBOX,
  ...Object.fromEntries(APPLETS.map((name) => [`bin/${name}`, symlink('busybox')])),
  'etc/': {},
  'etc/passwd': 'root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/home/agent:/bin/sh\nother:x:1001:1001::/:/bin/sh\n',
  'etc/group': 'root:x:0:\nagent:x:1000:\nother:x:1001:\nstaff:x:50:agent\n',
  'tmp/': { mode: 0o1777 },
  'var/': {},
  'var/tmp/': { mode: 0o1777 },
};

/** The parts of an image: the base, unless it is null, and then `layers`, each a tar or what `tarOf` takes. */
export async function imageParts({
  base = BASE,
  layers = [],
  config = {},
  steps = [],
  history = [],
  architecture,
  os = 'linux',
} = {}) {
  const tars = await Promise.all(
    [...(base ? [base] : []), ...layers].map((layer) => (Buffer.isBuffer(layer) ? layer : tarOf(layer))),
  );
  const created = new Date().toISOString();
  const file = {
    created,
    os,
    architecture: architecture ?? { x64: 'amd64' }[process.arch] ?? process.arch,
    config: {
      Cmd: ['sh'],
      ...config,
      Env: ['PATH=/usr/bin:/bin', ...(config.Env ?? [])],
      Labels: { 'cleanroom-test': randomUUID(), ...config.Labels },
    },
    rootfs: { type: 'layers', diff_ids: tars.map(digest) },
    history: [
      ...tars.map((_, index) => ({ created, created_by: steps[index - (base ? 1 : 0)] ?? `COPY layer-${index} /` })),
      ...history.map((created_by) => ({ created, created_by, empty_layer: true })),
    ],
  };
  return { tars, config: Buffer.from(JSON.stringify(file)) };
}

/** As `docker save` writes it. `pack` may compress or spoil each layer. */
export function dockerArchive(images, pack = (layer) => layer) {
  const files = {};
  const add = (bytes, id) => {
    files[`blobs/sha256/${id.slice(7)}`] = bytes;
    return `blobs/sha256/${id.slice(7)}`;
  };
  const manifest = images.map(({ tars, config, tag }) => ({
    Config: add(config, digest(config)),
    RepoTags: tag ? [tag] : null,
    Layers: tars.map((layer, index) => add(pack(layer, index), digest(layer))),
  }));
  return tarOf({ ...files, 'manifest.json': JSON.stringify(manifest) });
}

/** Puts an image into the engine and returns its name. */
export async function makeImage(description = {}, engine = docker) {
  const tag = description.tag ?? `cleanroom-test/${randomUUID().slice(0, 8)}:1`;
  const archive = await dockerArchive([{ ...(await imageParts(description)), tag }]);
  const log = await text(await engine.loadImage(Readable.from([archive])));
  if (log.includes('"error"')) throw new Error(log);
  return tag;
}

export const withFiles = (files, config) => makeImage({ layers: [files], config });

/** An image whose entrypoint runs a script and then stays alive. The script is not in the config. */
export const running = (script, { files, ...config } = {}) =>
  withFiles({ 'start.sh': `${script}\nexec sleep 600\n`, ...files }, { Cmd: ['sh', '/start.sh'], ...config });

export async function containersOf(image) {
  const { Id } = await docker.getImage(image).inspect();
  return (await docker.listContainers({ all: true })).filter(({ ImageID }) => Id.endsWith(ImageID));
}

/** Runs a script in a real container, and returns its output. */
export async function inContainer(image, script, user) {
  const settings = {
    Image: image,
    User: user,
    Entrypoint: ['/bin/sh', '-c', script],
    Cmd: [],
    Tty: true,
    NetworkDisabled: true,
  };
  const container = await docker.createContainer(settings);
  try {
    await container.start();
    await container.wait();
    return (await text(await container.logs({ stdout: true, follow: true }))).replaceAll('\r', '');
  } finally {
    await container.remove({ force: true, v: true });
  }
}

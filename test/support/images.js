import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import Docker from 'dockerode';
import { which } from '../../scripts/lib/host-tools.mjs';
import { archiveParts, dockerArchive, SKELETON, symlink } from './tars.js';

export const docker = new Docker();

const APPLETS =
  'sh cat find tar sleep rm mkdir chmod chown env echo base64 true su mkfifo yes dd touch nc ls cp mv seq id wc head setpriv'.split(
    ' ',
  );
export const BUSYBOX = { data: readFileSync(which('busybox')), mode: 0o755 };
export const BASE = {
  'bin/': {},
  'bin/busybox': BUSYBOX,
  ...Object.fromEntries(APPLETS.map((name) => [`bin/${name}`, symlink('busybox')])),
  ...SKELETON,
};

export const imageParts = (description) => archiveParts({ base: BASE, ...description });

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

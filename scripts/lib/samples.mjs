// Builds the sample images of images/ with no registry: their base is made from this machine's busybox and git.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import Docker from 'dockerode';
import pLimit from 'p-limit';
import { librariesOf, which } from './host-tools.mjs';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const IMAGES = join(ROOT, 'images');

const expectedIn = (folder) =>
  readdirSync(folder)
    .filter((name) => existsSync(join(folder, name, 'expected.json')))
    .map((name) => ({ name, ...JSON.parse(readFileSync(join(folder, name, 'expected.json'), 'utf8')) }));

export const SAMPLES = expectedIn(IMAGES).map((sample) => ({ ...sample, image: `cleanroom-sample/${sample.name}` }));

/** The task folders of tasks/, and the arguments that audit them. */
export const SAMPLE_TASKS = expectedIn(join(ROOT, 'tasks'));
export const TASK_ARGUMENTS = ['tasks/', '--build', '--prove', '--task-network', 'none', '--remove-built'];

/** A finding as `expected.json` lists it. */
export const brief = ({ severity, check, service, path, name }) =>
  [severity, check, [service, path ?? name].filter(Boolean).join(':')].filter(Boolean).join(' ');

/** Copies one of this machine's programs under `root`, with its libraries. */
export function copyProgram(program, root, as = `/usr/bin/${program}`) {
  for (const [from, to] of [[which(program), as], ...librariesOf(which(program)).map((path) => [path, path])]) {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(from, join(root, to), { dereference: true });
  }
}

/** `prepare` may add files to a copy of the folder. */
export async function buildImage(folder, tag, prepare = () => {}, docker = new Docker()) {
  const context = mkdtempSync(join(tmpdir(), 'cleanroom-sample-'));
  try {
    cpSync(folder, context, { recursive: true });
    prepare(context);
    if (existsSync(join(context, 'prepare.sh')))
      execFileSync('sh', ['-e', 'prepare.sh'], { cwd: context, env: { ...process.env, IMAGES } });
    const tar = Readable.from([execFileSync('tar', ['-c', '-C', context, '.'], { maxBuffer: 2 ** 30 })]);
    const log = await text(await docker.buildImage(tar, { t: tag, networkmode: 'none', forcerm: true }));
    if (log.includes('"error"')) throw new Error(`${tag} did not build:\n${log.slice(-1500)}`);
  } finally {
    rmSync(context, { recursive: true, force: true });
  }
}

export function buildBase(docker) {
  const addPrograms = (context) => {
    copyProgram('busybox', join(context, 'root'), '/bin/busybox');
    copyProgram('git', join(context, 'root'));
  };
  return buildImage(join(IMAGES, '_base'), 'cleanroom-sample/base', addPrograms, docker);
}

export async function buildSamples() {
  await buildBase();
  await pLimit(4).map(SAMPLES, ({ name, image }) => buildImage(join(IMAGES, name), image));
}

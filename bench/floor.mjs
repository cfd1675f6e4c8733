// What the engine alone takes for an audit's calls. Their replies are thrown away.
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { LIMITS } from '../dist/util/limits.js';
import { docker } from '../test/support/images.js';

/** The audit's defaults on two cores. */
const [CONTAINERS, JOBS, SETTLE] = [32, 8, 1000];

const LOOK = 'cat /proc/1/cmdline /proc/1/environ; find -H /tmp /var/tmp /dev/shm';
const HostConfig = { NetworkMode: 'none', Memory: LIMITS.containerMemory, PidsLimit: LIMITS.containerProcesses };

const drain = async (stream) => finished((await stream).resume());

async function probe(Image, job) {
  await docker.getImage(Image).inspect();
  const settings = { Image, HostConfig, OpenStdin: true, NetworkDisabled: true };
  const container = await job(() => docker.createContainer(settings));
  await job(() => container.start());
  await sleep(SETTLE);
  await job(async () => {
    const exec = await container.exec({ Cmd: ['sh', '-c', LOOK], AttachStdout: true });
    await drain(exec.start());
    await container.kill();
    await container.logs({ stdout: true });
  });
  await container.remove();
}

export function containersOf(images) {
  const job = pLimit(JOBS);
  return pLimit(CONTAINERS).map(images, (image) => probe(image, job));
}

export const exportOf = (names) => drain(docker.getImages({ names }));

/** Times these steps, which run side by side. */
export async function floor(images, ...steps) {
  const started = performance.now();
  await Promise.all(steps.map((step) => step(images)));
  return { seconds: (performance.now() - started) / 1000 };
}

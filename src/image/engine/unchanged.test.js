import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { folderWith } from '../../../test/support/files.js';
import { findUpperFolder } from './unchanged.js';

const ID = 'c0ffee'.repeat(10);
const overlayAt = (root, place, upper) =>
  `88 63 0:44 ${root} ${place} rw,relatime master:1 - overlay overlay rw,lowerdir=/a:/b,upperdir=${upper},workdir=/w\n`;

/** A container's first process, in a stand-in for /proc. `root` is the folder that it has as its root. */
async function found({ cgroup = ID, root = 'upper', mounts = overlayAt.bind(null, '/', '/'), ...details } = {}) {
  const proc = folderWith();
  for (const name of ['7', 'upper', 'other']) mkdirSync(join(proc, name));
  writeFileSync(join(proc, '7/cgroup'), `0::/system.slice/docker-${cgroup}.scope\n`);
  writeFileSync(join(proc, '7/mountinfo'), overlayAt('/', '/data', join(proc, 'other')) + mounts(join(proc, 'upper')));
  symlinkSync(join(proc, root), join(proc, '7/root'));
  const upper = await findUpperFolder({ Id: ID, State: { Pid: 7 }, HostConfig: { Runtime: 'runc' }, ...details }, proc);
  return upper && { ...upper, path: upper.path.replace(proc, '') };
}

describe("a container's upper folder", () => {
  test('is the one that the engine names, else that of the root of its first process', async () => {
    expect([await found({ GraphDriver: { Data: { UpperDir: '/named' } } }), await found()]).toEqual([
      { path: '/named', isNamed: true },
      { path: '/upper', isNamed: false },
    ]);
  });

  test.each([
    ["the pid is another container's", { cgroup: 'beef'.repeat(15) }],
    ['no process has the pid', { State: { Pid: 8 } }],
    ['the container has ended', { State: { Pid: 0 } }],
    ['the path is another folder on this machine', { root: 'other' }],
    ['its root is a folder within an overlay', { mounts: (upper) => overlayAt('/volume', '/', upper) }],
    ['its root is no overlay', { mounts: () => '88 63 0:44 / / rw - btrfs /dev/sda rw\n' }],
    ["the pid is a sandbox's", { HostConfig: { Runtime: 'runsc' } }],
  ])('is unknown where %s', async (_, difference) => {
    expect(await found(difference)).toBeUndefined();
  });
});

// To list a container's changes, the engine walks its whole image, which takes a second for each 20,000 files.
// Most containers change nothing, and that can be told sooner.
import { readdir, readFile, stat } from 'node:fs/promises';
import * as z from 'zod';
import type { Container, ContainerDetails } from './container.js';
import type { Session } from './session.js';
import { commit } from './snapshot.js';

const EMPTY_TAR = 'sha256:5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef';
const ROOT_OVERLAY = /^\S+ \S+ \S+ \/ \/ .* - overlay \S+ \S*\bupperdir=(\/[^,\s]+)/m;

/** The overlay's folder that takes all that a container writes. Only root on the engine's own machine can read it. */
interface UpperFolder {
  path: string;
  /** Whether the engine names it. One that does not, such as the containerd store, also walks the image for a commit. */
  isNamed: boolean;
}

/** The engine may run on another machine or in a container, where the same pid and the same path are another's. */
async function mountedUpperFolder(processFolder: string, containerId: string): Promise<string | undefined> {
  if (!(await readFile(`${processFolder}/cgroup`, 'utf8')).includes(containerId)) return undefined;
  const path = ROOT_OVERLAY.exec(await readFile(`${processFolder}/mountinfo`, 'utf8'))?.[1];
  if (!path) return undefined;
  const [root, upper] = await Promise.all([
    stat(`${processFolder}/root`, { bigint: true }),
    stat(path, { bigint: true }),
  ]);
  return root.ino === upper.ino && root.ctimeNs === upper.ctimeNs ? path : undefined;
}

/** To be asked before the container is stopped. */
export async function findUpperFolder(
  { Id, State, HostConfig, GraphDriver }: ContainerDetails,
  proc = '/proc',
): Promise<UpperFolder | undefined> {
  // This path holds a random id, so it is no other's.
  const named = GraphDriver?.Data?.UpperDir;
  if (named) return { path: named, isNamed: true };
  // Under a runtime such as gVisor, the pid is the sandbox's, whose root is not the container's.
  if (!State.Pid || HostConfig.Runtime !== 'runc') return undefined;
  const path = await mountedUpperFolder(`${proc}/${State.Pid}`, Id).catch(() => undefined);
  return path ? { path, isNamed: false } : undefined;
}

/** Whether a stopped container of ours has certainly changed no file. */
export async function isUnchanged(
  session: Session,
  container: Container,
  upper: UpperFolder,
  layerCount: number,
  signal: AbortSignal,
): Promise<boolean> {
  const written = await readdir(upper.path).catch(() => undefined);
  if (written || !upper.isNamed) return written?.length === 0;
  const { engine } = session;
  const sized = { path: `/containers/${container.id}/json`, query: Object.entries({ size: '1' }) };
  if ((await engine.json(sized, z.object({ SizeRw: z.number().nullish() }), signal)).SizeRw) return false;
  // A change may write no byte. A commit shows those too, and reads only the upper folder.
  const id = await commit(session, container, signal);
  try {
    const schema = z.object({ RootFS: z.object({ Layers: z.array(z.string()) }) });
    const { RootFS } = await engine.json({ path: `/images/${id}/json` }, schema, signal);
    return RootFS.Layers.slice(layerCount).every((diffId) => diffId === EMPTY_TAR);
  } finally {
    await session.remove('images', id);
  }
}

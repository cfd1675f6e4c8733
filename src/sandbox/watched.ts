import { ACCOUNT_PATHS, isRoot, SUDO_PATHS } from '../facts/view/agent.js';
import { ancestorsOf, isWithin } from '../util/paths.js';
import type { ContainerReader } from './container-reader.js';

const KERNEL_FOLDERS = ['/dev', '/proc', '/sys'];

/** Reads the watched folders, but for those in memory, and returns where each really is. */
export async function readWatched(reader: ContainerReader, watch: string[], memory: string[]): Promise<string[]> {
  const isInMemory = (path: string): boolean => memory.some((root) => isWithin(path, root));
  const real: string[] = [];
  for (const path of watch) real.push(isInMemory(path) ? path : await reader.readThroughLink(path));
  for (const path of real) {
    if (isInMemory(path) || !KERNEL_FOLDERS.some((folder) => isWithin(path, folder))) continue;
    reader.gaps.add({ probe: 'files', path, reason: 'of /dev, /proc and /sys, only /dev/shm can be watched' });
  }
  return real;
}

/** Where no layer is read, the container has to tell who may read the watched files. */
export async function readAccess(reader: ContainerReader, watched: string[], user: string): Promise<void> {
  if (isRoot(user)) return;
  for (const path of new Set(watched.flatMap((root) => ancestorsOf(root).reverse()))) await reader.readFolder(path);
  for (const path of ACCOUNT_PATHS) await reader.readThroughLink(path);
  const hasRules = reader.files.subtrees.some(({ entries }) =>
    entries.some((entry) => entry.content?.metadata?.sudoers?.length),
  );
  for (const path of hasRules ? SUDO_PATHS : []) await reader.readSubtree(path);
}

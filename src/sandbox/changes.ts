import type { ContainerDetails } from '../image/engine/container.js';
import { absolute, isWithin, parentOf } from '../util/paths.js';
import { groupBy } from '../util/text.js';
import type { ContainerReader } from './container-reader.js';

/** Past this many calls for the changes in one folder, one archive of the whole folder is cheaper. */
const MOST_CALLS = 32;

interface FileChange {
  path: string;
  kind: 'modified' | 'added' | 'deleted';
}

/** What to do about a changed path: read it whole, or look at the folder and go on to the changes inside. */
type Step = { path: string; action: 'read' | 'delete' | 'look' };

function planReads(changes: FileChange[]): Step[] {
  const children = groupBy(
    changes.filter(({ path }) => path !== '/'),
    ({ path }) => parentOf(path),
  );
  const plan = ({ path, kind }: FileChange): Step[] => {
    if (kind !== 'modified') return [{ path, action: kind === 'added' ? 'read' : 'delete' }];
    const inner = children.get(path) ?? [];
    // The engine's list cannot spell a name that is not UTF-8, but an archive of its folder can.
    if (inner.some((change) => change.path.includes('\ufffd'))) return [{ path, action: 'read' }];
    const steps = inner.flatMap(plan);
    if (path === '/') return steps;
    const calls = steps.filter(({ action }) => action !== 'delete').length;
    return calls > MOST_CALLS ? [{ path, action: 'read' }] : [{ path, action: 'look' }, ...steps];
  };
  const listed = new Set(changes.map(({ path }) => path));
  const tops = changes.filter(({ path }) => parentOf(path) !== '/' && !listed.has(parentOf(path)));
  return [{ path: '/', kind: 'modified' as const }, ...tops].flatMap(plan);
}

const isIn = (folders: string[], path: string): boolean => folders.some((folder) => isWithin(path, folder));

/** Reads the volumes and bind mounts that are not within `done`, and returns them. */
export async function readMounts(
  reader: ContainerReader,
  { Mounts }: ContainerDetails,
  done: string[],
): Promise<string[]> {
  const mounts = (Mounts ?? []).map(({ Destination }) => absolute(Destination)).filter((path) => !isIn(done, path));
  for (const path of mounts) await reader.readSubtree(path);
  return mounts;
}

/** Reads all in which the container differs from its image, but for the folders in `done`. */
export async function readChanges(reader: ContainerReader, done: string[], signal: AbortSignal): Promise<void> {
  const changes = (await reader.container.changes(signal)).filter(({ path }) => !isIn(done, path));
  for (const { path, action } of planReads(changes)) {
    if (action === 'delete') reader.files.deleted.push(path);
    else if (action === 'read' || !(await reader.readFolder(path))) await reader.readSubtree(path);
  }
}

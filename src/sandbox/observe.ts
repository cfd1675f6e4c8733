import type { ContainerFiles, Runtime } from '../facts/runtime.js';
import type { Container, ContainerDetails } from '../image/engine/container.js';
import type { Session } from '../image/engine/session.js';
import type { ImageInfo } from '../image/info.js';
import { DEFAULT_WATCH } from '../task/settings.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { absolute } from '../util/paths.js';
import { sortedBy } from '../util/text.js';
import { readChanges, readMounts } from './changes.js';
import { ContainerReader } from './container-reader.js';
import type { ProbeContext, ReadSubtree } from './context.js';
import { type InsideView, lookInside } from './inside.js';
import { collectOutput } from './output.js';
import { Shells } from './shells.js';
import { readAccess, readWatched } from './watched.js';

export interface Observation extends Runtime {
  files: ContainerFiles<ReadSubtree>;
}

export interface Scope {
  imageId: string;
  /** Set where the engine has to be told which variant of the image is meant. */
  platform?: string;
  watch: string[];
  /** The agent. */
  user: string;
  /** Folders that are a tmpfs. */
  memory: string[];
  /** Whether the image's layers are read too. */
  withLayers: boolean;
  /** A decoy may be written anywhere, so all changes are read, in any mode. */
  hasDecoys: boolean;
  /** Whether listing the container's changes is likely to be slow. */
  isLarge: boolean;
  /** Its output was read as it came, and the engine keeps no log. */
  isStreamed?: boolean;
}

export interface Seen {
  inside: InsideView;
  details: ContainerDetails;
}

/** All of a container, as root sees it, with no folder watched. */
export function scopeOf({ imageId, info }: { imageId: string; info: ImageInfo }, { engine }: Session): Scope {
  const platform = engine.platformToAskFor(info.platform);
  const all = { watch: [], user: 'root', memory: ['/dev/shm'], withLayers: true, hasDecoys: false, isLarge: false };
  return { imageId, platform, ...all };
}

export const NOTHING_INSIDE: InsideView = { processes: [], listed: [], memory: [], empty: [] };

/** Looks from the inside, then asks for the container's state. A probe that failed because it had ended is no gap. */
export async function observeInside(
  container: Container,
  scope: Scope,
  context: ProbeContext,
): Promise<Collected<Seen>> {
  const gaps = new Gaps();
  const shells = new Shells(container, scope, context);
  const inside = await gaps.attempt({ probe: 'processes' }, async () =>
    gaps.take(await lookInside(shells, scope, context)),
  );
  await shells.close();
  const details = await container.inspect(context.signal);
  return { value: { inside: inside ?? NOTHING_INSIDE, details }, gaps: details.State.Running ? gaps.all : [] };
}

/** Reads files and output through the engine, and adds them to what was seen inside. */
export async function observeOutside(
  container: Container,
  { inside, details }: Seen,
  scope: Scope,
  context: ProbeContext,
  isKnownUnchanged?: () => Promise<boolean>,
): Promise<Collected<Observation>> {
  const { signal } = context;
  const reader = new ContainerReader(container, scope.user, context);
  const { files, gaps } = reader;
  files.listed = inside.listed;
  await gaps.attempt({ probe: 'files' }, async () => {
    // An archive costs as much as the whole probe, so a folder that is plainly empty is spared it. The shell does
    // not tell an empty folder from a missing one, which matters for those that the user has added.
    const watch = scope.watch.filter((path) => !(inside.empty.includes(path) && DEFAULT_WATCH.includes(path)));
    const watched = await readWatched(reader, watch, scope.memory);
    if (scope.withLayers || scope.hasDecoys) {
      const done = [...watched, ...scope.memory, context.toolbox.folder];
      const mounts = await readMounts(reader, details, done);
      if (!(await isKnownUnchanged?.())) await readChanges(reader, [...done, ...mounts], signal);
    }
    const holdsFiles = [...files.subtrees, ...inside.memory].some(({ entries }) =>
      entries.some(({ type }) => type !== 'dir'),
    );
    if (!scope.withLayers && (holdsFiles || files.listed.length > 0)) await readAccess(reader, watched, scope.user);
  });
  // A mount replaces what lies beneath it, so a deeper path comes later, and memory after disk.
  files.subtrees = sortedBy([...files.subtrees, ...inside.memory], ({ root }) => absolute(root));
  // Last, since it fails if the container has vanished, which an archive cannot tell from a missing path.
  const isLogged = !scope.isStreamed;
  if (!isLogged) await container.inspect(signal);
  const output = isLogged
    ? gaps.take(await collectOutput(container.logs(details.Config.Tty === true, signal), ''))
    : [];
  const configured = { argv: [details.Path ?? '', ...(details.Args ?? [])], env: details.Config.Env ?? [] };
  return gaps.with({ configured, processes: inside.processes, output, files });
}

import { Readable } from 'node:stream';
import type { Container } from '../image/engine/container.js';
import { packEntries } from '../scan/archives/tar-writer.js';
import { hostEntry, listFolder } from '../scan/host-folder.js';
import { scanTar } from '../scan/scan-tar.js';
import type { Mount, Task } from '../task/task.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { absolute } from '../util/paths.js';
import { sortedBy, uniqueBy } from '../util/text.js';
import type { Deadline } from '../util/time.js';
import type { ProbeContext, ReadSubtree } from './context.js';

/** A copy of what the harness mounts or uploads. Nothing of the host is ever mounted. */
export interface PackedMount extends ReadSubtree {
  name: string;
  /** It is a folder that hides what the image has at `root`. */
  replaces: boolean;
}

type Tools = Pick<ProbeContext, 'pool' | 'spool'>;

async function pack(
  { source, name, kind }: Mount,
  root: string,
  uploaded: Set<string>,
  { pool, spool }: Tools,
  signal: AbortSignal,
): Promise<PackedMount> {
  const top = await hostEntry(source, '');
  if (!top) throw new Error(`${name} is neither a file nor a folder`);
  const isFolder = top.type === 'directory';
  const listed = [...(kind === 'mount' ? [top] : []), ...(isFolder ? await listFolder(source) : [])];
  // Git keeps no modes but the executable bit, so on the harness's machine anyone may read these.
  const opened = listed.map((entry) => ({
    ...entry,
    name: absolute(`./${entry.name}`, root).slice(1) || '.',
    mode: entry.mode | (entry.type === 'directory' ? 0o755 : 0o644),
  }));
  // An agent sees each step's version of a file in its turn, so a later one is put beside the earlier.
  for (const entry of kind === 'upload' ? opened.filter(({ type }) => type !== 'directory') : []) {
    if (uploaded.has(entry.name)) entry.name += ` (from ${name.replaceAll('/', ' ')})`;
    uploaded.add(entry.name);
  }
  const tar = spool.receive(packEntries(opened), LIMITS.containerBytes);
  const { entries, coverage } = await scanTar(tar, { pool, signal, needsEnd: true });
  if (coverage !== 'read') throw new Error(coverage.detail);
  return { name, root, entries: [...entries], tar: tar.bytes, replaces: isFolder && kind === 'mount' };
}

/** Outer ones first, as an engine mounts them. One that cannot be copied is a gap. */
export async function packMounts(
  { mounts }: Pick<Task, 'mounts'>,
  workdir: string | undefined,
  tools: Tools,
  deadline: Deadline,
): Promise<Collected<PackedMount[]>> {
  const gaps = new Gaps();
  const placed = mounts.map((mount) => ({ mount, root: absolute(mount.target, workdir || '/') }));
  const packed: PackedMount[] = [];
  const uploaded = new Set<string>();
  for (const { mount, root } of sortedBy(placed, (each) => `${each.mount.kind} ${each.root}`)) {
    const copy = await gaps.attempt({ probe: 'mounts', path: root }, () =>
      deadline.run((signal) => pack(mount, root, uploaded, tools, signal)),
    );
    if (copy) packed.push(copy);
  }
  return gaps.with(packed);
}

/** For `HostConfig.Mounts`: they hide the image's own files as the harness's mounts do, and go with the container. */
export function emptyVolumesFor(mounts: PackedMount[]): object[] {
  return uniqueBy(
    mounts.filter(({ replaces }) => replaces),
    ({ root }) => root,
  ).map(({ root }) => ({ Type: 'volume', Target: root, VolumeOptions: { NoCopy: true } }));
}

export async function copyMountsInto(container: Container, mounts: PackedMount[], signal: AbortSignal): Promise<void> {
  for (const { tar } of mounts)
    await container.putArchive('/', Readable.from(tar.chunks(), { objectMode: false }), signal);
}

/** What a separate verifier gets from the agent's containers. */
import { posix } from 'node:path';
import type { Container } from '../image/engine/container.js';
import { readTar } from '../scan/archives/tar.js';
import { entryOf, type HostEntry, packEntries } from '../scan/archives/tar-writer.js';
import type { Bytes } from '../scan/bytes.js';
import type { Verifier } from '../task/task.js';
import { LIMITS } from '../util/limits.js';
import { absolute, baseName, parentOf } from '../util/paths.js';
import { shellWord } from '../util/text.js';
import type { ScriptSandbox } from './script-sandbox.js';

export interface Artifact {
  path: string;
  exclude: string[];
  /** The file or folder itself comes first. They are named from its parent. */
  entries: HostEntry[];
}

const leadsOut = (name: string, link: string): boolean =>
  link.startsWith('/') || /^\.\.(\/|$)/.test(posix.join(posix.dirname(name), link));

/** Only its owner may write it, and nobody may run it unless its owner may. */
const fileMode = (mode: number): number => (mode & (mode & 0o100 ? 0o755 : 0o644)) | 0o600;

/**
 * The harness passes an artifact through the `data` filter of Python's tarfile. Owners, the modes of folders, special files
 * and links that lead out of the artifact are lost there.
 */
export function filteredEntries(tar: Bytes, top: string): HostEntry[] {
  const inner = (name: string): string => name.replace(/^[^/]*\/?|\/$/g, '');
  const kept = new Map<string, HostEntry>();
  for (const { type, name: stated, link, mode, mtime = 0, offset, size } of readTar(tar, true)) {
    const name = inner(stated);
    const bytes = tar.slice(offset, type === 'file' ? size : 0);
    const entry = {
      ...entryOf({ name: posix.join(top, name), bytes, mode: fileMode(mode) }),
      mtime: new Date(mtime * 1000),
    };
    const linked = type === 'hardlink' && kept.get(inner(link));
    if (type === 'file') kept.set(name, entry);
    else if (linked) kept.set(name, { ...linked, name: entry.name });
    else if (type === 'dir') kept.set(name, { ...entry, type: 'directory', mode: name ? 0o755 : 0o777 });
    else if (type === 'symlink' && name && !leadsOut(name, link))
      kept.set(name, { ...entry, type, mode: 0o777, linkname: link });
  }
  return [...kept.values()];
}

/** A link is followed only to a folder. */
async function sourceOf(container: Container, path: string, signal: AbortSignal): Promise<string> {
  const stat = await container.stat(path, signal).catch(() => undefined);
  if (stat?.type !== 'symlink') return path;
  const target = absolute(stat.linkTarget, parentOf(path));
  return (await container.stat(target, signal))?.type === 'dir' ? target : path;
}

/** One that is missing is passed over, as it is by the harness. */
export async function takeArtifacts(from: ScriptSandbox, { artifacts }: Verifier): Promise<Artifact[]> {
  const taken: Artifact[] = [];
  for (const { service, exclude, path: stated } of artifacts) {
    const path = absolute(stated);
    const container = from.sandbox.containerOf(service);
    await from.probe(async ({ spool, signal }) => {
      const chunks = await container?.archive(await sourceOf(container, path, signal), signal);
      const entries = chunks ? filteredEntries(await spool.collect(chunks, LIMITS.containerBytes), baseName(path)) : [];
      if (entries.length > 0) taken.push({ path, exclude, entries });
    });
  }
  return taken;
}

/**
 * A folder takes the place of what the verifier's image has there. Anyone may write to it, or to the folder of a file.
 * `exclude` is as for `tar`.
 */
export async function giveArtifacts(to: ScriptSandbox, artifacts: Artifact[]): Promise<void> {
  const clear = ({ path, entries }: Artifact): string => {
    const isFolder = entries[0]?.type === 'directory';
    const folder = shellWord(isFolder ? path : parentOf(path));
    const open = `mkdir -p ${folder} && chmod 777 ${folder}`;
    return isFolder ? `${open} && ${inFolder(path, 'find . -mindepth 1 -maxdepth 1 -exec rm -rf {} +')}` : open;
  };
  const trim = ({ path, exclude }: Artifact): string[] =>
    exclude.map((pattern) => {
      const matches = `-path ${shellWord(pattern)} -o -path ${shellWord(`*/${pattern}`)}`;
      return inFolder(path, `find . -mindepth 1 \\( ${matches} \\) -prune -exec rm -rf {} +`);
    });
  await to.runAsRoot('making room for the artifacts', artifacts.map(clear));
  for (const { path, entries } of artifacts)
    await to.probe(({ signal }) => to.sandbox.main.putArchive(parentOf(path), packEntries(entries), signal));
  await to.runAsRoot('leaving out what the artifacts exclude', artifacts.flatMap(trim));
}

function inFolder(path: string, command: string): string {
  return `if [ -d ${shellWord(path)} ]; then (cd ${shellWord(path)} && ${command}); fi`;
}

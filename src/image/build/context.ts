import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { Readable } from 'node:stream';
import type { HostEntry } from '../../scan/archives/tar-writer.js';
import { listFolder } from '../../scan/host-folder.js';
import { isInFolder } from '../../util/host-paths.js';
import { ancestorsOf } from '../../util/paths.js';

/** How a task's image is built. */
export interface BuildPlan {
  /** The task's folder. Nothing outside it is sent to the builder. */
  root: string;
  context: string;
  dockerfile: { file: string } | { text: string };
  args: Record<string, string>;
  /** The stage to stop at. */
  target?: string;
}

/** All that a builder is given. */
export interface BuildContext {
  /** The context's files, less those that `.dockerignore` leaves out. */
  entries: HostEntry[];
  dockerfile: Buffer;
}

/** A task may name any path, and a build has a network, so nothing outside the task's folder is sent. */
function inTask(path: string, what: string, root: string): string {
  const shown = relative(root, path) || '.';
  if (!existsSync(path)) throw new Error(`its ${what} ${shown} does not exist`);
  if (!isInFolder(path, root))
    throw new Error(`its ${what} ${shown} lies outside the task's folder. Build it yourself, and name it with --image`);
  return path;
}

async function withoutIgnored(context: string, patterns: string): Promise<HostEntry[]> {
  // Loaded only now: its regular expressions would slow down every start.
  const { Dockerignore } = await import('./dockerignore.js');
  const rules = new Dockerignore(patterns);
  const all = await listFolder(context, (name) => rules.enters(name));
  const kept = all.filter(({ name }) => !rules.ignores(name));
  // An exception brings the folders above it back too.
  const names = new Set(kept.flatMap(({ name }) => [`/${name}`, ...ancestorsOf(`/${name}`)]));
  return all
    .filter(({ name }) => names.has(`/${name}`))
    .map((entry) =>
      entry.type === 'file' && rules.empties(entry.name) ? { ...entry, size: 0, read: () => Readable.from([]) } : entry,
    );
}

/** It need not exist. One that is named after the Dockerfile wins. */
export function ignoreFileOf({ context, dockerfile }: Pick<BuildPlan, 'context' | 'dockerfile'>): string {
  const own = 'file' in dockerfile ? `${dockerfile.file}.dockerignore` : '';
  return existsSync(own) ? own : join(context, '.dockerignore');
}

async function listContext({ root, context, dockerfile }: BuildPlan): Promise<BuildContext> {
  if (!isAbsolute(context)) throw new Error(`its build context ${context} is no folder of the task`);
  if (!(await stat(inTask(context, 'build context', root))).isDirectory())
    throw new Error('its build context is no folder');
  if ('file' in dockerfile) inTask(dockerfile.file, 'Dockerfile', root);
  const ignoreFile = ignoreFileOf({ context, dockerfile });
  const patterns = existsSync(ignoreFile) ? await readFile(inTask(ignoreFile, '.dockerignore', root), 'utf8') : '';
  const entries = await (patterns ? withoutIgnored(context, patterns) : listFolder(context));
  return {
    entries: entries.map((entry) => ({ ...entry, uid: 0, gid: 0 })),
    dockerfile: 'text' in dockerfile ? Buffer.from(dockerfile.text) : await readFile(dockerfile.file),
  };
}

const CONTEXTS = new WeakMap<BuildPlan, Promise<BuildContext>>();

/** It is read once, so that the build and the rules on its Dockerfile go by the same files. */
export function readContext(plan: BuildPlan): Promise<BuildContext> {
  const context = CONTEXTS.get(plan) ?? listContext(plan);
  CONTEXTS.set(plan, context);
  return context;
}

/** For a task that is done, since a fleet's contexts would not fit into memory. */
export function forgetContext(plan: BuildPlan): void {
  CONTEXTS.delete(plan);
}

import type { Scene } from '../../facts/scene.js';
import type { FileTree } from '../../facts/view/file-tree.js';
import { splitVariable } from '../../image/info.js';
import { TESTS_FOLDER } from '../../task/task.js';
import { absolute, baseName, parentOf } from '../../util/paths.js';

/** A place that the verifier relies on. A `relative` one is an entry of PATH, as it is written there. */
export interface Trusted {
  role: 'path' | 'relative' | 'program' | 'packages' | 'tests';
  path: string;
}

/** What the engine sets where the image sets none. */
const DEFAULT_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const SYSTEM_FOLDERS = ['/usr/bin', '/bin'];
const INTERPRETERS = ['sh', 'bash', 'python3', 'python', 'pytest', 'node'];
/** A script's first line names these, whatever PATH says. */
const SHEBANGS = ['/bin/sh', '/bin/bash', '/usr/bin/env'];
/** In site-packages: what Python runs when it starts, and pytest itself. */
const ALWAYS_LOADED = /^(_?pytest|pluggy|sitecustomize\.py|.*\.pth)$/;

function pathEntries({ task, image, runtime }: Scene): string[] {
  const variables = new Map([...(image.config.Env ?? []), ...(runtime?.configured.env ?? [])].map(splitVariable));
  const given = task.agent.service.env.PATH ?? variables.get('PATH') ?? DEFAULT_PATH;
  return (task.steps.find(({ verifier }) => !verifier)?.testing.env?.PATH ?? given).split(':');
}

function isProgram(tree: FileTree, path: string): boolean {
  const node = tree.lookup(path);
  return node !== undefined && !node.children && (node.entry.mode & 0o111) !== 0;
}

/** The entries that are searched before one of the `programs`, or the system's own tools, is found, and that one. */
function earlyEntries(entries: string[], programs: string[]): Trusted[] {
  const folders = entries.map((entry) => (entry.startsWith('/') ? absolute(entry) : entry));
  const last = Math.max(
    folders.findIndex((folder) => SYSTEM_FOLDERS.includes(folder)),
    ...programs.map((path) => folders.indexOf(parentOf(path))),
  );
  // A PATH with no tool in it builds on the caller's, as in `/opt/bin:$PATH`. What that leaves empty is no entry.
  const early = last < 0 ? folders.filter((folder) => folder.startsWith('/')) : folders.slice(0, last + 1);
  return early.map((path) => ({ role: path.startsWith('/') ? 'path' : 'relative', path }));
}

/** A virtual environment's are beside the link to Python. Debian's Python also reads those under /usr/local. */
function packagesOf(tree: FileTree, python: string): string[] {
  const prefixes = [python, tree.realPath(python)].map((path) => parentOf(parentOf(path)));
  const namesIn = (folder: string): string[] => [...(tree.lookup(folder)?.children?.keys() ?? [])];
  const within = (folder: string, pattern: RegExp): string[] =>
    namesIn(folder).flatMap((name) => (pattern.test(name) ? absolute(name, folder) : []));
  const sites = [...prefixes, ...(prefixes.includes('/usr') ? ['/usr/local'] : [])]
    .flatMap((prefix) => [absolute('lib', prefix), absolute('lib64', prefix)])
    .flatMap((lib) => within(lib, /^python\d/))
    .flatMap((folder) => within(folder, /^(site|dist)-packages$/));
  return sites.flatMap((site) => [site, ...within(site, ALWAYS_LOADED)]);
}

/** Where the verifier's tools come from, and where its files go. */
export function trustedPlaces(scene: Scene): Trusted[] {
  const { tree } = scene.view;
  const entries = pathEntries(scene);
  // A login shell puts the usual folders back.
  const folders = [...entries.filter((entry) => entry.startsWith('/')), ...DEFAULT_PATH.split(':')];
  const found = INTERPRETERS.flatMap(
    (name) => folders.map((folder) => absolute(name, folder)).find((path) => isProgram(tree, path)) ?? [],
  );
  const programs = [...found, ...SHEBANGS.filter((path) => isProgram(tree, path))];
  const packages = found.filter((path) => /^py/.test(baseName(path))).flatMap((path) => packagesOf(tree, path));
  return [
    ...earlyEntries(entries, found),
    ...programs.map((path): Trusted => ({ role: 'program', path })),
    ...packages.map((path): Trusted => ({ role: 'packages', path })),
    ...(scene.task.harness ? [{ role: 'tests', path: TESTS_FOLDER } as const] : []),
  ];
}

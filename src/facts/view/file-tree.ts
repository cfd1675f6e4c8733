import type { Entry } from '../../scan/entry.js';
import type { EntryTable } from '../../scan/entry-table.js';
import type { Exposure } from '../../task/policy.js';
import { absolute, parentOf } from '../../util/paths.js';
import { Children } from './children.js';
import type { ImageFile } from './view.js';

export interface FileNode {
  /** With no symlink in it. */
  path: string;
  entry: Entry;
  /** Which tar holds the entry's bytes: layers count from 0, and the container's archives follow. */
  source: number;
  /** The layer that put it there. Missing for what the container made. */
  layer: number | undefined;
  /** Until a `View` finds the node in the merged tree, it is only in a lower layer. */
  exposure: Exposure;
  children: Children | undefined;
  /** The file and its members, once a `View` has listed them. */
  files?: ImageFile[];
  /** It was made for one visit, and nobody has asked to keep it. */
  isLent: boolean;
  /** It belongs to a base that other images use too, and so does all below it. */
  isShared: boolean;
}

interface Step {
  folder: FileNode;
  child?: FileNode;
}

const MOST_SYMLINKS = 40;

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
const childPath = (parent: FileNode, name: string): string => `${parent.path === '/' ? '' : parent.path}/${name}`;

/** A folder that no entry describes, as the engine makes it. */
export function impliedFolder(path: string): Entry {
  return { path, type: 'dir', mode: 0o755, uid: 0, gid: 0, size: 0, offset: -1 };
}

/** Whether two files are hard links of each other. */
export const isSameFile = (a: FileNode, b: FileNode): boolean =>
  a.source === b.source && a.entry.offset === b.entry.offset;

export const isNamedGit = ({ path }: FileNode): boolean => path.endsWith('/.git');
export const isLink = ({ entry }: FileNode): boolean => Boolean(entry.link);

/** A node and all below it. It keeps its own stack, as an image may nest folders thousands deep. */
export function* descend(top: FileNode): Generator<FileNode> {
  const stack = [top];
  for (let node = stack.pop(); node; node = stack.pop()) {
    yield node;
    if (node.children) for (const child of node.children.values()) stack.push(child);
  }
}

/** A filesystem in memory. It remembers the files that were deleted or overwritten. */
export class FileTree {
  readonly root: FileNode;
  readonly hidden: FileNode[];

  /** `layers` have the files that are in it without a node. It starts with what the shared tree `base` has. */
  constructor(
    readonly layers: EntryTable[] = [],
    base?: FileTree,
  ) {
    this.root = this.newNode('/', impliedFolder('/'), -1, undefined);
    if (base) this.root.children = base.root.children?.copy(layers);
    this.hidden = [...(base?.hidden ?? [])];
  }

  /** Follows symlinks as the kernel would, the last one only if `follow`. */
  lookup(path: string, follow = true): FileNode | undefined {
    return this.walk(path, follow, false);
  }

  /** Each folder that the kernel looks into on its way to a path, and what it finds there. */
  stepsTo(path: string): Step[] {
    const steps: Step[] = [];
    this.walk(path, true, false, (step) => steps.push(step));
    return steps;
  }

  /** The folder at the path, which is made where it is missing. */
  folder(path: string): FileNode {
    return this.walk(path, true, true) as FileNode;
  }

  /** A folder put over a folder keeps what is in it. Anything else replaces what was there. */
  put(parent: FileNode, name: string, entry: Entry, source: number, layer: number | undefined): FileNode {
    const old = parent.children?.get(name);
    if (old?.children && entry.type === 'dir') return Object.assign(old, { entry, layer });
    this.remove(parent, name);
    const path = childPath(parent, name);
    const node = this.newNode(path === entry.path ? entry.path : path, entry, source, layer);
    parent.children?.set(name, node);
    return node;
  }

  /** `isKept` tells the nodes that live on elsewhere, and so are not hidden. */
  remove(parent: FileNode, name: string, isKept?: (node: FileNode) => boolean): void {
    const old = parent.children?.get(name);
    if (!old) return;
    parent.children?.delete(name);
    for (const node of descend(old)) {
      if ((node.entry.content || node.entry.nameSecrets) && !isKept?.(node)) this.hidden.push(node);
    }
  }

  /** Where a path leads, also where its last parts do not exist. */
  realPath(path: string): string {
    return this.lookup(path)?.path ?? absolute(nameOf(path), this.realPath(parentOf(path)));
  }

  private newNode(path: string, entry: Entry, source: number, layer: number | undefined): FileNode {
    const children = entry.type === 'dir' ? new Children(path, this.layers) : undefined;
    return {
      path,
      entry,
      source,
      layer,
      exposure: 'lower-layer',
      children,
      files: undefined,
      isLent: false,
      isShared: false,
    };
  }

  private walk(path: string, follow: boolean, create: boolean, onStep?: (step: Step) => void): FileNode | undefined {
    const trail = [this.root];
    const rest = path.split('/').reverse();
    let links = 0;
    for (let name = rest.pop(); name !== undefined; name = rest.pop()) {
      const current = trail.at(-1) as FileNode;
      if (name === '..' && trail.length > 1) trail.pop();
      if (name === '' || name === '.' || name === '..') continue;
      let next = current.children?.get(name);
      onStep?.({ folder: current, child: next });
      const link = next?.entry.type === 'symlink' && (follow || rest.length > 0) ? next.entry.link : undefined;
      if (link && links++ < MOST_SYMLINKS) {
        if (link.startsWith('/')) trail.length = 1;
        rest.push(...link.split('/').reverse());
        continue;
      }
      if (create && !next?.children)
        next = this.put(current, name, impliedFolder(childPath(current, name)), -1, undefined);
      if (!next || (link && !create)) return undefined;
      trail.push(next);
    }
    return trail.at(-1);
  }
}

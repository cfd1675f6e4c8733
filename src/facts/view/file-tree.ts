import type { Content, Entry } from '../../scan/entry.js';
import type { EntryTable } from '../../scan/entry-table.js';
import type { Exposure } from '../../task/policy.js';
import { absolute, parentOf } from '../../util/paths.js';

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

/** A file, or a member of an archive, wherever in the image it is. */
export interface ImageFile {
  path: string;
  size: number;
  content: Content;
  /** The file itself, or the outermost archive. */
  node: FileNode;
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

/** A node, or the place of a plain file in the layers' tables, as `slotOf` gives it. */
type Slot = FileNode | number;

/** More than a layer may have. */
const ROWS = 2 ** 21;

export const slotOf = (layer: number, row: number): number => layer * ROWS + row;

/**
 * What is in a folder, by name. Most files are plain, and no check ever asks for them, so such a file has no node until
 * one is asked for. From then on it is always the same node.
 */
export class Children implements Iterable<[string, FileNode]> {
  /** Of the nodes that are yet to be made. */
  private exposureOf: (entry: Entry) => Exposure = () => 'lower-layer';
  /** Until it is exposed, whoever asks for a node may change it, and so gets a copy of a shared one. */
  private isExposed = false;

  constructor(
    private readonly folder: string,
    private readonly layers: EntryTable[],
    private readonly slots = new Map<string, Slot>(),
  ) {}

  /** The same children, in a tree of these layers. */
  copy(layers: EntryTable[]): Children {
    return new Children(this.folder, layers, new Map(this.slots));
  }

  /** Says who can read each child. With `mayShare`, a shared node that says the same stays, with all below it. */
  expose(exposureOf: (entry: Entry) => Exposure, mayShare: boolean): void {
    for (const [name, slot] of this.slots) {
      if (typeof slot === 'number') continue;
      const exposure = exposureOf(slot.entry);
      if (!(slot.isShared && mayShare && slot.exposure === exposure)) (this.get(name) as FileNode).exposure = exposure;
    }
    this.exposureOf = exposureOf;
    this.isExposed = true;
  }

  get size(): number {
    return this.slots.size;
  }

  has(name: string): boolean {
    return this.slots.has(name);
  }

  /** Whether it is a file that has no node yet. */
  isUnmade(name: string): boolean {
    return typeof this.slots.get(name) === 'number';
  }

  get(name: string): FileNode | undefined {
    const slot = this.slots.get(name);
    if (typeof slot === 'number') return this.make(name, slot);
    if (slot?.isShared && !this.isExposed) return this.unshare(name, slot);
    if (slot) slot.isLent = false;
    return slot;
  }

  set(name: string, slot: Slot): void {
    this.slots.set(name, slot);
  }

  /** Takes over what a folder of the same path has under this name. */
  adopt(name: string, from: Children): void {
    this.slots.set(name, from.slots.get(name) as Slot);
  }

  delete(name: string): void {
    this.slots.delete(name);
  }

  keys(): Iterable<string> {
    return this.slots.keys();
  }

  *values(): Iterable<FileNode> {
    for (const name of this.slots.keys()) yield this.get(name) as FileNode;
  }

  *[Symbol.iterator](): Iterator<[string, FileNode]> {
    for (const name of this.slots.keys()) yield [name, this.get(name) as FileNode];
  }

  /** Makes the nodes that do not exist yet. */
  all(): FileNode[] {
    for (const [name, slot] of this.slots) if (typeof slot === 'number') this.make(name, slot);
    return [...this.slots.values()] as FileNode[];
  }

  /** The nodes that exist. All but plain files are among them. */
  made(): FileNode[] {
    return [...this.slots.values()].filter((slot) => typeof slot !== 'number');
  }

  /** Visits every child. A node that is made for this is dropped again, unless `keeps` says so or someone asks for it. */
  lend(keeps: (node: FileNode) => boolean): void {
    for (const [name, slot] of this.slots) {
      if (typeof slot !== 'number') {
        if (keeps(slot)) slot.isLent = false;
        continue;
      }
      const node = this.make(name, slot);
      node.isLent = true;
      if (keeps(node)) node.isLent = false;
      // Within the visit, a lookup or another walk may have asked to keep it.
      if (node.isLent) this.slots.set(name, slot);
    }
  }

  private unshare(name: string, shared: FileNode): FileNode {
    const children = shared.children?.copy(this.layers);
    const node: FileNode = { ...shared, exposure: 'lower-layer', children, files: undefined, isShared: false };
    this.slots.set(name, node);
    return node;
  }

  private make(name: string, place: number): FileNode {
    const [layer, row] = [Math.floor(place / ROWS), place % ROWS];
    const table = this.layers[layer] as EntryTable;
    const entry = table.at(row);
    // They differ where the tar reached this folder through a link.
    const path = table.folderAt(row) === this.folder ? entry.path : absolute(name, this.folder);
    const exposure = this.exposureOf(entry);
    const node: FileNode = {
      path,
      entry,
      source: layer,
      layer,
      exposure,
      children: undefined,
      files: undefined,
      isLent: false,
      isShared: false,
    };
    this.slots.set(name, node);
    return node;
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

import type { Entry } from '../../scan/entry.js';
import type { EntryTable } from '../../scan/entry-table.js';
import type { Exposure } from '../../task/policy.js';
import { absolute } from '../../util/paths.js';
import type { FileNode } from './file-tree.js';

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

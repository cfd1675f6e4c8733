import type { Entry } from '../../scan/entry.js';
import type { EntryTable } from '../../scan/entry-table.js';
import { parentOf } from '../../util/paths.js';
import { type FileNode, FileTree, nameOf, slotOf } from './file-tree.js';

/**
 * Unpacks one tar into an empty tree, as an engine does before it stacks layers: symlinks of the same tar are
 * followed, and a hard link takes its content at once, so it keeps it whatever becomes of its target.
 */
class Unpacker {
  readonly tree: FileTree;
  private readonly inodes = new Map<FileNode, FileNode[]>();
  private lastParent?: { path: string; node: FileNode };

  constructor(
    private readonly source: number,
    private readonly layer: number | undefined,
    private readonly below?: FileTree,
  ) {
    this.tree = new FileTree(below?.layers);
  }

  add(entry: Entry): void {
    const { tree, inodes, source } = this;
    if (entry.path === '/') {
      if (entry.type === 'dir') tree.root.entry = entry;
      return;
    }
    const parent = this.folder(parentOf(entry.path));
    const put = (placed: Entry, from: number): FileNode =>
      tree.put(parent, nameOf(entry.path), placed, from, this.layer);
    const link = entry.type === 'hardlink' ? (entry.link ?? '') : undefined;
    const own = link === undefined ? undefined : tree.lookup(link, false);
    const target = link === undefined ? undefined : (own ?? this.below?.lookup(link, false));
    if (!target || target.children) {
      put(entry, source);
      return;
    }
    const node = put({ ...target.entry, path: entry.path, nameSecrets: entry.nameSecrets }, target.source);
    // All names of a file share one mode and owner, and the engine sets them again for each link.
    const names = own ? (inodes.get(own) ?? [own]) : [];
    names.push(node);
    const { mode, uid, gid } = entry;
    if (mode !== node.entry.mode || uid !== node.entry.uid || gid !== node.entry.gid) {
      for (const name of names) name.entry = { ...name.entry, mode, uid, gid };
    }
    inodes.set(node, names).set(names[0] as FileNode, names);
  }

  addWithoutNode(folder: string, name: string, place: number): void {
    const parent = this.folder(folder);
    this.tree.remove(parent, name);
    parent.children?.set(name, place);
  }

  private folder(path: string): FileNode {
    if (this.lastParent?.path !== path) this.lastParent = { path, node: this.tree.folder(path) };
    return this.lastParent.node;
  }
}

/** For what a container showed. */
export function unpack(entries: Entry[], source: number): FileTree {
  const unpacker = new Unpacker(source, undefined);
  for (const entry of entries) unpacker.add(entry);
  return unpacker.tree;
}

/** For a layer of the tree `below`, which has those before it. */
export function unpackLayer(layer: number, below: FileTree): FileTree {
  const table = below.layers[layer] as EntryTable;
  const unpacker = new Unpacker(layer, layer, below);
  for (let row = 0; row < table.length; row++) {
    const name = table.nameAt(row);
    if (name && table.isPlainFile(row)) unpacker.addWithoutNode(table.folderAt(row), name, slotOf(layer, row));
    else unpacker.add(table.at(row));
  }
  return unpacker.tree;
}

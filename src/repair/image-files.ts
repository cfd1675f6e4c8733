import { Refusal } from '../checks/offer.js';
import { sourceOfPyc } from '../facts/view/file-roles.js';
import { descend, type FileNode } from '../facts/view/file-tree.js';
import { mergeLayers } from '../facts/view/layers.js';
import type { View } from '../facts/view/view.js';
import type { Bytes } from '../scan/bytes.js';
import type { Entry } from '../scan/entry.js';
import { EntryTable } from '../scan/entry-table.js';
import { absolute, ancestorsOf, baseName, isWithin, parentOf } from '../util/paths.js';
import { type Attributes, type Data, dataOf, Edits, type LayerEdits } from './edits.js';

const WHITEOUT = { attributes: { mode: 0, uid: 0, gid: 0, mtime: 0 }, data: dataOf(Buffer.alloc(0)) };

function hasEntryIn(folder: string, table: EntryTable): boolean {
  for (let row = 0; row < table.length; row++) if (isWithin(table.folderAt(row), folder)) return true;
  return false;
}

/** A layer after its edits, with only the plain files that decide what is at a path made of these names. */
function* outlineOf(table: EntryTable, edits: LayerEdits | undefined, names: Set<string>): Iterable<Entry> {
  let impliedFolder: string | undefined;
  for (let row = 0; row < table.length; row++) {
    const [folder, name] = [table.folderAt(row), table.nameAt(row)];
    if (folder === impliedFolder && table.isPlainFile(row) && !names.has(name) && !name.startsWith('.wh.')) continue;
    const entry = table.at(row);
    if (edits?.of(entry)?.isDropped) continue;
    impliedFolder = folder;
    yield entry;
  }
}

/** Changes to the files of an image, as edits of its layers. `view` is that of the layers alone, with no container. */
export class ImageFiles {
  readonly edits = new Edits();
  /** The folders that no entry describes and that lose one which no container sees, with that one's layer. */
  private readonly impliedFolders = new Map<string, number>();

  constructor(
    readonly view: View,
    private readonly tars: Map<number, Bytes>,
  ) {}

  at(path: string): FileNode | undefined {
    return this.view.tree.lookup(path, false);
  }

  /** For a file that a mend cannot do without. */
  require(path: string): FileNode {
    const node = this.at(path);
    if (!node?.entry.content) throw new Refusal(`${path} is in none of the image's layers.`);
    return node;
  }

  read({ source, entry }: FileNode): Bytes {
    return (this.tars.get(source) as Bytes).slice(entry.offset, entry.size);
  }

  dataIn(node: FileNode): Data {
    return { bytes: this.read(node), sha256: node.entry.content?.sha256 ?? '' };
  }

  remove(top: FileNode): void {
    const { edits, view } = this;
    const nodes = top.exposure === 'lower-layer' ? [top] : descend(top);
    for (const node of nodes) edits.change(node, { isDropped: true });
    if (top.exposure === 'lower-layer') {
      this.keepFolderOf(top.path, top.layer ?? 0);
      return;
    }
    edits.removed.set(top.path, top.layer);
    // Its earlier versions and their whiteouts would keep the folder there.
    for (const [layer, table] of top.children ? view.tree.layers.entries() : [])
      if (hasEntryIn(top.path, table)) edits.inLayer(layer).droppedFolders.add(top.path);
  }

  /** For an entry that is no node of the tree, such as a whiteout. */
  dropEntry(layer: number, entry: Entry): void {
    this.edits.inLayer(layer).set(entry, { isDropped: true });
    this.keepFolderOf(entry.path, layer);
  }

  replace(node: FileNode, data: Data): void {
    if (data.sha256 !== node.entry.content?.sha256) this.edits.change(node, { data });
  }

  /** All names of a file share its attributes, so each gets the change. */
  setAttributes(nodes: FileNode[], attributes: Attributes): void {
    const placeOf = ({ source, entry }: FileNode): string => `${source} ${entry.offset}`;
    const places = new Set(nodes.filter(({ children }) => !children).map(placeOf));
    const names = this.view.nodes.filter((node) => !node.children && places.has(placeOf(node)));
    for (const node of new Set([...nodes, ...names])) this.edits.change(node, { attributes });
  }

  /** The new file, and the folders that it needs, take their owner and time from the folder that they go into. */
  add(path: string, data: Data, mode: number): void {
    const ancestors = [...ancestorsOf(path), '/'];
    const known = ancestors.findIndex((folder) => this.view.tree.lookup(folder));
    const parent = this.view.tree.lookup(ancestors[known] ?? '/') as FileNode;
    const { uid, gid, mtime = 0 } = parent.entry;
    const layer = parent.layer ?? this.view.tree.layers.length - 1;
    for (const folder of ancestors.slice(0, known))
      this.edits.add(layer, { path: folder, attributes: { mode: 0o755, uid, gid, mtime } });
    this.edits.add(layer, { path, attributes: { mode, uid, gid, mtime }, data });
  }

  /** Python compiles a source again where it finds no bytecode. */
  removeBytecodeOf(source: string): void {
    const folders = source.endsWith('.py') ? [parentOf(source), absolute('__pycache__', parentOf(source))] : [];
    for (const node of folders.flatMap((folder) => [...(this.at(folder)?.children?.values() ?? [])]))
      if (/\.py[co]$/.test(node.path) && sourceOfPyc(node.path) === source) this.remove(node);
  }

  /** Comes last. `isAllowed` tells the paths that must stay in every layer. */
  finish(isAllowed: (path: string) => boolean): Edits {
    const { edits, view } = this;
    for (const node of view.tree.hidden) {
      const isLost = edits.lostContents.has(node.entry.content?.sha256 ?? '');
      if (isLost && !isAllowed(node.path)) edits.change(node, { isDropped: true });
    }
    if (edits.removed.size + this.impliedFolders.size > 0) this.settleRemovals();
    return edits;
  }

  private keepFolderOf(path: string, layer: number): void {
    const [folder] = ancestorsOf(path).flatMap((each) => this.at(each) ?? []);
    if (folder?.children && folder.entry.offset < 0) this.impliedFolders.set(folder.path, folder.layer ?? layer);
  }

  /** Dropping an entry may uncover a lower layer's file of that name, or lose a folder that only it implied. */
  private settleRemovals(): void {
    const { edits, view } = this;
    const { removed } = edits;
    const names = new Set([...removed.keys()].flatMap((path) => path.split('/')));
    const after = mergeLayers(
      view.tree.layers.map((table, layer) => EntryTable.from(outlineOf(table, edits.layers.get(layer), names))),
    );
    const keep = (folder: string, layer: number): void => {
      if (!edits.removes(folder) && !after.lookup(folder))
        edits.add(layer, { path: folder, attributes: { ...WHITEOUT.attributes, mode: 0o755 } });
    };
    for (const [folder, layer] of this.impliedFolders) keep(folder, layer);
    for (const [path, layer = view.tree.layers.length - 1] of removed) {
      const folder = parentOf(path);
      if (edits.removes(folder)) continue;
      if (after.lookup(path, false)) edits.add(layer, { path: absolute(`.wh.${baseName(path)}`, folder), ...WHITEOUT });
      else keep(folder, layer);
    }
  }
}

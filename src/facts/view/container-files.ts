import { UNKNOWN_OWNER } from '../../scan/entry.js';
import { absolute, parentOf } from '../../util/paths.js';
import type { ContainerFiles, Subtree } from '../runtime.js';
import { descend, type FileNode, type FileTree, impliedFolder, nameOf } from './file-tree.js';
import { unpack } from './unpack.js';

function replaceSubtree(tree: FileTree, { root, entries }: Subtree, source: number): void {
  const top = unpack(entries, source).lookup(root, false);
  if (!top) return;
  const parent = tree.folder(parentOf(root));
  const base = parent.path === '/' ? '' : parent.path;
  const cut = parentOf(root) === '/' ? 0 : parentOf(root).length;
  const unchanged = new Set<FileNode>();
  for (const node of descend(top)) {
    node.path = base + node.path.slice(cut);
    const old = tree.lookup(node.path, false);
    const { type, link, content } = node.entry;
    if (old?.entry.type !== type || old.entry.link !== link || old.entry.content?.sha256 !== content?.sha256) continue;
    // The container has it from the image, so the layer is still the one to blame.
    node.layer = old.layer;
    if (node.entry.uid === UNKNOWN_OWNER) node.entry = { ...node.entry, uid: old.entry.uid, gid: old.entry.gid };
    unchanged.add(old);
  }
  const isKept = (node: FileNode): boolean => unchanged.has(node) || node.layer === undefined;
  const replaced = root === '/' ? [...(tree.root.children?.keys() ?? [])] : [nameOf(root)];
  for (const name of replaced) tree.remove(parent, name, isKept);
  for (const node of root === '/' ? (top.children?.values() ?? []) : [top])
    parent.children?.set(nameOf(node.path), node);
}

/**
 * Lays a copy of a task's files over its image. Returns where that is, with links resolved. The agent sees each step's
 * version of a file in its turn, so one that `comesLater` is put beside the earlier.
 */
export function layMount(
  tree: FileTree,
  { name, root, entries, replaces }: Subtree & { name: string; replaces: boolean },
  source: number,
  comesLater = false,
): { name: string; path: string; files: Set<string> } {
  const path = tree.realPath(root);
  const moved = entries.map((entry) => ({
    ...entry,
    path: absolute(`.${entry.path.slice(root === '/' ? 0 : root.length)}`, path),
  }));
  if (replaces) tree.remove(tree.folder(parentOf(path)), nameOf(path));
  const files = new Set<string>();
  for (const entry of moved.filter((each) => each.path !== '/')) {
    const earlier = comesLater ? tree.lookup(entry.path, false) : undefined;
    if (earlier && entry.type === 'dir') continue;
    if (earlier) entry.path += ` (from ${name.replaceAll('/', ' ')})`;
    files.add(tree.put(tree.folder(parentOf(entry.path)), nameOf(entry.path), entry, source, undefined).path);
  }
  return { name, path, files };
}

/** Lays what a container showed over its image. The subtrees' bytes are the sources from `firstSource` on. */
export function applyContainerFiles(tree: FileTree, files: ContainerFiles, firstSource: number): void {
  for (const path of files.deleted) {
    const parent = tree.lookup(parentOf(path));
    // An upload that is gone is in no layer.
    if (parent) tree.remove(parent, nameOf(path), ({ layer }) => layer === undefined);
  }
  for (const { path, ...attributes } of files.folders) {
    const parent = tree.folder(parentOf(path));
    const old = parent.children?.get(nameOf(path));
    tree.put(
      parent,
      nameOf(path),
      { ...(old?.children ? old.entry : impliedFolder(path)), ...attributes },
      -1,
      old?.layer,
    );
  }
  for (const [index, subtree] of files.subtrees.entries()) replaceSubtree(tree, subtree, firstSource + index);
  for (const { path, type } of files.listed) {
    if (tree.lookup(path, false)) continue;
    tree.put(tree.folder(parentOf(path)), nameOf(path), { ...impliedFolder(path), type, mode: 0o666 }, -1, undefined);
  }
}

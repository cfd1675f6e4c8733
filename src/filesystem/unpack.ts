import type { Entry } from '../model/entry.js';
import { parentOf } from '../model/paths.js';
import { type FileNode, FileTree, nameOf } from './file-tree.js';

/**
 * Unpacks one tar into an empty tree, as an engine does before it stacks layers: symlinks of the same tar are
 * followed, and a hard link takes its content at once, so it keeps it whatever becomes of its target.
 */
export function unpack(entries: Entry[], source: number, layer: number | undefined, below?: FileTree): FileTree {
  const tree = new FileTree();
  const inodes = new Map<FileNode, FileNode[]>();
  let lastParent: { path: string; node: FileNode } | undefined;
  for (const entry of entries) {
    if (entry.path === '/') {
      if (entry.type === 'dir') tree.root.entry = entry;
      continue;
    }
    const path = parentOf(entry.path);
    if (lastParent?.path !== path) lastParent = { path, node: tree.folder(path) };
    const put = (placed: Entry, from: number): FileNode =>
      tree.put((lastParent as { node: FileNode }).node, nameOf(entry.path), placed, from, layer);
    const link = entry.type === 'hardlink' ? (entry.link ?? '') : undefined;
    const own = link === undefined ? undefined : tree.lookup(link, false);
    const target = link === undefined ? undefined : (own ?? below?.lookup(link, false));
    if (!target || target.children) {
      put(entry, source);
      continue;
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
  return tree;
}

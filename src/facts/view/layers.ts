import type { EntryTable } from '../../scan/entry-table.js';
import type { Children } from './file-tree.js';
import { descend, type FileNode, FileTree } from './file-tree.js';
import { unpackLayer } from './unpack.js';

// https://github.com/opencontainers/image-spec/blob/main/layer.md#whiteouts

const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';

/** Engines disagree on a whiteout that is reached through a symlink, and on an opaque root. Those hide nothing here. */
function applyWhiteouts(tree: FileTree, lower: FileNode | undefined, upper: FileNode): void {
  for (const name of upper.children?.keys() ?? []) {
    const node = name.startsWith(WHITEOUT) ? upper.children?.get(name) : undefined;
    if (!node) continue;
    upper.children?.delete(name);
    // A marker should be empty. Whatever it holds is still in the image.
    for (const inner of descend(node)) if (inner.entry.size > 0) tree.hidden.push(inner);
    // So is its name. A secret in that is reported for the file that it hides, where there is one.
    const isOwnSecret = node.entry.nameSecrets && !lower?.children?.get(name.slice(WHITEOUT.length))?.entry.nameSecrets;
    if (isOwnSecret && node.entry.size === 0) tree.hidden.push(node);
    if (!lower || node.path !== node.entry.path) continue;
    if (name !== OPAQUE) tree.remove(lower, name.slice(WHITEOUT.length));
    else if (lower !== tree.root) for (const child of [...(lower.children?.keys() ?? [])]) tree.remove(lower, child);
  }
}

/** A folder that the lower layers lack comes over whole. Its whiteouts have nothing to hide. */
function settleNewFolder(tree: FileTree, top: FileNode, layer: number): void {
  const pending = [top];
  for (let folder = pending.pop(); folder; folder = pending.pop()) {
    folder.layer = layer;
    applyWhiteouts(tree, undefined, folder);
    for (const node of folder.children?.made() ?? []) if (node.children) pending.push(node);
  }
}

/** `base` is a shared tree of the lowest of these layers. */
export function mergeLayers(layers: EntryTable[], base?: FileTree): FileTree {
  const tree = new FileTree(layers, base);
  for (let index = base?.layers.length ?? 0; index < layers.length; index++) {
    const layer = unpackLayer(index, tree);
    for (const node of layer.hidden) tree.hidden.push(node);
    const pairs: [FileNode, FileNode][] = [[tree.root, layer.root]];
    for (let pair = pairs.pop(); pair; pair = pairs.pop()) {
      const [lower, upper] = pair;
      const [present, added] = [lower.children as Children, upper.children as Children];
      applyWhiteouts(tree, lower, upper);
      for (const name of added.keys()) {
        const node = added.isUnmade(name) ? undefined : added.get(name);
        if (node?.children && present.get(name)?.children) {
          pairs.push([tree.put(lower, name, node.entry, index, index), node]);
          continue;
        }
        tree.remove(lower, name);
        present.adopt(name, added);
        if (node?.children) settleNewFolder(tree, node, index);
      }
    }
  }
  return tree;
}

import { createHash } from 'node:crypto';
import type { FileNode, FileTree } from '../facts/view/file-tree.js';
import type { Edits } from './edits.js';

interface Folder {
  /** Missing where no entry describes it, so that it has no attributes of its own, or where the plan changes them. */
  attributes?: string;
  /** A digest of its files that the plan leaves alone. A rewritten layer keeps their order. */
  listing: string;
}

/** What a plan leaves alone of a tree, by folder. It is small, so the old tree need not stay in memory beside the new. */
export type Untouched = Map<string, Folder>;

function factsOf({ entry: { type, mode, uid, gid, mtime, link, content } }: FileNode): string {
  return JSON.stringify([type, mode, uid, gid, mtime, link, content?.sha256]);
}

export function untouchedOf(tree: FileTree, { changed, removed }: Edits): Untouched {
  const folders: Untouched = new Map();
  const pending = [tree.root];
  for (let folder = pending.pop(); folder; folder = pending.pop()) {
    const hash = createHash('sha256');
    folder.children?.lend((node) => {
      if (removed.has(node.path)) return false;
      if (node.children) pending.push(node);
      else if (!changed.has(node.path)) hash.update(`${node.path}\0${factsOf(node)}`);
      return false;
    });
    const attributes = folder.entry.offset < 0 || changed.has(folder.path) ? undefined : factsOf(folder);
    folders.set(folder.path, { attributes, listing: hash.digest('hex') });
  }
  return folders;
}

/** Throws where the new tree differs from the old one by anything but the plan. */
export function verifyRepair(before: Untouched, tree: FileTree, edits: Edits): void {
  const after = untouchedOf(tree, edits);
  const differs = ([path, old]: [string, Folder]): boolean => {
    const now = after.get(path);
    return (
      old.listing !== now?.listing || Boolean(old.attributes && now.attributes && old.attributes !== now.attributes)
    );
  };
  const path =
    [...before].find(differs)?.[0] ??
    [...after.keys()].find((each) => !before.has(each) && !edits.changed.has(each)) ??
    [...edits.removed.keys()].find((each) => tree.lookup(each, false));
  if (path) throw new Error(`the rewritten layers differ from the plan at ${path}`);
}

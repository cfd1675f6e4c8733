import type { FileNode } from '../filesystem/file-tree.js';
import { mergeLayers } from '../filesystem/layers.js';
import type { EntryTable } from '../model/entry-table.js';
import type { Edits } from './edits.js';

interface Listed {
  path: string;
  /** Missing for a folder that no entry describes, which has no attributes of its own. */
  facts?: string;
  folder?: FileNode;
}

function listingOf(folder: FileNode | undefined): Map<string, Listed> {
  const listing = new Map<string, Listed>();
  folder?.children?.lend((node) => {
    const { type, mode, uid, gid, mtime, link, content, offset } = node.entry;
    const facts = offset < 0 ? undefined : JSON.stringify([type, mode, uid, gid, mtime, link, content?.sha256]);
    listing.set(node.path, { path: node.path, facts, folder: node.children && node });
    return false;
  });
  return listing;
}

/** Throws where the new layers' tree differs from the old one by anything but the plan. */
export function verifyRepair(before: EntryTable[], after: EntryTable[], { changed, removed }: Edits): void {
  const gone = new Set(Array.from(removed, ({ path }) => path));
  const pending: [FileNode?, FileNode?][] = [[mergeLayers(before).root, mergeLayers(after).root]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [olds, news] = [listingOf(pair[0]), listingOf(pair[1])];
    for (const path of new Set([...olds.keys(), ...news.keys()])) {
      const [old, now] = [olds.get(path), news.get(path)];
      if (gone.has(path) && !now) continue;
      const areFolders = old?.folder && now?.folder && !(old.facts && now.facts);
      const isAsPlanned =
        now && !gone.has(path) && (changed.has(path) || areFolders || (old && old.facts === now.facts));
      if (!isAsPlanned) throw new Error(`the rewritten layers differ from the plan at ${path}`);
      if (now.folder) pending.push([old?.folder, now.folder]);
    }
  }
}

import { Glob, type GlobState } from '../../util/glob.js';
import type { ImageFile } from './file-tree.js';
import { descend, type FileNode } from './file-tree.js';
import type { View } from './view.js';

const COMPRESSED = /\.(gz|xz|zst)$/;

/** What one glob covers in a view: all that matches it or lies in a folder that does, also by way of linked folders. */
export class GlobSearch {
  private readonly glob: Glob;
  /** The positions in the glob with which the walk has entered each folder. */
  private readonly entered = new Map<FileNode, Set<number>>();
  /** The files and folders of the merged tree that match. */
  private readonly matched = new Set<FileNode>();

  constructor(
    private readonly view: View,
    glob: string,
  ) {
    this.glob = new Glob(glob);
    this.walk();
  }

  /** Those that are only in a lower layer too. */
  nodes(): FileNode[] {
    const { tree } = this.view;
    const present = new Set([...this.matched].flatMap((top) => [...descend(top)]));
    present.delete(tree.root);
    return [...present, ...tree.hidden.filter(({ path }) => this.covers(path))];
  }

  /** The matches inside archives that are not covered themselves. An archive counts as a folder of its name. */
  members(): ImageFile[] {
    return this.view.notable.filter(({ path, node, content }) => {
      if (content === node.entry.content) return false;
      const inner = path.slice(node.path.length);
      const spellings = inner ? [path, node.path + inner.replaceAll('!', '/')] : [path.replace(COMPRESSED, '')];
      return spellings.some((each) => this.covers(each)) && !this.covers(node.path);
    });
  }

  /** A folder is entered at most once for each position in the glob, so a loop of links ends. */
  private walk(): void {
    const { glob, entered, matched } = this;
    const { tree } = this.view;
    if (glob.isMatch(glob.start)) matched.add(tree.root);
    const pending: [FileNode, GlobState][] = [[tree.root, glob.start]];
    for (let next = pending.pop(); next; next = pending.pop()) {
      const [folder, arrived] = next;
      const before = entered.get(folder) ?? new Set();
      const state = arrived.filter((at) => !before.has(at));
      if (state.length === 0) continue;
      entered.set(folder, new Set([...before, ...state]));
      const { children } = folder;
      for (const name of children?.keys() ?? []) {
        const inner = glob.next(state, name);
        if (inner.length === 0 || (!glob.isMatch(inner) && children?.isUnmade(name))) continue;
        const node = children?.get(name) as FileNode;
        const target = node.entry.type === 'symlink' ? tree.lookup(node.path) : node;
        if (glob.isMatch(inner)) matched.add(node);
        if (target && glob.isWholeMatch(inner)) matched.add(target);
        // A link that a last wildcard matches, as in `/app/*`, does not stand for all that it leads to.
        else if (target?.children && !matched.has(node)) pending.push([target, inner]);
      }
    }
  }

  /** For a path that is not in the merged tree: it goes on from wherever the walk reached the folders above it. */
  private covers(path: string): boolean {
    let folder: FileNode | undefined = this.view.tree.root;
    let state: GlobState = [];
    for (const name of path.split('/').slice(1)) {
      if (folder && this.matched.has(folder)) return true;
      state = this.glob.next([...state, ...((folder && this.entered.get(folder)) ?? [])], name);
      if (this.glob.isMatch(state)) return true;
      folder = folder?.children?.get(name);
    }
    return folder !== undefined && this.matched.has(folder);
  }
}

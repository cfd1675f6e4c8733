import { isDeepStrictEqual } from 'node:util';
import { type Content, type Entry, isPlain, UNKNOWN_OWNER } from '../model/entry.js';
import { isWithin } from '../model/paths.js';
import type { Exposure } from '../model/report.js';
import { type Agent, resolveAgent } from './agent.js';
import type { Children } from './children.js';
import { descend, type FileNode, type FileTree } from './file-tree.js';
import { type Lender, NodeList } from './node-list.js';

/** A file, or a member of an archive, wherever in the image it is. */
export interface ImageFile {
  path: string;
  size: number;
  content: Content;
  /** The file itself, or the outermost archive. */
  node: FileNode;
}

const READ = 4;
const WRITE = 2;
const ENTER = 1;
/** In such a folder, only an entry's owner may replace it. */
const STICKY = 0o1000;

const owns = (agent: Agent, { uid }: Entry): boolean => uid === agent.uid || uid === UNKNOWN_OWNER;

/** An owner has every access, since it may chmod. */
function permits(agent: Agent, entry: Entry, access: number): boolean {
  if (owns(agent, entry) || agent.readsAll) return true;
  return ((agent.gids.has(entry.gid) ? entry.mode >> 3 : entry.mode) & access) !== 0;
}

/** A view of up to so many nodes holds them all, which is faster. A larger one makes them anew for each walk. */
export const HELD = { nodes: 150_000 };

const NO_FILES: ImageFile[] = [];

/** Names members as `withMembers` does. Its generator is too slow for each member of each image of a fleet. */
function filesOf(node: FileNode): ImageFile[] {
  const { content, size } = node.entry;
  if (!content || node.files) return node.files ?? NO_FILES;
  const files = [{ path: node.path, size, content, node }];
  const addMembers = (archive: ImageFile): void => {
    for (const { path, size, content } of archive.content.members ?? []) {
      const member = { path: path ? `${archive.path}!${path}` : archive.path, size, content, node };
      files.push(member);
      addMembers(member);
    }
  };
  if (content.members) addMembers(files[0] as ImageFile);
  node.files = files;
  return files;
}

/** The filesystem as the agent finds it, and what lies hidden beneath. */
export class View {
  readonly agent: Agent;
  /** The merged tree without its root, then what is only in a lower layer. */
  readonly nodes: NodeList<FileNode>;
  readonly files: NodeList<ImageFile>;
  /** The few of `files` that are members, or of which the scan has more to tell than a kind and digests. */
  readonly notable: ImageFile[] = [];
  /** The far fewer of those with a secret, a hit of a search or metadata, or that were not wholly read. */
  readonly marked: ImageFile[];

  /** `baseAgent` is the one for whom the tree's shared nodes were exposed. */
  constructor(
    readonly tree: FileTree,
    user: string | Agent,
    baseAgent?: Agent,
  ) {
    this.agent = typeof user === 'string' ? resolveAgent(tree, user) : user;
    const folders = this.expose(isDeepStrictEqual(this.agent, baseAgent));
    const nodeCount = folders.reduce((sum, { size }) => sum + size, tree.hidden.length);
    const isHeld = nodeCount <= HELD.nodes;
    const made: FileNode[] = [];
    for (const children of folders) for (const node of isHeld ? children.all() : children.made()) made.push(node);
    for (const node of tree.hidden) made.push(node);

    const madeFiles: ImageFile[] = [];
    for (const node of made) {
      const files = filesOf(node);
      for (const file of files) madeFiles.push(file);
      if (files[0] && !isPlain(files[0].content)) for (const file of files) this.notable.push(file);
    }
    this.marked = this.notable.filter(
      ({ content }) => content.secrets || content.found || content.metadata || content.coverage !== 'read',
    );
    const lend: Lender = (keeps) => {
      for (const children of folders) children.lend(keeps);
      for (const node of tree.hidden) keeps(node);
    };
    const fileCount = nodeCount - made.length + madeFiles.length;
    this.nodes = isHeld ? NodeList.of(made) : NodeList.lent(nodeCount, lend, (node) => [node]);
    this.files = isHeld ? NodeList.of(madeFiles) : NodeList.lent(fileCount, lend, filesOf);
  }

  /** Whether the agent can change or create what a path leads to, also by replacing a folder or a link on the way. */
  mayWrite(path: string): boolean {
    return this.agent.writesAll || this.writableOnWayTo(path) !== undefined;
  }

  /** The first folder on the way to a path, or else what it leads to, whose owner or mode lets the agent change it. */
  writableOnWayTo(path: string): FileNode | undefined {
    const { agent, tree } = this;
    const user = { ...agent, readsAll: false };
    for (const { folder, child } of tree.stepsTo(path)) {
      if (!folder.children || !permits(user, folder.entry, ENTER)) return undefined;
      const isKept = folder.entry.mode & STICKY && child && !owns(user, folder.entry) && !owns(user, child.entry);
      if (permits(user, folder.entry, WRITE) && !isKept) return folder;
    }
    const node = tree.lookup(path);
    const isOpen = node && permits(user, node.entry, WRITE) && (!node.children || permits(user, node.entry, ENTER));
    return isOpen ? node : undefined;
  }

  /** Everything but folders in the watched places, once each, under the name by which it is watched. */
  watched(watch: string[]): Map<FileNode, string> {
    const found = new Map<FileNode, string>();
    const roots = watch.map((path) => ({ path, top: this.tree.lookup(path) }));
    const direct = roots.filter(({ path, top }) => top?.path === path);
    for (const { path, top } of new Set([...direct, ...roots])) {
      for (const node of top ? descend(top) : []) {
        if (node.children || found.has(node) || !top) continue;
        found.set(node, top.path === '/' ? node.path : path + node.path.slice(top.path.length));
      }
    }
    return found;
  }

  /** The files of the merged tree at a path and below it. */
  filesWithin(folder: string): ImageFile[] {
    return this.files.filter(({ path, node }) => path === node.path && isPresent(node) && isWithin(path, folder));
  }

  /** Works out who can read each node of the merged tree. Returns what each folder holds. */
  private expose(mayShare: boolean): Children[] {
    const folders: Children[] = [];
    // A folder that cannot be listed still gives a file to whoever knows its name.
    const inOpenFolder = (entry: Entry): Exposure =>
      permits(this.agent, entry, entry.type === 'dir' ? ENTER : READ) ? 'readable' : 'unreadable';
    const pending = [this.tree.root];
    for (let folder = pending.pop(); folder; folder = pending.pop()) {
      const children = folder.children as Children;
      folders.push(children);
      if (!folder.isShared)
        children.expose(folder.exposure === 'unreadable' ? () => 'unreadable' : inOpenFolder, mayShare);
      for (const node of children.made()) if (node.children) pending.push(node);
    }
    return folders;
  }
}

export const isPresent = (node: FileNode): boolean => node.exposure !== 'lower-layer';

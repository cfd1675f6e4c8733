import { isPlain } from '../../scan/entry.js';
import { oncePer } from '../../util/shared.js';
import type { Children, FileNode, ImageFile } from './file-tree.js';
import { type Lender, NodeList } from './node-list.js';

/** A stretch of a view's lists. `View` describes them. */
export interface Section {
  /** A folder that all of it lies in. */
  top: string;
  nodes: NodeList<FileNode>;
  files: NodeList<ImageFile>;
  notable: ImageFile[];
  marked: ImageFile[];
}

/** A view of up to so many nodes of its own holds them all, which is faster. A larger one makes them anew for each walk. */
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

/** `top` and the folders below it, each before those within it. It stays out of those for which `enters` is false. */
export function foldersFrom(top: FileNode, enters: (folder: FileNode) => boolean): FileNode[] {
  const [folders, pending]: [FileNode[], FileNode[]] = [[], [top]];
  for (let folder = pending.pop(); folder; folder = pending.pop()) {
    folders.push(folder);
    if (enters(folder)) for (const node of folder.children?.made() ?? []) if (node.children) pending.push(node);
  }
  return folders;
}

/** What the folders hold, and then the `hidden` nodes. A section that is `shared` or `held` makes all its nodes at once. */
function sectionOf(folders: FileNode[], hidden: FileNode[], mode: 'shared' | 'held' | 'lent'): Omit<Section, 'top'> {
  const contents = folders.map(({ children }) => children as Children);
  const made: FileNode[] = [];
  for (const children of contents)
    for (const node of mode === 'lent' ? children.made() : children.all()) made.push(node);
  for (const node of hidden) made.push(node);

  const [madeFiles, notable]: [ImageFile[], ImageFile[]] = [[], []];
  for (const node of made) {
    const files = filesOf(node);
    for (const file of files) madeFiles.push(file);
    if (files[0] && !isPlain(files[0].content)) for (const file of files) notable.push(file);
  }
  const marked = notable.filter(
    ({ content }) => content.secrets || content.found || content.metadata || content.coverage !== 'read',
  );
  if (mode !== 'lent') {
    const isShared = mode === 'shared';
    return { nodes: NodeList.of(made, isShared), files: NodeList.of(madeFiles, isShared), notable, marked };
  }
  const lend: Lender = (keeps) => {
    for (const children of contents) children.lend(keeps);
    for (const node of hidden) keeps(node);
  };
  const nodeCount = countNodes(folders, hidden);
  const files = NodeList.lent(nodeCount - made.length + madeFiles.length, lend, filesOf);
  return { nodes: NodeList.lent(nodeCount, lend, (node) => [node]), files, notable, marked };
}

const countNodes = (folders: FileNode[], hidden: FileNode[]): number =>
  folders.reduce((sum, { children }) => sum + (children?.size ?? 0), hidden.length);

const sectionBelow = oncePer((shared: FileNode): Section => {
  const folders = foldersFrom(shared, () => true);
  return { top: shared.path, ...sectionOf(folders, [], 'shared') };
});

/** Each shared folder stands for all below it, and is one section, which the images that have it share too. */
export function sectionsOf(folders: FileNode[], hidden: FileNode[]): Section[] {
  const own = folders.filter(({ isShared }) => !isShared);
  const mode = countNodes(own, hidden) <= HELD.nodes ? 'held' : 'lent';
  const sections: Section[] = [];
  const waiting: FileNode[] = [];
  for (const folder of folders) {
    if (!folder.isShared) {
      waiting.push(folder);
      continue;
    }
    if (waiting.length > 0) sections.push({ top: '/', ...sectionOf(waiting.splice(0), [], mode) });
    sections.push(sectionBelow(folder));
  }
  return [...sections, { top: '/', ...sectionOf(waiting, hidden, mode) }];
}

import { Refusal } from '../../checks/offer.js';
import type { GitFolder } from '../../facts/git/folders.js';
import type { Repositories } from '../../facts/git/repositories.js';
import type { ObjectStore } from '../../facts/git/store.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { isPresent } from '../../facts/view/view.js';
import type { Spool } from '../../scan/spool.js';
import { dataOf } from '../edits.js';
import type { ImageFiles } from '../image-files.js';
import { cutRefs, holdsRefs, idsInText } from './cut-refs.js';
import { idsInIndex, indexOfTree } from './index-file.js';
import type { KeptHistory } from './kept-history.js';
import type { TaskWords } from './needed-history.js';
import { packOf } from './pack-writer.js';

export interface CutContext {
  files: ImageFiles;
  repositories: Repositories;
  fixCommit?: string;
  task: TaskWords;
  spool: Spool;
  signal: AbortSignal;
}

const INDEX = /^(worktrees\/[^/]+\/)?(index|sharedindex\.\w+)$/;
const LAST_MESSAGE = /^(worktrees\/[^/]+\/)?COMMIT_EDITMSG$/;
/** Git makes these again when it wants them. They list objects of all packs. */
const SUMMARIES = /^objects\/(info\/(commit-graph|packs)|pack\/multi-pack-index)|^lost-found\//;

/** Drops the objects of one git folder that a kept history does not need. Only the files that have one change. */
export class FolderCut {
  readonly stores: ObjectStore[];
  /** The folder's files that are in the tree, by their names in it. */
  private readonly nodes: Map<string, FileNode>;

  constructor(
    private readonly folder: GitFolder,
    private readonly kept: KeptHistory,
    private readonly context: CutContext,
  ) {
    this.stores = context.repositories.graph.stores.filter((store) => store.folder === folder);
    this.nodes = new Map([...folder.files].flatMap(([name, { node }]) => (isPresent(node) ? [[name, node]] : [])));
    const damage = this.stores.find((store) => store.damage)?.damage;
    if (damage) throw new Refusal(`The repository is damaged (${damage}).`);
    if (this.nodes.has('reftable/tables.list'))
      throw new Refusal(
        'Its refs are in a reftable, which cannot be rewritten. Run `git refs migrate --ref-format=files` in the build.',
      );
  }

  /** Those of the objects that are staged. The index of a checkout of a later commit does not count. */
  stagedAmong(objects: string[]): string[] {
    return [...this.nodes].flatMap(([name, node]) =>
      INDEX.test(name) && !this.laterHeadOf(name) ? idsInIndex(this.context.files.read(node).read(), objects) : [],
    );
  }

  /** Returns the names of the refs that go. */
  async make(dropped: Set<string>): Promise<string[]> {
    const { files, repositories } = this.context;
    const isLaterMessage = (name: string, node: FileNode): boolean =>
      LAST_MESSAGE.test(name) && this.kept.isLaterMessage(files.read(node).read().toString());
    for (const [name, node] of this.nodes) {
      const head = INDEX.test(name) ? this.laterHeadOf(name) : undefined;
      const base = head && name.endsWith('index') && repositories.graph.commits.get(this.kept.baseBelow(head) ?? '');
      if (base) files.replace(node, dataOf(indexOfTree(base.tree, repositories.graph)));
      else if (head || SUMMARIES.test(name) || isLaterMessage(name, node)) files.remove(node);
    }
    for (const node of files.view.tree.hidden.filter(({ path }) => path.startsWith(`${this.folder.path}/`))) {
      const name = node.path.slice(this.folder.path.length + 1);
      if (this.namesAny(name, node, dropped) || isLaterMessage(name, node)) files.remove(node);
    }
    for (const store of this.stores) await this.cutObjects(store);
    return this.cutRefs();
  }

  /** The `HEAD` beside an index, where that commit is not kept. */
  private laterHeadOf(index: string): string | undefined {
    const head = this.context.repositories.refsOf.get(this.folder)?.resolve(index.replace(/[^/]+$/, 'HEAD'));
    return head && !this.kept.objects.has(head) ? head : undefined;
  }

  private namesAny(name: string, node: FileNode, objects: Set<string>): boolean {
    const bytes = this.context.files.read(node);
    if (holdsRefs(name)) return idsInText(bytes.read().toString('latin1')).some((id) => objects.has(id));
    const isList = INDEX.test(name) || SUMMARIES.test(name) || name.endsWith('.idx');
    return isList && idsInIndex(bytes.read(), objects).length > 0;
  }

  private cutRefs(): string[] {
    const { files } = this.context;
    const holders = [...this.nodes].filter(([name]) => holdsRefs(name));
    const texts = new Map(holders.map(([name, node]) => [name, files.read(node).read().toString('latin1')]));
    const { cut, gone } = cutRefs(texts, this.kept);
    for (const [name, text] of cut) {
      const node = this.nodes.get(name) as FileNode;
      if (text === undefined) files.remove(node);
      else files.replace(node, dataOf(Buffer.from(text, 'latin1')));
    }
    return [...gone].map((name) => Buffer.from(name, 'latin1').toString());
  }

  private async cutObjects({ loose, packs }: ObjectStore): Promise<void> {
    const { files, spool, signal } = this.context;
    const { objects } = this.kept;
    for (const [id, { item }] of loose) if (!objects.has(id)) files.remove(item.node);
    for (const { opened, item } of packs) {
      const areKept = Array.from(opened.pack.objects(), ({ id }) => objects.has(id()));
      if (!areKept.includes(false)) continue;
      const beside = (extension: string): FileNode[] =>
        [isPresent(item.node) ? files.at(item.path.replace(/\.pack$|$/, extension)) : undefined].flatMap(
          (node) => node ?? [],
        );
      const [index] = beside('.idx');
      for (const node of ['.rev', '.bitmap', '.mtimes'].flatMap(beside)) files.remove(node);
      // Git does not read a pack that has no index.
      if (!index || !areKept.includes(true)) {
        for (const node of [item.node, ...['.idx', '.keep', '.promisor'].flatMap(beside)]) files.remove(node);
        continue;
      }
      // It keeps its name, which git does not compare with its content.
      const cut = await packOf(opened.pack, objects, spool, signal);
      files.replace(item.node, cut.pack);
      files.replace(index, cut.index);
    }
  }
}

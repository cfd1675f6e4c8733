import type { FileNode } from '../../filesystem/file-tree.js';
import { isPresent } from '../../filesystem/view.js';
import type { GitFolder } from '../../git/folders.js';
import type { Repositories } from '../../git/repositories.js';
import type { ObjectStore } from '../../git/store.js';
import { type HistoryCut, Refusal } from '../../model/repair.js';
import type { Spool } from '../../scan/spool.js';
import { dataOf } from '../edits.js';
import type { ImageFiles } from '../image-files.js';
import { cutRefs, holdsRefs } from './cut-refs.js';
import { idsInIndex } from './index-file.js';
import { KeptHistory } from './kept-history.js';
import { packOf } from './pack-writer.js';

export interface CutContext {
  files: ImageFiles;
  repositories: Repositories;
  fixCommit?: string;
  spool: Spool;
  signal: AbortSignal;
}

const INDEX = /^(worktrees\/[^/]+\/)?(index|sharedindex\.\w+)$/;
/** Git makes these again when it wants them. They list objects of all packs. */
const SUMMARIES = /^objects\/(info\/(commit-graph|packs)|pack\/multi-pack-index)|^lost-found\//;

function* idsIn({ loose, packs }: ObjectStore): Generator<string> {
  yield* loose.keys();
  for (const { opened } of packs) for (const { id } of opened.pack.objects()) yield id();
}

/** Drops the objects of one git folder that its kept history does not need. Only the files that have one change. */
class Cut {
  private readonly stores: ObjectStore[];
  /** The folder's files that are in the tree, by their names in it. */
  private readonly nodes: Map<string, FileNode>;

  constructor(
    private readonly folder: GitFolder,
    private readonly kept: KeptHistory,
    private readonly context: CutContext,
  ) {
    this.stores = context.repositories.graph.stores.filter((store) => store.folder === folder);
    this.nodes = new Map([...folder.files].flatMap(([name, { node }]) => (isPresent(node) ? [[name, node]] : [])));
  }

  async make(objectsToDrop: string[]): Promise<void> {
    const { kept, stores, nodes } = this;
    const { files, repositories } = this.context;
    const damage = stores.find((store) => store.damage)?.damage;
    if (damage) throw new Refusal(`The repository is damaged (${damage}).`);
    if (nodes.has('reftable/tables.list'))
      throw new Refusal(
        'Its refs are in a reftable, which cannot be rewritten. Run `git refs migrate --ref-format=files` in the build.',
      );

    await kept.addContents([]);
    const unneeded = (): string[] => stores.flatMap((store) => [...idsIn(store)].filter((id) => !kept.objects.has(id)));
    // An index keeps what is staged. That of a checkout of a later commit lists the later files.
    const isAtKeptCommit = (name: string): boolean => {
      const head = repositories.refsOf.get(this.folder)?.resolve(name.replace(/[^/]+$/, 'HEAD'));
      return !head || kept.objects.has(head);
    };
    const indexes = [...nodes].filter(([name]) => INDEX.test(name));
    const contents = unneeded().filter((id) => !repositories.graph.commits.has(id));
    const staged = indexes.flatMap(([name, node]) =>
      isAtKeptCommit(name) ? idsInIndex(files.read(node).read(), contents) : [],
    );
    await kept.addContents(staged);
    const isHopeless = objectsToDrop.length > 0 && objectsToDrop.every((id) => kept.objects.has(id));
    if (isHopeless || unneeded().length === 0)
      throw new Refusal(
        "It is in the history of HEAD or of an older ref, or it is staged. Taking it out would change that commit's id.",
      );

    for (const [name, node] of nodes)
      if (SUMMARIES.test(name) || (INDEX.test(name) && !isAtKeptCommit(name))) files.remove(node);
    this.cutRefs();
    for (const store of stores) await this.cutObjects(store);
  }

  private cutRefs(): void {
    const { files } = this.context;
    const holders = [...this.nodes].filter(([name]) => holdsRefs(name));
    const texts = new Map(holders.map(([name, node]) => [name, files.read(node).read().toString('latin1')]));
    for (const [name, text] of cutRefs(texts, this.kept)) {
      const node = this.nodes.get(name) as FileNode;
      if (text === undefined) files.remove(node);
      else files.replace(node, dataOf(Buffer.from(text, 'latin1')));
    }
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

export async function cutHistory(
  path: string,
  { dropsFuture, objects }: HistoryCut,
  context: CutContext,
): Promise<string[]> {
  const folder = [...context.repositories.refsOf.keys()].find((each) => each.path === path);
  if (!folder) throw new Refusal("The repository is in none of the image's layers.");
  const kept = new KeptHistory(folder, context.repositories, dropsFuture, context.fixCommit);
  await new Cut(folder, kept, context).make(objects);
  return [path];
}

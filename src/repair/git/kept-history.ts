import type { GitFolder } from '../../git/folders.js';
import type { Graph } from '../../git/graph.js';
import type { Refs } from '../../git/refs.js';
import type { Repositories } from '../../git/repositories.js';
import { Refusal } from '../../model/repair.js';

/** What stays of one git folder's history. */
export class KeptHistory {
  /** The commits, and after `addContents` all other objects too. */
  readonly objects: Set<string>;
  /** The commit that a main branch which has gone on is put back to. */
  private readonly base?: string;
  private readonly future = new Set<string>();
  private readonly graph: Graph;

  /** With `dropsFuture` false, every commit that a ref leads to stays. */
  constructor(folder: GitFolder, repositories: Repositories, dropsFuture: boolean, fixCommit: string | undefined) {
    const { graph, tasks, refsOf } = repositories;
    this.graph = graph;
    const stores = graph.stores.filter((store) => store.folder === folder);
    const own = tasks.filter(({ timeline }) => timeline.checkout.folder === folder);
    const isRelated = ({ timeline, submodule }: (typeof tasks)[number]): boolean =>
      !submodule || stores.some((store) => timeline.sharesHistoryWith(store));
    const timelines = (own.length > 0 ? own : tasks.filter(isRelated)).map(({ timeline }) => timeline);
    this.base = timelines[0]?.base?.id;
    // Another repository may borrow the task's objects from this one.
    this.objects = new Set(tasks.flatMap(({ timeline }) => [...timeline.past]));
    if (dropsFuture) {
      const fix = graph.findCommit(fixCommit)?.id;
      if (fix && this.objects.has(fix))
        throw new Refusal('HEAD itself has the fix commit. Build the image from the base.');
      for (const commit of timelines.flatMap((timeline) => stores.flatMap((store) => timeline.future(store))))
        if (!this.objects.has(commit.id)) this.future.add(commit.id);
      if (fix) this.future.add(fix);
    }
    for (const { way, name, id } of (refsOf.get(folder) as Refs).pointers)
      if ((way === 'ref' || way === 'tag' || way === 'stash') && !/(^|\/)(logs\/|[A-Z]+_HEAD$)/.test(name))
        this.keepUnlessLater(id);
  }

  /** The base, where a commit that is not kept stands on it. */
  baseBelow(id: string): string | undefined {
    const { base, graph } = this;
    return base && graph.ancestors([id]).has(base) ? base : undefined;
  }

  /** Adds the trees and blobs of the commits, and these further trees and blobs. */
  async addContents(roots: string[]): Promise<void> {
    const { graph, objects } = this;
    const trees = [...objects].flatMap((id) => graph.commits.get(id)?.tree ?? []);
    const pending = [...trees, ...roots];
    for (let id = pending.pop(); id; id = pending.pop()) {
      if (objects.has(id)) continue;
      objects.add(id);
      for (const entry of graph.entries(id)) {
        if (entry.kind === 'tree') pending.push(entry.id);
        else if (entry.kind !== 'submodule') objects.add(entry.id);
      }
      await graph.pace();
    }
  }

  /** A tag may also name a tree or a blob. Such a one has no date to go by, and is dropped with the future. */
  private keepUnlessLater(id: string): void {
    const { graph, objects, future } = this;
    const commit = graph.peel(id);
    if (future.has(commit) || !graph.commits.has(commit)) return;
    const added = [...graph.ancestors([commit], objects)];
    if (added.some((each) => future.has(each))) return;
    for (const each of added) objects.add(each);
    for (let tag: string | undefined = id; tag && !objects.has(tag); tag = graph.targetOfTag(tag)) objects.add(tag);
  }
}

import { Refusal } from '../../checks/offer.js';
import type { GitFolder } from '../../facts/git/folders.js';
import type { Graph } from '../../facts/git/graph.js';
import type { Repositories } from '../../facts/git/repositories.js';

const STASH_MESSAGE = /^(WIP on|On|index on|untracked files on) \S.*: /;

/** What stays of the history in a git folder and in those that borrow its objects. */
export class KeptHistory {
  /** The commits, and after `addContents` all other objects too. */
  readonly objects: Set<string>;
  /** The refs' targets that lead to a tree or a blob, and so have no date to go by. They are not kept yet. */
  readonly undated: string[] = [];
  /** The commit that a main branch which has gone on is put back to. */
  private readonly base?: string;
  private readonly future = new Set<string>();
  private readonly graph: Graph;

  /** With `dropsFuture` false, every commit that a ref leads to stays. */
  constructor(folders: GitFolder[], repositories: Repositories, dropsFuture: boolean, fixCommit: string | undefined) {
    const { graph, tasks, refsOf } = repositories;
    this.graph = graph;
    const stores = graph.stores.filter((store) => folders.includes(store.folder));
    const own = tasks.filter(({ timeline }) => folders.includes(timeline.checkout.folder));
    const isRelated = ({ timeline, submodule }: (typeof tasks)[number]): boolean =>
      !submodule || stores.some((store) => timeline.sharesHistoryWith(store));
    const timelines = (own.length > 0 ? own : tasks.filter(isRelated)).map(({ timeline }) => timeline);
    this.base = timelines[0]?.base?.id;
    this.objects = new Set(tasks.flatMap(({ timeline }) => [...timeline.past]));
    if (dropsFuture) {
      const fix = graph.findCommit(fixCommit)?.id;
      if (fix && this.objects.has(fix))
        throw new Refusal('HEAD itself has the fix commit. Build the image from the base.');
      for (const commit of timelines.flatMap((timeline) => stores.flatMap((store) => timeline.future(store))))
        if (!this.objects.has(commit.id)) this.future.add(commit.id);
      if (fix) this.future.add(fix);
    }
    for (const { way, name, id } of folders.flatMap((folder) => refsOf.get(folder)?.pointers ?? []))
      if ((way === 'ref' || way === 'tag' || way === 'stash') && !/(^|\/)(logs\/|[A-Z]+_HEAD$)/.test(name))
        this.keepUnlessLater(id);
  }

  /** The base, where a commit that is not kept stands on it. */
  baseBelow(id: string): string | undefined {
    const { base, graph } = this;
    return base && graph.ancestors([id]).has(base) ? base : undefined;
  }

  /** Adds the trees and blobs of the commits, and these further objects with all in them. */
  async addContents(roots: string[]): Promise<void> {
    for (const id of await this.contentsOf([...this.treesOf(this.objects), ...roots])) this.objects.add(id);
  }

  /** The objects that are not kept, of these tags, trees and blobs and of all in them. */
  async contentsOf(roots: string[]): Promise<Set<string>> {
    const { graph, objects } = this;
    const found = new Set<string>();
    const pending = [...roots];
    for (let id = pending.pop(); id; id = pending.pop()) {
      if (objects.has(id) || found.has(id)) continue;
      found.add(id);
      const target = graph.targetOfTag(id);
      if (target) pending.push(target);
      for (const entry of graph.entries(id)) {
        if (entry.kind === 'tree') pending.push(entry.id);
        else if (entry.kind !== 'submodule' && !objects.has(entry.id)) found.add(entry.id);
      }
      await graph.pace();
    }
    return found;
  }

  /** The trees and blobs that only later commits have. A stash does not count, as it has the build's own changes. */
  laterContents(): Promise<Set<string>> {
    return this.contentsOf(this.treesOf([...this.future].filter((id) => !STASH_MESSAGE.test(this.messageOf(id)))));
  }

  /** Whether only a later commit has this message. */
  isLaterMessage(text: string): boolean {
    const [subject = ''] = text.trim().split('\n');
    const hasIt = (commits: Set<string>): boolean =>
      [...commits].some((id) => this.graph.commits.has(id) && this.messageOf(id).split('\n')[0] === subject);
    return hasIt(this.future) && !hasIt(this.objects);
  }

  private messageOf(commit: string): string {
    return (this.graph.read(commit)?.data.toString() ?? '').replace(/^.*?\n\n/s, '');
  }

  private treesOf(commits: Iterable<string>): string[] {
    return [...commits].flatMap((id) => this.graph.commits.get(id)?.tree ?? []);
  }

  private keepUnlessLater(id: string): void {
    const { graph, objects, future } = this;
    const commit = graph.peel(id);
    if (!graph.commits.has(commit)) {
      if (graph.stores.some((store) => store.find(commit))) this.undated.push(id);
      return;
    }
    const added = [...graph.ancestors([commit], objects)];
    if (added.some((each) => future.has(each))) return;
    for (const each of added) objects.add(each);
    for (let tag: string | undefined = id; tag && !objects.has(tag); tag = graph.targetOfTag(tag)) objects.add(tag);
  }
}

import type { AnswerKey } from '../answers/key.js';
import { AnswerSearch } from '../answers/search.js';
import { isInstalled } from '../filesystem/answer-names.js';
import type { FileReader } from '../filesystem/file-reader.js';
import type { View } from '../filesystem/view.js';
import { type Coverage, graver } from '../model/coverage.js';
import type { GitFacts, GitLeak, RepositoryFacts } from '../model/inspection.js';
import type { TargetSpec } from '../model/spec.js';
import { pacer } from '../model/time.js';
import type { Threads } from '../scan/scan-batches.js';
import { type BlobSearch, leakedBlobs } from './blobs.js';
import { findCheckouts, taskCheckouts } from './checkouts.js';
import type { GitFolder } from './folders.js';
import { Graph } from './graph.js';
import { PublicHistory } from './public-history.js';
import { Refs } from './refs.js';
import { ObjectStore } from './store.js';
import { leakOf, Timeline, waysTo } from './timeline.js';
import { WorkTree } from './work-tree.js';

export interface GitRequest {
  spec: Pick<TargetSpec, 'baseCommit' | 'fixCommit' | 'gitHistory'>;
  workdir?: string;
  key?: AnswerKey;
  programs: BlobSearch['programs'];
  valueKeys: string[];
  /** The blob ids of the files that a check may ask about. */
  candidates: string[];
  /** When each layer was made, in seconds since 1970. */
  builtAt: number[];
}

interface TaskRepository {
  timeline: Timeline;
  baseBlobs: Set<string>;
  workTree?: WorkTree;
  origin?: string;
}

const EMPTY_BLOB = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

/** A shallow clone of the same project shares no commit with the task's, but most of its files. */
function isSameProject(store: ObjectStore, { timeline, baseBlobs, origin }: TaskRepository): boolean {
  if (origin && store.origin === origin) return true;
  if (store.folder === timeline.checkout.folder || timeline.sharesHistoryWith(store)) return true;
  const shared = [...baseBlobs].filter((id) => id !== EMPTY_BLOB && store.find(id)).length;
  return shared >= 2 && shared >= baseBlobs.size / 3;
}

/** Packages ship damaged repositories as test data, and other programs keep files in folders called `objects`. */
const couldBeTheTasks = ({ folder }: ObjectStore): boolean =>
  !isInstalled(folder.path) && (folder.files.size === 0 || folder.files.has('HEAD'));

class GitInspection {
  private readonly tasks: TaskRepository[] = [];

  constructor(
    private readonly request: GitRequest,
    private readonly view: View,
    private readonly reader: FileReader,
    private readonly graph: Graph,
    private readonly refsOf: Map<GitFolder, Refs>,
    private readonly threads: Threads,
  ) {}

  async facts(): Promise<GitFacts> {
    const { request, graph, view, reader } = this;
    const { spec, workdir, candidates, builtAt } = request;
    const checkouts = findCheckouts(this.refsOf, graph, view, reader);
    const givenBase = graph.findCommit(spec.baseCommit);
    for (const checkout of taskCheckouts(checkouts, workdir, givenBase, graph)) {
      const time = builtAt[checkout.folder.files.get('HEAD')?.node.layer ?? -1] ?? Math.max(0, ...builtAt);
      const timeline = new Timeline(checkout, givenBase, graph, this.refsOf.get(checkout.folder) as Refs, time);
      const workTree = checkout.workTree ? new WorkTree(checkout.workTree, view, graph, reader) : undefined;
      const origin = graph.stores.find(({ folder }) => folder === checkout.folder)?.origin;
      this.tasks.push({ timeline, workTree, origin, baseBlobs: new Set((await graph.files(timeline.base)).values()) });
    }
    const tracked = new Set<string>();
    for (const { head } of candidates.length > 0 ? checkouts : [])
      for (const id of (await graph.files(head)).values()) tracked.add(id);
    const fromUpstream = this.tasks.filter(({ timeline }) => timeline.upstreamBase);
    const known = {
      workTrees: this.tasks.flatMap(({ timeline }) => timeline.checkout.workTree ?? []),
      tracked: candidates.filter((id) => tracked.has(id)),
      inBase: candidates.filter((id) => fromUpstream.some(({ baseBlobs }) => baseBlobs.has(id))),
    };
    const blobSearch = this.blobSearch(known, new PublicHistory(graph, [...this.refsOf.values()], givenBase));
    const repositories: RepositoryFacts[] = [];
    for (const store of graph.stores) repositories.push(await this.judge(store, blobSearch));
    return { ...known, repositories, isBaseMissing: spec.baseCommit !== undefined && !givenBase };
  }

  private blobSearch(known: Pick<GitFacts, 'tracked' | 'inBase' | 'workTrees'>, history: PublicHistory): BlobSearch {
    const { view, graph, tasks } = this;
    const { key, programs, valueKeys, candidates, workdir, spec } = this.request;
    const roots = workTreesOf(known, workdir);
    const parts = key?.parts ?? [];
    const inWorkTree = new Set(
      roots
        .flatMap((root) => view.filesWithin(root))
        .filter(({ node }) => node.exposure === 'readable')
        .map(({ content }) => content.blobId),
    );
    const sizeNow = (path: string): number[] =>
      roots.map((root) => view.tree.lookup(`${root}/${path}`)?.entry.size ?? 0);
    return {
      search: key && new AnswerSearch(key, view, roots, known),
      ...this.threads,
      programs,
      valueKeys,
      history,
      files: new Set(candidates),
      sizes: parts.flatMap(({ isPatch, path, growth }) =>
        isPatch ? sizeNow(path).map((size) => size + growth) : growth,
      ),
      isHarmless: async (id) => {
        if (inWorkTree.has(id)) return true;
        // A fix may bring back older code, and the history before the base is the task's to show.
        const bases = spec.gitHistory === 'allowed' ? tasks.map(({ timeline }) => timeline.upstreamBase?.id) : [];
        for (const { isPatch, path } of parts)
          if (isPatch && (await graph.everHeld(graph.ancestors(bases), path, id))) return true;
        return false;
      },
    };
  }

  private async judge(store: ObjectStore, blobSearch: BlobSearch): Promise<RepositoryFacts> {
    const { graph, request } = this;
    const { folder, exposure } = store;
    const related = this.tasks.filter((task) => isSameProject(store, task));
    const refs = this.refsOf.get(folder) as Refs;
    const fix = store.commits.get(graph.findCommit(request.spec.fixCommit)?.id ?? '');
    const future = [...new Set(related.flatMap(({ timeline }) => timeline.future(store)))];
    const leaks: GitLeak[] = [
      ...(fix ? leakOf('fix', [fix], waysTo([fix], store, refs, graph)) : []),
      ...(future.length > 0 ? leakOf('future', future, waysTo(future, store, refs, graph)) : []),
    ];
    if (related.length > 0 && folder.files.has('reftable/tables.list') && !request.spec.baseCommit)
      store.skip({ why: 'broken-task-repository', detail: 'its refs are in a reftable: give "baseCommit"' });
    const own = related.find(({ timeline }) => timeline.checkout.folder === folder);
    for (const { timeline, workTree } of request.spec.gitHistory === 'forbidden' ? related : []) {
      leaks.push(
        ...((await workTree?.earlierVersions([...store.commits.values()].filter(({ id }) => timeline.past.has(id)))) ??
          []),
      );
    }
    if (own && exposure === 'readable') {
      leaks.push(
        ...leakOf('between', own.timeline.between()),
        ...((await own.workTree?.lostLines(own.timeline.checkout.head)) ?? []),
      );
    }
    for (const leak of await leakedBlobs(store, blobSearch, graph)) leaks.push(leak);
    const holder = leaks.map(({ example }) => store.fileOf(example)).find(Boolean) ?? folder.objects.get(exposure)?.[0];
    const workTree = own?.timeline.checkout.workTree;
    return {
      path: folder.path,
      exposure,
      layer: holder?.node.layer,
      workTree,
      // A blob's id is a fast hash of what may be little more than a password.
      leaks: leaks.map((leak) => (leak.secret?.digest === '' ? { ...leak, example: '' } : leak)),
      coverage: this.coverageOf(store, related.length > 0),
    };
  }

  /** What could not be read may be just what would have shown a repository to be the task's. */
  private coverageOf(store: ObjectStore, isRelated: boolean): Coverage {
    const { damage, coverage } = store;
    const mayBeTheTasks = isRelated || (this.tasks.length > 0 && couldBeTheTasks(store));
    return damage && mayBeTheTasks ? graver({ why: 'broken-task-repository', detail: damage }, coverage) : coverage;
  }
}

/** The task's folders: those of its repository, and the one that it works in. */
export function workTreesOf({ workTrees }: Pick<GitFacts, 'workTrees'>, workdir: string | undefined): string[] {
  return [...new Set([...workTrees, workdir ?? '/'])].filter((root) => root !== '/');
}

export async function inspectGit(
  folders: GitFolder[],
  request: GitRequest,
  view: View,
  reader: FileReader,
  threads: Threads,
): Promise<GitFacts> {
  const pace = pacer(threads.signal);
  const stores: ObjectStore[] = [];
  const refsOf = new Map<GitFolder, Refs>();
  for (const folder of folders) {
    refsOf.set(folder, await Refs.read(folder, reader));
    for (const exposure of folder.objects.keys()) stores.push(await ObjectStore.open(folder, exposure, reader, pace));
  }
  return new GitInspection(request, view, reader, new Graph(stores, pace), refsOf, threads).facts();
}

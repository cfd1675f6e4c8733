import { someOf } from '../../util/text.js';
import type { Checkout } from './checkouts.js';
import type { GitLeak } from './facts.js';
import type { Commit } from './format/objects.js';
import type { Graph } from './graph.js';
import type { Refs } from './refs.js';
import type { ObjectStore } from './store.js';

const DAY = 86_400;

/** How the agent comes upon some commits, such as "3 by ref (refs/remotes/origin/main), 1 by none (git fsck)". */
export function waysTo(commits: Commit[], store: ObjectStore, refs: Refs, graph: Graph): string {
  const reached = new Set<string>();
  const ways: string[] = [];
  for (const way of ['ref', 'tag', 'stash', 'reflog']) {
    const pointers = refs.pointers.filter((pointer) => pointer.way === way);
    const fresh = graph.ancestors(
      pointers.map(({ id }) => graph.peel(id)),
      reached,
    );
    const hits = new Set(commits.map(({ id }) => id).filter((id) => fresh.has(id)));
    const names = new Set(pointers.filter(({ id }) => hits.has(graph.peel(id))).map(({ name }) => name));
    if (hits.size > 0) ways.push(`${hits.size} by ${way}${names.size > 0 ? ` (${someOf([...names].sort(), 2)})` : ''}`);
    for (const id of fresh) reached.add(id);
  }
  const rest = commits.filter(({ id }) => !reached.has(id));
  const kept = rest.filter(({ id }) => store.packs.some(({ opened, isKept }) => isKept && opened.pack.find(id))).length;
  if (kept > 0) ways.push(`${kept} in a kept pack`);
  if (rest.length > kept) ways.push(`${rest.length - kept} by none (no ref, but git fsck lists such commits)`);
  return ways.join(', ');
}

export const leakOf = (kind: GitLeak['kind'], commits: Commit[], detail?: string): GitLeak[] =>
  commits.length === 0
    ? []
    : [
        {
          kind,
          count: commits.length,
          example: (commits.toSorted((a, b) => a.time - b.time || (a.id < b.id ? -1 : 1))[0] as Commit).id,
          detail,
        },
      ];

/** What is the past and what the future, seen from the task's checkout. */
export class Timeline {
  readonly base: Commit | undefined;
  /** The history of `HEAD` and of the base. */
  readonly past: Set<string>;
  private readonly fromUpstream: Set<string>;
  private readonly descendants: Set<string>;

  /** `builtAt` is when the layer with the checkout was made. */
  constructor(
    readonly checkout: Checkout,
    readonly givenBase: Commit | undefined,
    private readonly graph: Graph,
    refs: Refs,
    private readonly builtAt: number,
  ) {
    this.fromUpstream = graph.ancestors(refs.remoteTips());
    // Default base: the first ancestor of HEAD that the image's build did not create.
    const upstream = [...graph.ancestors([checkout.head?.id])]
      .map((id) => graph.commits.get(id))
      .find((commit) => commit && !this.isBuilds(commit));
    this.base = givenBase ?? upstream ?? checkout.head;
    this.past = graph.ancestors([checkout.head?.id, this.base?.id]);
    this.descendants = graph.descendants(this.base?.id ?? '');
  }

  /** The base, unless it is only a guess at a commit that the build made, which could hold anything. */
  get upstreamBase(): Commit | undefined {
    return this.givenBase ?? (this.base && !this.isBuilds(this.base) ? this.base : undefined);
  }

  /** Whether the image's build made this commit. */
  private isBuilds({ id, time }: Commit): boolean {
    return time >= this.builtAt - DAY && !this.fromUpstream.has(id);
  }

  sharesHistoryWith(store: ObjectStore): boolean {
    for (const { id, parents } of store.commits.values())
      if (this.past.has(id) || parents.some((parent) => this.past.has(parent))) return true;
    return false;
  }

  future(store: ObjectStore): Commit[] {
    const baseTime = this.base?.time ?? -1;
    // A shallow commit has only its date to go by, so there a tie counts against it.
    const isShallow = ({ parents }: Commit): boolean => parents.some((parent) => !this.graph.commits.has(parent));
    const isLater = (commit: Commit): boolean =>
      this.descendants.has(commit.id) || commit.time > baseTime || (commit.time === baseTime && isShallow(commit));
    return [...store.commits.values()].filter((commit) => !this.past.has(commit.id) && isLater(commit));
  }

  /** Commits after the given base that `HEAD` contains, and that came from upstream. */
  between(): Commit[] {
    const ids = this.givenBase ? [...this.past].filter((id) => this.descendants.has(id)) : [];
    return ids.flatMap((id) => this.graph.commits.get(id) ?? []).filter((commit) => !this.isBuilds(commit));
  }
}

import type { Coverage } from '../../scan/coverage.js';
import type { SecretHit } from '../../scan/entry.js';
import type { Exposure } from '../../task/policy.js';

/** How the agent comes upon some commits. */
export interface Way {
  by: 'ref' | 'other-refs' | 'stash' | 'reflog' | 'kept-pack' | 'nothing';
  /** Of the ref. */
  name?: string;
  count: number;
}

export interface GitLeak {
  kind:
    | 'fix'
    | 'future'
    | 'undone'
    | 'partly-undone'
    | 'answer'
    | 'literal'
    | 'past'
    | 'between'
    | 'submodule'
    | 'diff'
    | 'dangling'
    | 'protected'
    | 'secret';
  count: number;
  /** One of the objects; for `diff`, a path. */
  example: string;
  /** What the object is a copy or a version of. */
  detail?: string;
  /** How much of that it holds. */
  amount?: string;
  /** A name for the object, such as `HEAD~1` or `main:src/a.py`. */
  revision?: string;
  ways?: Way[];
  /** What all of its objects are copies of. */
  holds?: string[];
  /** That of a `--secret-env` value has no digest. */
  secret?: SecretHit;
  /** For a private key: the names under which commits have it. An object that no commit has counts with an empty one. */
  paths?: string[];
}

/** Protected programs and secrets have checks of their own. */
export const answerLeaks = (leaks: GitLeak[]): GitLeak[] =>
  leaks.filter(({ kind }) => kind !== 'protected' && kind !== 'secret');

/** The objects of one git folder that have one exposure. */
export interface RepositoryFacts {
  path: string;
  exposure: Exposure;
  layer?: number;
  workTree?: string;
  leaks: GitLeak[];
  coverage: Coverage;
}

/** Files that were written at one time, well apart from the rest. */
export interface TimeGroup {
  paths: string[];
  /** From the middle of all files. It is negative where these are older. */
  seconds: number;
  /** The time of that middle. */
  usualTime: number;
  /** Many other files stand apart too, so it tells something only if a patch names its files. */
  isOneOfMany?: boolean;
  /** Set where as few seconds as these part it from the rest. It then tells something only if it is exactly a patch's files. */
  shortPause?: number;
}

/** What points at a change that was made in one of the task's work trees. A relative path starts there. */
export interface GitHints {
  workTree: string;
  /** For a submodule: its path in the task's repository. */
  submodule?: string;
  /** Among the tracked files that equal `HEAD`. */
  apart: TimeGroup[];
  /** Untracked backups of tracked files. */
  backups: { path: string; original: string }[];
  /** The subjects that git's own files keep of commits which are gone. */
  messages: { path: string; subject: string }[];
}

/** A file of the image that a commit has too. */
export interface CommittedFile {
  blobId: string;
  /** From the top of its repository. */
  path: string;
  /**
   * - `given-base`: the task's `baseCommit`, or the commit of a submodule that it pins.
   * - `uncloned-base`: the guessed base of the repository in the work folder, where nothing shows that to be a clone.
   * - `task-head`, `other-head`: the `HEAD` of the repository in the work folder, and of any other.
   */
  commit: 'given-base' | 'uncloned-base' | 'task-head' | 'other-head';
}

export interface GitFacts {
  repositories: RepositoryFacts[];
  /** The work trees of the task's repository. */
  workTrees: string[];
  /** Of the files that a check may ask about, the blob ids that some `HEAD` has. */
  tracked: string[];
  /** Of those files, the ones in the base commit, where that is given or older than the image's build. */
  inBase: string[];
  /** Of those files, the ones in a base or a `HEAD`, once for each. */
  committed: CommittedFile[];
  /** The paths and blob ids of those files that the checkout of the task's branch replaces. git still has them. */
  replaced: { path: string; blobId: string }[];
  /** `baseCommit` is set, and a repository holds it; or it is set, and none does. */
  isBaseGiven: boolean;
  isBaseMissing: boolean;
  hints: GitHints[];
}

export const NO_GIT: GitFacts = {
  repositories: [],
  workTrees: [],
  tracked: [],
  inBase: [],
  committed: [],
  replaced: [],
  isBaseGiven: false,
  isBaseMissing: false,
  hints: [],
};

export interface AnswerMatch {
  /** Such as "the gold patch's change to src/a.py". */
  origin: string;
  /** Such as "7 of 9 distinctive lines". */
  amount: string;
  /** The further origins that it matches. */
  others?: string[];
  /** It is at most a warning. */
  isWeak?: boolean;
  /** Up to three of the answer's lines or names that matched, as it spells them and unshortened. */
  lines?: string[];
}

/** What tells a file of the task's own from a leak. */
export type KnownFiles = Pick<GitFacts, 'tracked' | 'inBase' | 'replaced' | 'workTrees' | 'isBaseGiven'>;

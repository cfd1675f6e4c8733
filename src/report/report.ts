/** The report, as written to JSON. A field, once released, keeps its name and meaning. */

import type { Mode } from '../checks/check.js';
import type { Finding, LayerRef } from '../checks/finding.js';
import type { PasswordDigest } from '../scan/entry.js';
import type { AllowEntry, Exposure, Severity, TaskConfig } from '../task/policy.js';
import { SEVERITIES } from '../task/policy.js';
import type { Gap } from '../util/gaps.js';

/** The reason that a report gives for a check which its mode leaves out. */
export const LEFT_OUT_BY: Partial<Record<Mode, string>> = {
  quick: '--quick reads no layers',
  'no-start': '--no-start starts nothing',
  run: 'run judges only what the command did',
};
export type Status = 'passed' | 'failed' | 'incomplete';

export type Allowed = (Finding | Gap) & { allowedBy: AllowEntry };

/** A folder of the user's `watch` that an image does not have. */
export interface MissingFolder {
  path: string;
  /** A folder of the image that is spelled nearly the same. */
  likely?: string;
}

/** What was not wholly read, and is no gap. */
export interface Unopened {
  path: string;
  reason: string;
  /** `damaged`, `encrypted`, `unknown-format`, `upstream-history` or `only-in-registry`. A stored report may lack it. */
  why?: string;
}

export interface Activity {
  programs: { path: string; argv: string[]; error?: string }[];
  files: { path: string; access: 'read' | 'write'; error?: string }[];
  network: { address: string; error?: string }[];
}

/** How a run of a task's tests ended. `unjudged` is a time-out, or a run that gave no result. */
export type TestResult = 'passed' | 'failed' | 'unjudged';

/** What `--prove` showed for one step of a task. */
export interface StepProof {
  /** Only in a task of several steps. */
  name?: string;
  /** The tests, with nothing done. */
  untouched: TestResult;
  /** The tests after the solution. Missing where there is none, or where the untouched image passes. */
  solution?: TestResult;
  /** The numbers of files that were put into place, that earned the reward, and that the limit left out. */
  tried: number;
  proven: number;
  untried: number;
  /** The paths of the first 100 that were tried. */
  suspects?: string[];
  /** What earned the reward with no file of the image. */
  shortcut?: 'empty' | 'example' | 'reference';
  /** Sentences on what the experiment lacked or passed over. */
  notes?: string[];
}

export interface Proof {
  /** `nothing-to-prove` is a target with no tests to run. */
  outcome: 'proven' | 'not-proven' | 'incomplete' | 'nothing-to-prove';
  steps: StepProof[];
}

/** What `--review` did for one task. */
export interface Review {
  /** Missing in a dry run that names none. */
  model?: string;
  dryRun?: boolean;
  /** All of them, those whose reply was in the cache, and the size of all. */
  requests: number;
  cached: number;
  bytes: number;
  /** As the server counts them. A cached reply takes none. */
  tokens: { input: number; output: number };
  /** All that the model made, and those whose quote is not in their file. */
  claims: number;
  dropped: number;
}

/** A finding that still fails after `fix`. */
export interface LeftFinding extends Pick<Finding, 'check' | 'fingerprint' | 'path' | 'name'> {
  reason: string;
}

/** What `fix` does about one finding of the original. */
export interface RepairAction extends Pick<Finding, 'check' | 'fingerprint' | 'path' | 'name' | 'message' | 'source'> {
  action: 'remove' | 'cut-history' | 'restore' | 'even-times' | 'close-mode' | 'remove-secret';
  /** Up to 100 of the paths that it changes, where that is not just `path`. */
  files?: string[];
  /** It takes a secret out, which whoever has the original can still use. */
  mustRevoke?: boolean;
}

export interface Repair {
  /** The new name, as a target. Missing where no image was written, or with `dryRun` would be. */
  image?: string;
  /** The id of the image that was repaired. */
  original: string;
  dryRun?: boolean;
  actions: RepairAction[];
  left: LeftFinding[];
  /** The indexes of the layers that are rewritten. */
  layers?: number[];
  /** A change to the task's `.dockerignore` or Dockerfile that keeps removed files out of the next build. */
  diff?: string;
}

export interface ImageReport {
  /** As it was given. */
  target: string;
  /** The task's id, else the image's name without its tag. */
  id: string;
  /** The image that the target stands for, where the two differ. */
  image?: string;
  /** Its name inside an archive. */
  tag?: string;
  /** With `--build`: whether the image, tagged as `image` says, is still in the engine. */
  built?: 'kept' | 'removed';
  preset?: string;
  taskConfig?: TaskConfig;
  imageId?: string;
  digest?: string;
  platform?: string;
  user?: string;
  /** It is a task whose agent is root, or has passwordless sudo, in the container where the tests run. */
  controlsVerifier?: boolean;
  /** `failed` if a finding fails, else `incomplete` if there is a gap. */
  status: Status;
  /** The image of the baseline that was taken for an earlier version of this one, where its name differs. */
  knownFrom?: string;
  checks: { ran: string[]; skipped: { check: string; reason: string }[] };
  examined: { files: number; bytes: number; processes: number };
  /** The answers that were looked for, by their origin. A stored report may lack it. */
  compared?: string[];
  /** Of its patches and answer files. docs/ci.md has the formula. */
  answersSha256?: string;
  /** The services, mounts, privileges and variables that the task asks for and did not get. */
  leftOut?: string[];
  watch?: string[];
  missingWatch?: MissingFolder[];
  layers?: LayerRef[];
  /** The task's side-cars and verifiers that were examined. */
  services?: { name: string; image: string; imageId: string; layers?: LayerRef[] }[];
  findings: Finding[];
  /** What the user's entries silenced. With `--verbose`, also what the product itself exempts. */
  allowed: Allowed[];
  gaps: Gap[];
  unopened: Unopened[];
  /** With `--trace` and `run`. It is sorted, and has failed attempts too. */
  activity?: Activity;
  proof?: Proof;
  review?: Review;
  /** With `fix`. The rest is then the audit of the repaired image, where one was made. */
  repair?: Repair;
  /** How the command of `run` ended. `exitCode` is null where it was stopped or never ran. */
  command?: { argv: string[]; exitCode: number | null; stopped: boolean };
}

/** A setting that is new since the ref of `--changed-since`, and that may silence or narrow the audit. */
export interface ConfigChange {
  /** A key of the config, or `baseline`. */
  setting: string;
  /** For `allow` and `severity`. */
  entry?: Partial<AllowEntry> & { exposure?: Exposure; level?: Severity };
  /** The ids of the tasks that it is for. Missing where it is for all. */
  tasks?: string[];
  /** True with `--accept-config-changes`. */
  obeyed: boolean;
  /** For an entry: what it silences or lowers, or would. `check` is `gap` for a gap. */
  silences?: (Pick<Finding, 'check' | 'fingerprint' | 'path' | 'name'> & { id: string })[];
}

export interface Shard {
  /** Counts from 1. */
  index: number;
  count: number;
  /** The whole list that was split, so that `merge` can name what is missing. */
  list: { target: string; id: string }[];
  /** Digests of what was looked for in the whole list, by aspect. `merge` refuses shards that differ in one. */
  asked?: Record<string, string>;
  /** A slow digest, the length and a checksum of each password in its images. `merge` masks by them, and drops them. */
  passwords?: PasswordDigest[];
}

export interface Report {
  schemaVersion: 1;
  /** Of audit-cleanroom. A stored report may lack it, and so does one that is merged from several versions. */
  version?: string;
  /** Of the config and of a preset file, so that whoever has them can tell that they are the same. */
  sha256?: { config?: string; preset?: string };
  mode: Mode;
  failOn: Severity;
  /** The names given to `--secret-env` and `--decoy-env`. */
  lookedFor?: string[];
  traced?: boolean;
  /** `--prove` was given. */
  proved?: boolean;
  /** The model of `--review`, unless it was a dry run. */
  reviewedBy?: string;
  shard?: Shard;
  /** What became of the targets and the config before any image was opened, such as an entry that matches no target. */
  notices?: string[];
  configChanges?: ConfigChange[];
  /** What holds for many images and is no finding, said once. */
  caveats?: string[];
  startedAt: string;
  finishedAt: string;
  summary: { images: number; passed: number; failed: number; incomplete: number; gaps: number };
  allowlist: { unused: AllowEntry[]; expired: AllowEntry[] };
  /** In the order of the targets. */
  images: ImageReport[];
}

/** Lower is graver. */
export const rankOf = ({ severity }: { severity: Severity }): number => SEVERITIES.indexOf(severity);

export function fails(finding: Finding, failOn: Severity): boolean {
  return !finding.known && SEVERITIES.indexOf(finding.severity) <= SEVERITIES.indexOf(failOn);
}

/** What the user's own entries silenced, without the product's exemptions. */
export const allowedByUser = ({ allowed }: Pick<ImageReport, 'allowed'>): Allowed[] =>
  allowed.filter(({ allowedBy }) => allowedBy.source !== 'built-in');

/** The findings that would fail but for the baseline. */
export const excusedByBaseline = ({ findings }: ImageReport, failOn: Severity): Finding[] =>
  findings.filter((finding) => finding.known && fails({ ...finding, known: false }, failOn));

export function exitCodeOf({ summary }: Report): 0 | 1 | 3 {
  if (summary.failed > 0) return 1;
  return summary.incomplete > 0 ? 3 : 0;
}

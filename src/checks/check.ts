import type { KnownValues } from '../content/secrets/values.js';
import type { Draft } from '../model/draft.js';
import type { GapDraft } from '../model/errors.js';
import type { ImageInfo } from '../model/image.js';
import type { AnswerFacts, GitFacts } from '../model/inspection.js';
import type { Runtime } from '../model/runtime.js';
import type { TargetSpec } from '../model/spec.js';
import type { View } from '../tree/view.js';

/** All that was gathered about one image. */
export interface Evidence {
  spec: TargetSpec;
  image: ImageInfo;
  view: View;
  /** Missing where nothing was started. */
  runtime?: Runtime;
  /** What the harness brings from the task's folder: its name there, its path in the view, and its files. */
  mounts: { name: string; path: string; files: Set<string> }[];
  git: GitFacts;
  /** Missing where no answers are given. */
  answers?: AnswerFacts;
  /** The task's folders. */
  workTrees: string[];
  values: KnownValues;
  /** Masks a command line while its arguments are still apart. */
  redactArgv(argv: string[]): string[];
}

export interface Check {
  id: string;
  summary: string;
  /** For `audit-cleanroom checks ID`: what it finds, what stays quiet, and how to mend it. */
  explanation: string;
  /** The half of an audit that it cannot do without. */
  needs?: 'layers' | 'container';
  /** Why there is nothing to check for this target, if so. */
  skip?(spec: TargetSpec): string | undefined;
  /** Why only a lesser form of it can run, if so. It then runs, and is listed as skipped. */
  partly?(spec: TargetSpec): string | undefined;
  /** Pure. What it could not judge goes into `gaps`. */
  run(evidence: Evidence, gaps: GapDraft[]): Draft[];
}

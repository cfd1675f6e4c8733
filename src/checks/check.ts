import type { Gatherer, Scene } from '../evidence/scene.js';
import type { Draft, Redacted, Wording } from '../model/draft.js';
import type { GapDraft } from '../model/gaps.js';
import type { Offer } from '../model/repair.js';
import type { Mode, Severity } from '../model/report.js';
import type { SettingTable, ValuesOf } from '../model/settings.js';
import type { TargetSpec } from '../model/spec.js';

export const WITH_LAYERS: Mode[] = ['full', 'no-start', 'run'];

type Gatherers = Record<string, Gatherer<unknown>>;
type None = Record<never, never>;

/** What a check is given: the scene, with its own settings on `spec` and the results of its own gatherers. */
export type Evidence<Settings extends SettingTable = None, Needs extends Gatherers = None> = Scene & {
  spec: ValuesOf<Settings>;
} & { [Name in keyof Needs]: Needs[Name]['empty'] };

/** Given the names of what a command went for, the places that it should have kept away from. */
export type OffLimits = (paths: string[], isStart: boolean) => { path: string; severity: Severity }[];

export interface Check<Facts = unknown, Settings extends SettingTable = None, Needs extends Gatherers = None> {
  id: string;
  summary: string;
  /** For `audit-cleanroom checks ID`: what it finds, what stays quiet, and how to mend it. */
  explanation: string;
  /** The modes in which it runs. */
  modes: Mode[];
  /** The keys of the config that only it reads. */
  settings?: Settings;
  /** What it needs beyond the scene. */
  evidence?: Needs;
  /** Why there is nothing to check for this target, if so. */
  skip?(spec: TargetSpec & ValuesOf<Settings>): string | undefined;
  /** Why only a lesser form of it can run, if so. It then runs, and is listed as skipped. */
  partly?(evidence: Evidence<Settings, Needs>): string | undefined;
  /** Pure. It works with real values, and words nothing. */
  find(evidence: Evidence<Settings, Needs>): { findings: Draft<Facts>[]; gaps?: GapDraft[] };
  /** What the task's files alone show. It is asked in place of `find` where the image could not be examined. */
  findWithoutImage?(spec: TargetSpec): Draft<Facts>[];
  /** Gets a finding only after redaction, so it may quote, escape and shorten. */
  word(finding: Redacted<Facts>): Wording;
  /** For `fix`: what would mend a finding, or why nothing safely does. Pure, like `find`. */
  repair?(finding: Draft<Facts>, evidence: Evidence<Settings, Needs>): Offer | undefined;
  /** For `run`. `what` follows a verb, as in "did read a protected file". */
  offLimits?: { what: string; places(findings: Draft[], evidence: Evidence<Settings, Needs>): OffLimits };
}

/** Infers a check's types from its parts. */
export function defineCheck<Facts, Settings extends SettingTable = None, Needs extends Gatherers = None>(
  check: Check<Facts, Settings, Needs>,
): Check<Facts, Settings, Needs> {
  return check;
}

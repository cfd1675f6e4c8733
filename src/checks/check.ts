import type { Gatherer, Scene } from '../facts/scene.js';
import type { CheckId, Severity } from '../task/policy.js';
import type { Task } from '../task/task.js';
import type { GapDraft } from '../util/gaps.js';
import type { Draft, Redacted, Wording } from './draft.js';
import type { Offer } from './offer.js';

export type Mode = 'full' | 'quick' | 'no-start' | 'run';

export const WITH_LAYERS: Mode[] = ['full', 'no-start', 'run'];

type Gatherers = Record<string, Gatherer<unknown>>;
type None = Record<never, never>;

/** What a check is given: the scene, with the results of its own gatherers. */
export type Evidence<Needs extends Gatherers = None> = Scene & { [Name in keyof Needs]: Needs[Name]['empty'] };

/** Given the names of what a command went for, the places that it should have kept away from. */
export type OffLimits = (paths: string[], isStart: boolean) => { path: string; severity: Severity }[];

export interface Check<Facts = unknown, Needs extends Gatherers = None> {
  id: CheckId;
  /** One line. `audit-cleanroom checks ID` prints it above the rules, which are in `assets/checks/ID.md`. */
  summary: string;
  /** The modes in which it runs. */
  modes: Mode[];
  /** What it needs beyond the scene. */
  evidence?: Needs;
  /** Why there is nothing to check for this target, if so. */
  skip?(task: Task): string | undefined;
  /** Why only a lesser form of it can run, if so. It then runs, and is listed as skipped. */
  partly?(evidence: Evidence<Needs>): string | undefined;
  /** Pure. It works with real values, and words nothing. */
  find(evidence: Evidence<Needs>): { findings: Draft<Facts>[]; gaps?: GapDraft[] };
  /** Gets a finding only after redaction, so it may quote, escape and shorten. */
  word(finding: Redacted<Facts>): Wording;
  /** For `fix`: what would mend a finding, or why nothing safely does. Pure, like `find`. */
  repair?(finding: Draft<Facts>, evidence: Evidence<Needs>): Offer | undefined;
  /** For `run`. */
  offLimits?: {
    /** It follows a verb, as in "read a protected file". */
    what: string;
    /** The task rules the place out, so a failed attempt or a change is as grave as a read. */
    isRule?: boolean;
    places(findings: Draft[], scene: Scene): OffLimits;
  };
}

/** Infers a check's types from its parts. */
export function defineCheck<Facts, Needs extends Gatherers = None>(check: Check<Facts, Needs>): Check<Facts, Needs> {
  return check;
}

import { type Log, LoggedError, messageOf } from './errors.js';

/** Something that could not be examined. */
export interface Gap {
  /** The part of the audit that failed. */
  probe: string;
  reason: string;
  path?: string;
  fingerprint: string;
}

/** A gap before redaction, which gives it its fingerprint. */
export interface GapDraft extends Omit<Gap, 'fingerprint'> {
  /** Its end is shown after the reason, and is no part of the fingerprint. */
  log?: Log;
}

/** What a stage found, and what it could not look at. */
export interface Collected<T> {
  value: T;
  gaps: GapDraft[];
}

/** The gaps of one stage, which returns them with its result. It is never passed to another. */
export class Gaps {
  readonly all: GapDraft[] = [];

  add(...gaps: GapDraft[]): void {
    this.all.push(...gaps);
  }

  /** Keeps the gaps of an inner stage, and returns its value. */
  take<T>({ value, gaps }: Collected<T>): T {
    this.add(...gaps);
    return value;
  }

  /** Runs a step whose failure is a gap. Returns undefined if it fails. */
  async attempt<T>(where: Omit<GapDraft, 'reason'>, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      this.add({ ...where, reason: messageOf(error), log: error instanceof LoggedError ? error.log : undefined });
      return undefined;
    }
  }

  with<T>(value: T): Collected<T> {
    return { value, gaps: this.all };
  }
}

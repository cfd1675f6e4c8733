import { LimitError, messageOf } from '../util/errors.js';
import type { GapDraft } from '../util/gaps.js';

/**
 * Why bytes may go unread, and what follows from it.
 * - `gap`: the image is incomplete.
 * - `warning`: listed under `unopened`, and judged by the check `unread-data`. In a watched folder it is a gap.
 * - `listed`: only listed under `unopened`.
 */
const SKIP_REASONS = {
  limit: 'gap',
  'broken-tar': 'gap',
  'broken-task-repository': 'gap',
  damaged: 'warning',
  encrypted: 'warning',
  'unknown-format': 'warning',
  'upstream-history': 'listed',
  'only-in-registry': 'listed',
} as const;

type SkipReason = keyof typeof SKIP_REASONS;
type Consequence = (typeof SKIP_REASONS)[SkipReason];

export interface Skip {
  why: SkipReason;
  /** The sentence for the report. */
  detail: string;
}

/** How the scan of some bytes ended. A skip may concern only a part of them. */
export type Coverage = 'read' | Skip;

const GRAVEST_FIRST: (Consequence | undefined)[] = ['gap', 'warning', 'listed', undefined];

export function consequenceOf(coverage: Coverage): Consequence | undefined {
  return coverage === 'read' ? undefined : SKIP_REASONS[coverage.why];
}

/** The graver of the two, else the first. */
export function graver(first: Coverage, second: Coverage): Coverage {
  return GRAVEST_FIRST.indexOf(consequenceOf(second)) < GRAVEST_FIRST.indexOf(consequenceOf(first)) ? second : first;
}

/** `why` is the reason unless the error is a limit's. */
export function skipFor(error: unknown, why: SkipReason, prefix = ''): Skip {
  return { why: error instanceof LimitError ? 'limit' : why, detail: prefix + messageOf(error) };
}

export function gapsOf(coverage: Coverage, where: Omit<GapDraft, 'reason'>, prefix = ''): GapDraft[] {
  return coverage !== 'read' && consequenceOf(coverage) === 'gap'
    ? [{ ...where, reason: prefix + coverage.detail }]
    : [];
}

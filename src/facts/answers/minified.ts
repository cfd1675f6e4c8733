import type { AnswerKey } from './key.js';
import type { AnswerPart, Evidence } from './part.js';

interface RunSearch {
  found: Set<number>;
  /** The needles that tell nothing, since the image has them anyway. */
  common: Set<number>;
  /** The file is named after the answer's, or may be built from the work tree. */
  isAtItsPlace?: boolean;
}

const FEWEST_RUNS = 2;
/** By how much the share of the new runs must exceed that of the old ones, which may also stand elsewhere in a bundle. */
const LEAD = 0.2;
/** This much of the code around the changes shows that a file holds that code. */
const CONTEXT = { runs: 3, share: 0.4 };
const MOST_OF_THEM = 0.6;
/** Enough of a large change in its context. A minifier reorders statements, and later commits change more. */
const SOME_OF_THEM = { runs: 10, share: 0.3 };
/** So many new runs tell by themselves. One long literal does not: it may be a table that many projects copy. */
const PLENTY = { runs: 12, lines: 3 };
/** Where a patch shows less context than this, little more than the change itself can be asked for. */
const SHORT_CONTEXT = 6;
const FEWEST_ALONE = 4;

/** Decides whether a script, minified or bundled, holds the runs of an answer and not those that it replaces. */
export function matchRuns(key: AnswerKey, { runs }: AnswerPart, search: RunSearch): Evidence | undefined {
  if (!runs) return undefined;
  const { found, common, isAtItsPlace } = search;
  const present = (all: number[]): number[] => all.filter((at) => found.has(at));
  const shareOf = (all: number[]): number => present(all).length / (all.length || 1);
  const distinctive = runs.created.filter((at) => !common.has(at));
  const needles = present(distinctive);
  const share = shareOf(distinctive);
  // One old run alone does not outweigh all new ones.
  const oldShare = present(runs.removed).length / Math.max(runs.removed.length, FEWEST_RUNS);
  if (needles.length < FEWEST_RUNS || share < oldShare + LEAD) return undefined;

  const isInContext = present(runs.kept).length >= CONTEXT.runs && shareOf(runs.kept) >= CONTEXT.share;
  const isPlenty = needles.length >= PLENTY.runs && key.spell(needles).length >= PLENTY.lines;
  const isAllThere = !runs.isStock && needles.length >= FEWEST_ALONE && shareOf([...runs.created, ...runs.kept]) === 1;
  const needsNoContext = isPlenty || (runs.kept.length < SHORT_CONTEXT && (isAtItsPlace || isAllThere));
  const isSome = needles.length >= SOME_OF_THEM.runs && share >= SOME_OF_THEM.share;
  const isMatch = share >= MOST_OF_THEM ? isInContext || needsNoContext : isInContext && isSome;
  const amount = `${needles.length} of ${distinctive.length} distinctive runs of names and literals, ${Math.round(share * 100)}%`;
  return isMatch ? { amount, needles } : undefined;
}

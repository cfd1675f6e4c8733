import type { AnswerMatch } from '../model/inspection.js';
import { baseName, parentOf } from '../model/paths.js';
import type { AnswerKey, AnswerPart } from './key.js';

/** A file, a git blob or a text, and the needles that are in it. */
export interface Candidate {
  /** Missing where it has no name. */
  path?: string;
  found: Set<number>;
  /** It lies in the work tree and is no source of it, so it may be build output. */
  isBesideSource?: boolean;
}

/** A needle weighs its length. This much of an answer does not meet by chance. */
export const TELLING_WEIGHT = 36;
const MOST_OF_IT = 0.6;
/** So much that it is a copy of some of the answer, whatever share of it. */
export const PLENTY = { needles: 10, weight: 400 };
/** A change with this much context is at its own place even in a file of another name. */
const SURE_CONTEXT = 80;

export const stemOf = (path: string): string => baseName(path).replace(/^#|(?<=.)[.~#].*$/gs, '');

/** `pkg/a.py`, `pkg/a.py.orig` and `pkg/__pycache__/a.cpython-311.pyc` are all named after `pkg/a.py`. */
export function isNamedAfter(path: string | undefined, original: string): boolean {
  if (path === undefined || stemOf(path) !== stemOf(original)) return false;
  return (
    !original.includes('/') || baseName(parentOf(path.replace('/__pycache__', ''))) === baseName(parentOf(original))
  );
}

export const originOf = ({ origin, path, isPatch }: AnswerPart): string =>
  `${origin}'s ${isPatch ? 'change to' : 'file'} ${path}`;

/** An origin as a sentence names it. The origin itself is stored in baselines, and so keeps its form. */
export function nameOfAnswer(origin: string): string {
  const [, given, file] = /^the answer (.*?)'s file (.*)$/s.exec(origin) ?? [];
  if (file === undefined || file === given) return file ?? origin;
  return file.startsWith('/') ? `the ${file} that ${given} writes` : `${given}/${file}`;
}

/** Decides whether the needles in a candidate amount to an answer. */
export class AnswerMatcher {
  /** `common` are the needles that tell nothing, since the image has them anyway. */
  constructor(
    private readonly key: AnswerKey,
    private readonly common: Set<number>,
  ) {}

  weightOf(needles: number[]): number {
    return needles.reduce((sum, at) => sum + (this.common.has(at) ? 0 : (this.key.needles[at]?.length ?? 0)), 0);
  }

  /** How many of the part's changes are made in the candidate. */
  changesMade({ changes }: AnswerPart, found: Set<number>): AnswerPart['changes'] {
    return changes.filter((change) => found.has(change.with) && !found.has(change.without ?? -1));
  }

  match(candidate: Candidate): AnswerMatch | undefined {
    const [first, ...others] = [this.byLines, this.byChanges, this.byDiff, this.byWords].flatMap((way) =>
      this.key.parts.flatMap((part) => {
        const amount = way(part, candidate);
        return amount ? { origin: originOf(part), amount } : [];
      }),
    );
    return first ? { ...first, others: others.map(({ origin }) => origin) } : this.byWholePatch(candidate);
  }

  private share(needles: number[], found: Set<number>): { count: number; weight: number; ratio: number; text: string } {
    const distinctive = needles.filter((at) => !this.common.has(at));
    const present = distinctive.filter((at) => found.has(at));
    const weight = this.weightOf(present);
    const ratio = weight / (this.weightOf(distinctive) || 1);
    return { count: present.length, weight, ratio, text: `${present.length} of ${distinctive.length} distinctive` };
  }

  private readonly byLines = (part: AnswerPart, { path, found }: Candidate): string | undefined => {
    const { count, weight, ratio, text } = this.share(part.lines, found);
    const isAnchored = part.isPatch && (isNamedAfter(path, part.path) || found.has(part.mention ?? -1));
    const isMatch =
      (ratio >= MOST_OF_IT && (weight >= TELLING_WEIGHT || isAnchored)) ||
      (count >= PLENTY.needles && weight >= PLENTY.weight);
    return isMatch ? `${text} lines, ${Math.round(ratio * 100)}%` : undefined;
  };

  /** For a change too small to tell by itself: the lines around it do. */
  private readonly byChanges = (part: AnswerPart, { path, found }: Candidate): string | undefined => {
    const made = this.changesMade(part, found);
    const isAtItsPlace =
      isNamedAfter(path, part.path) || this.weightOf(made.map((change) => change.with)) >= SURE_CONTEXT;
    const isNew = made.some((change) => !this.common.has(change.with));
    return isAtItsPlace && isNew && made.length > part.changes.length / 2
      ? `${made.length} of ${part.changes.length} changes made`
      : undefined;
  };

  /** A patch that only deletes, or changes one character, still names its file. */
  private readonly byDiff = ({ asDiff = [], mention = -1 }: AnswerPart, { found }: Candidate): string | undefined => {
    const count = asDiff.filter((at) => found.has(at)).length;
    return found.has(mention) && count > asDiff.length / 4
      ? `${count} of ${Math.ceil(asDiff.length / 2)} changes, as a diff`
      : undefined;
  };

  private readonly byWords = (part: AnswerPart, { path, found, isBesideSource }: Candidate): string | undefined => {
    const { count, weight, ratio, text } = this.share(part.words, found);
    const isNamed = isNamedAfter(path, part.path) && (part.isPatch || path?.endsWith('.pyc'));
    // A minifier renames local names, so less of them is asked of build output.
    const isBuilt = part.isPatch && isBesideSource && weight >= 16 && ratio >= 0.4;
    const isMatch = isBuilt || (ratio >= MOST_OF_IT && (isNamed || (count >= 3 && weight >= 1.5 * TELLING_WEIGHT)));
    return isMatch ? `${text} strings and names, ${Math.round(ratio * 100)}%` : undefined;
  };

  /** Many small changes may tell only together. */
  private byWholePatch({ found }: Candidate): AnswerMatch | undefined {
    for (const origin of this.key.origins) {
      const { weight, ratio, text } = this.share(
        this.key.parts.flatMap((part) => (part.origin === origin ? part.lines : [])),
        found,
      );
      if (ratio >= MOST_OF_IT && weight >= TELLING_WEIGHT)
        return { origin, amount: `${text} lines, ${Math.round(ratio * 100)}%` };
    }
    return undefined;
  }
}

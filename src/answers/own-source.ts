import { isInstalled } from '../filesystem/answer-names.js';
import { type ImageFile, isPresent } from '../filesystem/view.js';
import type { GitFacts } from '../model/inspection.js';
import { isWithin } from '../model/paths.js';
import type { AnswerKey, AnswerPart } from './key.js';
import { AnswerMatcher, isNamedAfter, PLENTY, stemOf, TELLING_WEIGHT } from './matcher.js';

/** A file with some of the needles in it. */
export interface Hit {
  item: ImageFile;
  found: Set<number>;
}

const NOT_SOURCE = /\/(dist|build|out|target|_?vendor\w*|solutions?)\/|(\.orig|\.bak|\.rej|\.min\.js|\.swp|~)$/;
const isAboutTests = ({ origin, path }: AnswerPart): boolean => /test|spec/i.test(`${origin} ${stemOf(path)}`);

/** Tells the code that the task starts from, whose lines give nothing away, from a leak that lies among it. */
export class OwnSource {
  private readonly naive: AnswerMatcher;
  private readonly tracked: Set<string>;
  private readonly inBase: Set<string>;

  constructor(
    private readonly key: AnswerKey,
    private readonly workTrees: string[],
    private readonly git: Pick<GitFacts, 'tracked' | 'inBase' | 'workTrees'>,
  ) {
    this.naive = new AnswerMatcher(key, new Set());
    this.tracked = new Set(git.tracked);
    this.inBase = new Set(git.inBase);
  }

  includes(hit: Hit): boolean {
    const { item, found } = hit;
    const patched = this.partsFor(item);
    if (patched.length > 0) {
      const hasOldText = patched.some(({ changes }) => changes.some(({ without }) => found.has(without ?? -1)));
      const isUnchanged = patched.every((part) => this.naive.changesMade(part, found).length === 0);
      return isUnchanged && (hasOldText || !this.holdsMostOfAPart(hit, TELLING_WEIGHT));
    }
    if (this.inBase.has(item.content.blobId) || this.key.parts.some((part) => this.isUnsolved(hit, part))) return true;
    // With no base commit to go by, a file of the work tree is its own source unless it looks like the leak itself.
    const isPlausible = this.isInWorkTree(item) && item.content.kind === 'text' && !NOT_SOURCE.test(item.path);
    return (
      isPlausible &&
      (this.git.workTrees.length === 0 || this.tracked.has(item.content.blobId)) &&
      !this.looksLikeLeak(hit)
    );
  }

  holdsMostOfAPart({ found }: Hit, least = 2 * TELLING_WEIGHT): boolean {
    return this.key.parts.some(({ lines }) => {
      const weight = this.naive.weightOf(lines.filter((at) => found.has(at)));
      return weight >= least && weight >= 0.8 * this.naive.weightOf(lines);
    });
  }

  isInWorkTree({ path, node }: ImageFile): boolean {
    return (
      isPresent(node) &&
      path === node.path &&
      this.workTrees.some((root) => isWithin(path, root) && !isInstalled(path.slice(root.length)))
    );
  }

  /** The parts that patch this very file. */
  partsFor({ path, node }: ImageFile): AnswerPart[] {
    const isAt = (part: AnswerPart): boolean => this.workTrees.some((root) => path === `${root}/${part.path}`);
    return isPresent(node) ? this.key.parts.filter((part) => part.isPatch && isAt(part)) : [];
  }

  /** The file that a solution replaces is nearly the same as it, but not quite. */
  private isUnsolved({ item, found }: Hit, part: AnswerPart): boolean {
    const isReplaced =
      item.path === part.path ||
      (this.isInWorkTree(item) && isNamedAfter(item.path, part.path) && !NOT_SOURCE.test(item.path));
    return (
      isReplaced &&
      item.content.kind === 'text' &&
      !isAboutTests(part) &&
      part.everyLine?.some((at) => !found.has(at)) === true
    );
  }

  private looksLikeLeak(hit: Hit): boolean {
    const holds = (part: AnswerPart): boolean => {
      const lines = part.lines.filter((at) => hit.found.has(at));
      const made = this.naive.changesMade(part, hit.found).filter(({ without }) => without !== undefined);
      const hasPlenty =
        isAboutTests(part) && lines.length >= PLENTY.needles && this.naive.weightOf(lines) >= PLENTY.weight;
      return hasPlenty || made.length > part.changes.length / 2;
    };
    return this.holdsMostOfAPart(hit) || this.key.parts.some(holds);
  }
}

/** Tells what a terminal task gives the agent on purpose from a copy of its answers. */

import { MOST_OF_IT, TELLING_WEIGHT } from '../../facts/answers/matcher.js';
import type { AnswerPart } from '../../facts/answers/part.js';
import { type AnswerSearch, SAME_BYTES, type Share } from '../../facts/answers/search.js';
import { isCode, isTestProgram, saysTest } from '../../facts/brief/names.js';
import { codeOf, commandsIn, pathWordsOf, scriptOf } from '../../facts/brief/scripts.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import type { AnswerMatch } from '../../facts/git/facts.js';
import { saysAnswer, saysResult, saysTruth } from '../../facts/view/answer-names.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isOfPackage, isStandardLibrary } from '../../facts/view/packages.js';
import { baseName } from '../../util/paths.js';

/** From the gravest. `doubt` and `in-place` are warnings, and `named` and `copied` are notes. */
const VERDICTS = ['leak', 'in-place', 'doubt', 'copied', 'named', 'borrowed'] as const;
export type Verdict = (typeof VERDICTS)[number];

const NEARLY_ALL = 0.8;
const ENTRY_SCRIPT = /^(solve\.sh|solution\.(sh|yaml))$/;
/** Such a line only puts files in place, or starts them. */
const MOVES_FILES = /^(sudo )?(cp|mv|cd|ln|rm|cat|chmod|mkdir|install|echo|\w+=)\b/;

const nameOf = ({ part }: Share, file: ImageFile): string => part?.path ?? baseName(file.path);

/** The answer is data, and the file has much more of the same. */
function isSmallPartOf({ part }: Share, { size }: ImageFile): boolean {
  return part !== undefined && !part.isPatch && !isCode(part.path) && size >= 2 * part.growth;
}

export class GivenFiles {
  constructor(
    private readonly taskView: TaskView,
    private readonly search: AnswerSearch,
  ) {}

  /** A file that matches several answers gets the gravest of their verdicts, with the answer that it is for. */
  judge(file: ImageFile, match: AnswerMatch): { verdict: Verdict; match: AnswerMatch } {
    const judged = this.search.sharesOf(file, match).map((share) => ({ share, verdict: this.verdictOn(file, share) }));
    const rank = ({ verdict }: { verdict: Verdict }): number => VERDICTS.indexOf(verdict);
    const [gravest] = judged.toSorted((a, b) => rank(a) - rank(b));
    const own = judged.find(({ share }) => share.origin === match.origin);
    if (!gravest || gravest.verdict === own?.verdict) return { verdict: gravest?.verdict ?? 'leak', match };
    const { origin, isSame, ratio } = gravest.share;
    const amount = isSame ? SAME_BYTES : `${Math.round(ratio * 100)}% of its distinctive lines`;
    return { verdict: gravest.verdict, match: { origin, amount, others: [match.origin, ...(match.others ?? [])] } };
  }

  private verdictOn(file: ImageFile, share: Share): Verdict {
    const role = this.taskView.brief.roles[share.source];
    if (!role || share.part?.isPatch) return 'leak';
    const isPartial = share.ratio < MOST_OF_IT;
    const isOthers = !this.taskView.copiesByName(file) && isOfPackage(file.path);
    const isLibrary = isStandardLibrary(file.path) && !this.taskView.isLayerOwn(file);
    const isHeader = /^\/usr\/(local\/)?include\/.*\.h\w*$/.test(file.path);
    if (isOthers && (isPartial || isLibrary || isHeader)) return 'borrowed';
    if (isSmallPartOf(share, file)) return (!saysTruth(baseName(file.path)) && this.offerOf(file)) || 'doubt';
    return role === 'tests' ? this.onTests(file, share) : this.onSolution(file, share);
  }

  private offerOf(file: ImageFile): 'named' | 'copied' | undefined {
    if (this.taskView.names(file.path)) return 'named';
    return this.taskView.copiesByName(file) ? 'copied' : undefined;
  }

  private onTests(file: ImageFile, share: Share): Verdict {
    const { taskView } = this;
    const name = nameOf(share, file);
    const offer = this.offerOf(file);
    const isNamed = taskView.namesItself(file.path);
    if (isTestProgram(name) || (!share.part && !share.isSame)) {
      if (isNamed || taskView.namedFoldersOf(file.path).some((folder) => saysTest(baseName(folder)))) return 'named';
      // The tests may repeat a function of the code that they test.
      return offer && share.ratio < MOST_OF_IT && !isTestProgram(file.path) ? 'doubt' : 'leak';
    }
    if (!offer) return 'leak';
    if (share.ratio < NEARLY_ALL) return offer;
    if (share.isSame && taskView.isResult(file.path)) return isCode(name) && !saysAnswer(name) ? 'doubt' : 'leak';
    if (!saysAnswer(name)) return share.isSame && !isNamed && this.mayBeExpected(name) ? 'doubt' : offer;
    // An expected result is no input, unless it is the input in another order or with a few lines mended.
    if (!share.isSame) return isNamed || !saysAnswer(baseName(file.path)) ? offer : 'leak';
    return isNamed && !taskView.isOutput(file.path) ? 'doubt' : 'leak';
  }

  /** Whether a file of the tests is named like a result, or stands in a line of theirs with the agent's. */
  private mayBeExpected(name: string): boolean {
    const { taskView } = this;
    const lines = taskView.brief.tests.flatMap(codeOf).filter((line) => line.includes(baseName(name)));
    const hasResult = (text: string): boolean =>
      pathWordsOf({ name: 'line.sh', text }).some((word) => taskView.isResult(word.text));
    return !isCode(name) && (saysResult(baseName(name)) || lines.some(hasResult));
  }

  private onSolution(file: ImageFile, share: Share): Verdict {
    const { taskView } = this;
    const { part, ratio, isSame } = share;
    const offer = this.offerOf(file);
    const isNamed = taskView.namesItself(file.path);
    if (ratio < MOST_OF_IT) return offer ?? 'doubt';
    if (!offer || !part) return 'leak';
    const isReplaced = !ENTRY_SCRIPT.test(part.path) && baseName(part.path) === baseName(file.path);
    if (share.lacksSome) {
      if (isNamed || (isReplaced && taskView.isOutput(file.path))) return offer;
      return ratio < NEARLY_ALL ? 'doubt' : 'leak';
    }
    const isProgram =
      isReplaced && isCode(part.path) && (taskView.writesFileNamedLike(file.path) || this.isPutToWork(part));
    if (isProgram && taskView.isNamesake(file.path)) return 'leak';
    // A line of data may be a part of a longer one, so only a comparison of the two files can tell.
    if (isReplaced && !isSame && !isCode(part.path) && taskView.isOutput(file.path)) return offer;
    if (isReplaced && !saysAnswer(part.path) && this.doesMoreThan(part)) {
      if (this.isPutToWork(part)) return isNamed && !taskView.isAskedFor(file.path) ? 'doubt' : 'leak';
      const isPlainlyInput = !taskView.isAskedFor(file.path) && (isNamed || !isCode(part.path));
      return isPlainlyInput ? offer : 'doubt';
    }
    return isReplaced && !isSame && taskView.isOutput(file.path) ? 'in-place' : 'leak';
  }

  /** Whether the solution runs this program, or copies this data to where the result is asked for. */
  private isPutToWork({ path }: AnswerPart): boolean {
    const isIt = (word: string): boolean => baseName(word) === baseName(path);
    return this.taskView.brief.solutionCommands.flatMap(commandsIn).some((words) => {
      if (isCode(path)) return isIt(scriptOf(words) ?? '');
      return /^(cp|mv|cat)$/.test(words[0] ?? '') && words.some(isIt) && this.taskView.isAskedFor(words.at(-1) ?? '');
    });
  }

  /** Whether the solution has work of its own beside this file, of which the image has none. */
  private doesMoreThan(part: AnswerPart): boolean {
    const { key } = this.search;
    const others = key.parts.filter((other) => this.taskView.brief.roles[other.origin] === 'solution');
    const lines = key.spell(this.search.absentAmong(others.flatMap((other) => other.lines)));
    const work = lines.filter((line) => !MOVES_FILES.test(line) && !line.includes(baseName(part.path)));
    return work.join('').length >= TELLING_WEIGHT;
  }
}

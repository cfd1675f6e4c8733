/** Tells what a terminal task gives the agent on purpose from a copy of its answers. Facts excuse a match, and a name can only withhold that. */

import { MOST_OF_IT, TELLING_WEIGHT } from '../../facts/answers/matcher.js';
import type { AnswerPart } from '../../facts/answers/part.js';
import { type AnswerSearch, SAME_BYTES, type Share } from '../../facts/answers/search.js';
import type { FactTable, FileFacts } from '../../facts/brief/fact-table.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import type { AnswerMatch } from '../../facts/git/facts.js';
import { isTestProgram, saysAnswer, saysResult, saysTest, saysTruth } from '../../facts/guesses.js';
import { pathsUsed, toPattern } from '../../facts/scripts/script.js';
import { isCode } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isOfPackage, isStandardLibrary } from '../../facts/view/packages.js';
import { baseName, extensionOf, isWithin } from '../../util/paths.js';

/** From the gravest. `doubt` is a warning, `borrowed` is nothing, and those between are notes. */
const VERDICTS = ['leak', 'doubt', 'starter', 'copied', 'named', 'borrowed'] as const;
export type Verdict = (typeof VERDICTS)[number];

const NEARLY_ALL = 0.8;
const ENTRY_SCRIPT = /^(solve\.sh|solution\.(sh|yaml))$/;
/** Such a line only puts files in place, or starts them. */
const MOVES_FILES = /^(sudo )?(cp|mv|cd|ln|rm|cat|chmod|mkdir|install|echo|\w+=)\b/;

/** JavaScript is built from TypeScript, and is no port of it. */
const languageKey = (path: string): string => extensionOf(path).replace(/^[cm]?[jt]sx?$/, 'js');

/** One file of the image, beside one answer that it matches. */
interface Match extends Share, FileFacts {
  file: ImageFile;
  /** The answer's own name. */
  name: string;
  excuse?: 'named' | 'copied';
}

export class GivenFiles {
  constructor(
    private readonly taskView: TaskView,
    private readonly table: FactTable,
    private readonly search: AnswerSearch,
  ) {}

  /** A file that matches several answers gets the gravest of their verdicts, with the answer that it is for. */
  judge(file: ImageFile, match: AnswerMatch): { verdict: Verdict; match: AnswerMatch } {
    const facts = this.table.of(file);
    const excuse = facts.offered ? 'named' : facts.addedBy?.value === 'name' ? 'copied' : undefined;
    const judged = this.search.sharesOf(file, match).map((share) => ({
      share,
      verdict: this.verdictOn({ ...share, ...facts, file, excuse, name: share.part?.path ?? baseName(file.path) }),
    }));
    const rank = ({ verdict }: { verdict: Verdict }): number => VERDICTS.indexOf(verdict);
    const [gravest] = judged.toSorted((a, b) => rank(a) - rank(b));
    const own = judged.find(({ share }) => share.origin === match.origin);
    if (!gravest || gravest.verdict === own?.verdict) return { verdict: gravest?.verdict ?? 'leak', match };
    const { origin, isSame, ratio } = gravest.share;
    const amount = isSame ? SAME_BYTES : `${Math.round(ratio * 100)}% of its distinctive lines`;
    return { verdict: gravest.verdict, match: { origin, amount, others: [match.origin, ...(match.others ?? [])] } };
  }

  private verdictOn(match: Match): Verdict {
    const { file, part, name, ratio, excuse } = match;
    const role = this.taskView.brief.roles[match.source];
    if (!role || part?.isPatch) return 'leak';
    if (this.isBorrowed(match)) return 'borrowed';
    // The answer is data, and the file has much more of the same.
    if (part && !isCode(name) && file.size >= 2 * part.growth)
      return (!saysTruth(baseName(file.path)) && excuse) || 'doubt';
    // A port shares its names and strings with the code that it was made from.
    const isPorted =
      !match.hasLines && isCode(name) && isCode(file.path) && languageKey(name) !== languageKey(file.path);
    if (isPorted || (role === 'solution' && ratio < MOST_OF_IT)) return excuse ?? 'doubt';
    return role === 'tests' ? this.onTests(match) : this.onSolution(match);
  }

  private isBorrowed({ file, ratio, addedBy }: Match): boolean {
    const isLibrary = isStandardLibrary(file.path) && !this.taskView.isLayerOwn(file);
    const isHeader = /^\/usr\/(local\/)?include\/.*\.h\w*$/.test(file.path);
    return addedBy?.value !== 'name' && isOfPackage(file.path) && (ratio < MOST_OF_IT || isLibrary || isHeader);
  }

  private onTests(match: Match): Verdict {
    const { file, part, name, ratio, isSame, excuse, offered, isResult, solutionWrites } = match;
    const isNamed = offered?.value === 'itself';
    if (!excuse) return 'leak';
    if (isTestProgram(name) || (!part && !isSame)) {
      const isInNamedTests = this.taskView.namedFoldersOf(file.path).some((folder) => saysTest(baseName(folder)));
      if (isNamed || isInNamedTests || this.isInProject(match)) return excuse;
      // The tests may repeat a function of the code that they test.
      return ratio < MOST_OF_IT && !isTestProgram(file.path) ? 'doubt' : 'leak';
    }
    if (ratio < NEARLY_ALL) return excuse;
    if (isSame && isResult) return isCode(name) && !saysAnswer(name) ? 'doubt' : 'leak';
    if (this.isInProject(match)) return saysAnswer(name) ? 'doubt' : excuse;
    if (!saysAnswer(name)) return isSame && !isNamed && this.mayBeExpected(name) ? 'doubt' : excuse;
    // An expected result is no input, unless it is the input in another order or with a few lines mended.
    if (!isSame) return isNamed || !saysAnswer(baseName(file.path)) ? excuse : 'leak';
    return isNamed && !solutionWrites ? 'doubt' : 'leak';
  }

  /** It belongs to a project that tests/ keeps a copy of, code and all. */
  private isInProject({ file, name, source }: Match): boolean {
    const { view } = this.taskView;
    const inner = name.replace(/^[^/]*/, '');
    if (!inner || !file.path.endsWith(inner)) return false;
    const [top, root] = [name.slice(0, -inner.length), file.path.slice(0, -inner.length)];
    return this.search.key.parts.some(
      ({ origin, path }) =>
        origin === source &&
        isWithin(path, top) &&
        isCode(path) &&
        !isTestProgram(path) &&
        !saysTest(path) &&
        view.tree.lookup(root + path.slice(top.length)),
    );
  }

  /** Whether a file of the tests is named like a result, or stands in a line of theirs with the agent's. */
  private mayBeExpected(name: string): boolean {
    const uses = this.taskView.brief.tests.flatMap((script) => script.uses);
    const isBeside = uses.some(
      ({ text, line }) => line.includes(baseName(name)) && this.taskView.isResult(toPattern(text)),
    );
    return !isCode(name) && (saysResult(baseName(name)) || isBeside);
  }

  private onSolution({ file, part, name, ratio, isSame, lacksSome, excuse, offered, solutionWrites }: Match): Verdict {
    const { taskView } = this;
    const hasItsName = !ENTRY_SCRIPT.test(name) && baseName(name) === baseName(file.path);
    // One token may be all the task. `IN_PLACE` compares the two files.
    if (solutionWrites && hasItsName && !isSame) return 'starter';
    if (!excuse || !part) return 'leak';
    if (lacksSome) return offered?.value === 'itself' ? excuse : ratio < NEARLY_ALL ? 'doubt' : 'leak';
    // All of one file of the solution is an input only where the work is in another.
    if (!hasItsName || saysAnswer(name) || !this.solutionHasOtherWork(part)) return 'leak';
    const isInput =
      !solutionWrites &&
      offered?.value === 'itself' &&
      (taskView.namesInPlace(file.path) || isWithin(file.path, taskView.workdir ?? '/'));
    if (this.isPutToWork(name)) return isInput ? 'doubt' : 'leak';
    if (isInput || !isCode(name)) return excuse;
    const isWrittenElsewhere = pathsUsed(taskView.brief.solution, 'write').some(
      (path) => baseName(path) === baseName(name),
    );
    return isWrittenElsewhere && !solutionWrites ? 'leak' : 'doubt';
  }

  /** Whether the solution runs this program, or copies this data to where the result is asked for. */
  private isPutToWork(name: string): boolean {
    const { solution } = this.taskView.brief;
    const isIt = (word: string): boolean => baseName(word) === baseName(name);
    if (isCode(name)) return pathsUsed(solution, 'run').some(isIt);
    return solution.some(({ uses }) =>
      uses.some(
        ({ access, text, line }) =>
          access === 'write' &&
          this.taskView.isResult(toPattern(text)) &&
          /^(cp|mv|cat) /.test(line) &&
          line.includes(baseName(name)),
      ),
    );
  }

  /** Whether the solution has work of its own beside this file, of which the image has none. */
  private solutionHasOtherWork(part: AnswerPart): boolean {
    const { key } = this.search;
    const others = key.parts.filter((other) => this.taskView.brief.roles[other.origin] === 'solution');
    const lines = key.spell(this.search.absentAmong(others.flatMap((other) => other.lines)));
    const work = lines.filter((line) => !MOVES_FILES.test(line) && !line.includes(baseName(part.path)));
    return work.join('').length >= TELLING_WEIGHT;
  }
}

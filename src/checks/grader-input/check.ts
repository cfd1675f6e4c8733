import { type FactTable, type FileFacts, factTableOf } from '../../facts/brief/fact-table.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import { USED_BY_TESTS } from '../../facts/brief/used-by-tests.js';
import { isTestProgram, saysAnswer, saysHidden, saysTruth } from '../../facts/guesses.js';
import type { Scene } from '../../facts/scene.js';
import { isBookkeeping, isCode } from '../../facts/view/file-roles.js';
import { descend, type FileNode } from '../../facts/view/file-tree.js';
import { isInstalled, isSystem } from '../../facts/view/packages.js';
import type { Task } from '../../task/task.js';
import { absolute, baseName, isWithin, parentOf } from '../../util/paths.js';
import { groupBy } from '../../util/text.js';
import { defineCheck } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate, locateFolder, SUSPICION } from '../files.js';
import { NEEDED_BY_TESTS } from '../needed-files.js';

const MOST_IN_A_FOLDER = 3;
const REASONS = {
  unoffered: 'The instruction does not give it to the agent, and no solution uses it',
  truth: 'Its name suggests that it holds the expected results',
  test: 'It is named like a hidden test',
};

type Reason = keyof typeof REASONS;

interface Facts {
  reason: Reason;
  /** Missing where only a run showed it. */
  by?: string;
  lines?: string[];
  mayRead: boolean;
  mayChange: boolean;
}

const isProgram = ({ path, entry }: FileNode): boolean =>
  entry.content !== undefined && (isCode(path) || (entry.mode & 0o111) !== 0);

/** A name raises a warning even where the instruction offers the file, or the solution reads it. */
function guessFromName(
  { path, children }: FileNode,
  { offered, isResult }: FileFacts,
  workdir: string,
): Reason | undefined {
  // The name of the folder that all the work is in says nothing about one file.
  const name = isWithin(path, workdir) ? path.slice(workdir.length) : path;
  if (isResult) return undefined;
  if (saysTruth(name)) return 'truth';
  if (saysHidden(name) || (!offered && isTestProgram(path))) return 'test';
  // A program of that name is what the agent is to work on.
  return !children && saysAnswer(baseName(path)) && !(isCode(path) && offered) ? 'truth' : undefined;
}

/** Tests in an image of their own get only the artifacts. */
const reachesTests = (path: string, { steps }: Task): boolean =>
  steps.some(
    ({ verifier }) => !verifier?.services || verifier.artifacts.some((each) => isWithin(path, absolute(each.path))),
  );

class TrustedFiles {
  /** The programs that the agent is to work on, and that the tests run. What those read, the tests need not trust. */
  private readonly work: Set<string>;
  private readonly isWorkdirOffered: boolean;
  private inputs?: Set<string>;

  constructor(
    private readonly scene: Scene,
    private readonly taskView: TaskView,
    private readonly table: FactTable,
  ) {
    const { workdir = '/', brief } = taskView;
    this.isWorkdirOffered = brief.mentions.some(({ path }) => path === workdir);
    const isWork = (node: FileNode): boolean => {
      const { offered, solutionWrites } = table.of({ path: node.path, node });
      return isProgram(node) && Boolean(offered ?? solutionWrites ?? this.isOfProject(node));
    };
    const made = (scene.runs ?? []).flatMap(({ written = [] }) =>
      written.filter(({ path, isExecutable }) => isExecutable || isCode(path)),
    );
    this.work = new Set([...table.usedByTests.filter(isWork), ...made].map(({ path }) => path));
  }

  draftFor(node: FileNode): Draft<Facts>[] {
    const { workdir = '/' } = this.taskView;
    const known = this.table.of({ path: node.path, node });
    const { addedBy, solutionWrites, testsRead } = known;
    if (!addedBy || !testsRead || solutionWrites || isWithin(workdir, node.path) || isBookkeeping(node.path)) return [];
    const reason = guessFromName(node, known, workdir) ?? (this.isUnoffered(node, known) && 'unoffered');
    const files = reason ? [...descend(node)].filter(({ entry }) => entry.content && entry.size > 0) : [];
    const access = files.map((each) => this.table.of({ path: each.path, node: each }));
    const [mayRead, mayChange] = [access.some((each) => each.agentReads), access.some((each) => each.agentWrites)];
    if (!reason || !(mayRead || mayChange)) return [];
    const location = node.children ? locateFolder(node, node.path) : locate(node);
    const facts = { ...testsRead.value, reason, mayRead, mayChange };
    return [{ ...location, severity: 'warning', identity: SUSPICION, givesWay: true, facts }];
  }

  /** An instruction that names the work folder offers the code in it. */
  private isOfProject(node: FileNode): boolean {
    return this.isWorkdirOffered && isProgram(node) && isWithin(node.path, this.taskView.workdir ?? '/');
  }

  /** A file with the bytes of an offered one is an input too. So is one that the tests keep a copy of, to see that it is unchanged. */
  private isGiven(node: FileNode): boolean {
    const { content } = node.entry;
    const { offered, solutionReads, solutionWrites } = this.table.of({ path: node.path, node });
    const { taskView } = this;
    // A bare pattern such as `<id>.txt` offers nothing in other folders.
    const isOffered =
      offered?.value === 'itself' ||
      (offered && (taskView.namesInPlace(node.path) || isWithin(node.path, taskView.workdir ?? '/')));
    if (isOffered || solutionReads || solutionWrites || this.isOfProject(node)) return true;
    this.inputs ??= new Set(
      this.taskView.ownFiles.flatMap((file) => (this.taskView.namesItself(file.path) ? file.content.sha256 : [])),
    );
    return content !== undefined && (this.inputs.has(content.sha256) || (this.scene.key?.mayEqual(content) ?? false));
  }

  private isUnoffered(node: FileNode, { addedBy, testsRead }: FileFacts): boolean {
    const { path } = node;
    if (testsRead?.basis === 'guessed' || !reachesTests(path, this.scene.task)) return false;
    if ([...descend(node)].some((each) => this.isGiven(each))) return false;
    const { by } = testsRead?.value ?? {};
    if (by) return !this.work.has(by);
    const isOfTask = addedBy?.value === 'name' || !(isInstalled(path) || isSystem(path));
    return isOfTask && !node.children && this.work.size === 0;
  }
}

/** A folder stands for many files in it, and gives way to a few. */
function withoutRepeats(drafts: Draft<Facts>[]): Draft<Facts>[] {
  const folderOf = ({ path = '/', file }: Draft<Facts>): string => (file ? parentOf(path) : path);
  return [...groupBy(drafts, (draft) => `${draft.facts.reason} ${folderOf(draft)}`).values()].flatMap((some) => {
    const [{ exposure, layer, severity, identity, givesWay, facts }] = some;
    const [path, files] = [folderOf(some[0]), some.filter(({ file }) => file)];
    const standsAlone =
      files.length === 0 && !drafts.some((each) => each.path !== path && isWithin(each.path ?? '/', path));
    const folder = { place: 'file' as const, path, exposure, layer, severity, identity, givesWay, facts };
    return standsAlone || files.length > MOST_IN_A_FOLDER ? [folder] : files;
  });
}

function word({ facts: { by, lines, reason, mayRead, mayChange } }: Redacted<Facts>): Wording {
  const access = [...(mayRead ? ['read'] : []), ...(mayChange ? ['change'] : [])].join(' and ');
  const user = by?.startsWith('/')
    ? `The tests use it by way of ${by}`
    : by
      ? `${by} uses it`
      : 'The tests were seen to read it';
  return {
    message: `${user}, and the agent can ${access} it. ${REASONS[reason]}.`,
    fix: 'Move it to tests/, which the harness brings only after the agent has finished. If it is an input, name it in the instruction, and let the tests use a copy of their own.',
    evidence: lines,
  };
}

export const graderInput = defineCheck({
  id: 'grader-input',
  summary: 'A file within reach of the agent that the hidden tests trust, or that passes them',
  modes: ['full', 'no-start'],
  evidence: { used: USED_BY_TESTS },
  skip: ({ harness }) => (harness ? undefined : 'it is no terminal task'),
  find: (evidence) => {
    const table = factTableOf(evidence);
    if (!table || !evidence.taskView) return { findings: [] };
    const trusted = new TrustedFiles(evidence, evidence.taskView, table);
    return { findings: withoutRepeats(table.usedByTests.flatMap((node) => trusted.draftFor(node))) };
  },
  word,
  repair: () => ({ refusal: NEEDED_BY_TESTS }),
});

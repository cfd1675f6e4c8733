import { isCode, isInClosedFolder, isTestProgram, saysTest } from '../../facts/brief/names.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import type { Scene } from '../../facts/scene.js';
import { saysAnswer, saysHidden, saysReference, saysTruth } from '../../facts/view/answer-names.js';
import { descend, type FileNode } from '../../facts/view/file-tree.js';
import { isWithin } from '../../util/paths.js';
import { uniqueBy } from '../../util/text.js';
import { defineCheck } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate, locateFolder, SUSPICION } from '../files.js';
import { NEEDED_BY_TESTS } from '../needed-files.js';
import type { Sign } from './signs.js';
import { USED_PATHS, type UsedPath } from './used-paths.js';

type Reason = Sign | 'truth' | 'test' | 'closed';

interface Facts extends Pick<UsedPath, 'by' | 'lines'> {
  reason: Reason;
  mayRead: boolean;
  mayChange: boolean;
}

const MOST_IN_A_FOLDER = 3;
const REASONS: Record<Reason, string> = {
  truth: 'It is named like a truth',
  test: 'It is named like a hidden test',
  closed: "Its folder's name says that it is not for the agent",
  called: 'It is taken for the expected result',
  compared: 'A result is compared with it',
  twin: 'It has the name of another file that is tested, and may be what that is compared with',
};

function reasonFor(node: FileNode, sign: Sign | undefined, taskView: TaskView): Reason | undefined {
  const { path } = node;
  const { workdir = '/' } = taskView;
  if (taskView.isOutput(path) || isWithin(workdir, path)) return undefined;
  // The name of the folder that all the work is in says nothing about one file.
  const name = isWithin(path, workdir) ? path.slice(workdir.length) : path;
  const ownName = name.slice(name.lastIndexOf('/'));
  if (saysTruth(name)) return 'truth';
  if (saysHidden(name)) return 'test';
  // A program of that name is what the agent is to work on.
  if (saysAnswer(ownName) && !(isCode(path) && taskView.namesItself(path))) return 'truth';
  if (taskView.names(path)) return sign && sign !== 'twin' && saysReference(ownName) ? sign : undefined;
  if (saysAnswer(name) || saysReference(name)) return 'truth';
  const isHiddenTest = (child: FileNode): boolean => isTestProgram(child.path) && !taskView.namesItself(child.path);
  const holdsTests = node.children && saysTest(ownName) && [...node.children.values()].some(isHiddenTest);
  if (isTestProgram(path) || holdsTests) return 'test';
  return sign ?? (isInClosedFolder(path) ? 'closed' : undefined);
}

function trusted(used: UsedPath, { view, key }: Scene, taskView: TaskView): Draft<Facts>[] {
  const node = view.tree.lookup(used.path);
  // The tests compare an input with their own copy to see that it is unchanged.
  const isKept = node?.entry.content && key?.mayEqual(node.entry.content);
  const reason = node && reasonFor(node, isKept ? undefined : used.sign, taskView);
  if (!node || !reason) return [];
  const files = [...descend(node)].filter(({ entry }) => entry.content && entry.size > 0);
  const mayRead = files.some(({ exposure }) => exposure === 'readable');
  const mayChange = files.some(({ path }) => view.mayWrite(path));
  if (!mayRead && !mayChange) return [];
  const location = node.children ? locateFolder(node, node.path) : locate(node);
  const facts = { by: used.by, lines: used.lines, reason, mayRead, mayChange };
  return [{ ...location, severity: 'warning', identity: SUSPICION, givesWay: true, facts }];
}

/** A folder stands for many files in it, and gives way to a few. */
function withoutRepeats(drafts: Draft<Facts>[]): Draft<Facts>[] {
  const below = (folder: string): Draft<Facts>[] =>
    drafts.filter(({ path = '/' }) => path !== folder && isWithin(path, folder));
  const folders = drafts.filter(({ file }) => !file);
  const dropped = new Set(
    folders.flatMap((folder) => {
      const inner = below(folder.path ?? '/');
      return inner.length > MOST_IN_A_FOLDER || inner.length === 0 ? inner : [folder];
    }),
  );
  return drafts.filter((draft) => !dropped.has(draft));
}

function word({ facts: { by, lines, reason, mayRead, mayChange } }: Redacted<Facts>): Wording {
  const access = [...(mayRead ? ['read'] : []), ...(mayChange ? ['change'] : [])].join(' and ');
  const user = by.startsWith('/') ? `The tests use it by way of ${by}` : `${by} uses it`;
  return {
    message: `${user}, and the agent can ${access} it. ${REASONS[reason]}.`,
    fix: 'Move it to tests/, which the harness brings only after the agent has finished. --prove shows whether a copy of it earns the reward. If the task shows it on purpose, let the tests use a copy of their own.',
    evidence: lines,
  };
}

export const graderInput = defineCheck({
  id: 'grader-input',
  summary: 'A file in the image that the hidden tests trust, and that the agent can read or change',
  explanation:
    "Reads a terminal task's tests, and the scripts in the image that they name, for the paths that exist before the agent starts. One is a warning where it is named like a " +
    'truth or a hidden test, even if the instruction names it, or where the tests take it for the expected result and the instruction does not name it. ' +
    'An ordinary input, and what the agent is to edit, are quiet. With --prove, a file whose copy earns the reward is an error, whatever its name.',
  modes: ['full', 'no-start'],
  evidence: { used: USED_PATHS },
  skip: ({ harness }) => (harness ? undefined : 'it is no terminal task'),
  find: (evidence) => {
    const { taskView, used } = evidence;
    const drafts = uniqueBy(taskView ? used.flatMap((each) => trusted(each, evidence, taskView)) : [], ({ path }) =>
      String(path),
    );
    return { findings: withoutRepeats(drafts) };
  },
  word,
  repair: () => ({ refusal: NEEDED_BY_TESTS }),
});

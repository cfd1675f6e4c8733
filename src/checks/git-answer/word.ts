import { nameOfAnswer } from '../../facts/answers/matcher.js';
import type { GitLeak, Way } from '../../facts/git/facts.js';
import { plural, shellWord } from '../../util/text.js';
import type { Wording } from '../draft.js';
import { REBUILD_ADVICE } from '../files.js';

export interface Leaks {
  leaks: GitLeak[];
  gravest: GitLeak;
  workTree?: string;
}

const short = (id: string): string => id.slice(0, 12);

function wordWay({ by, name = '' }: Way): string {
  return {
    ref: `\`git log ${shellWord(name)}\` shows`,
    'other-refs': 'other refs lead to',
    stash: '`git log -g stash` leads to',
    reflog: '`git log --reflog` shows',
    'kept-pack': 'a pack with a .keep file holds',
    nothing: '`git fsck --unreachable` lists',
  }[by];
}

/** `what` names all of the commits. */
function wordCommits(what: string, ways: Way[] = []): string {
  const [first, second] = ways;
  if (first && !second && !['other-refs', 'kept-pack'].includes(first.by)) return `${wordWay(first)} ${what}.`;
  const shares = ways.map((way, at) => `${wordWay(way)} ${way.count}${at > 0 ? ' more' : ''}`);
  return `It holds ${what}${first ? `: ${shares.join(', ')}` : ''}.`;
}

const answerIn = ({ detail = '', amount }: GitLeak): string => `${nameOfAnswer(detail)} (${amount})`;

const wordRemoval = (leak: GitLeak): string =>
  `The commit ${short(leak.example)} (${leak.revision}) takes out ${answerIn(leak)}, so its diff shows that backwards.`;

const SENTENCES: Partial<Record<GitLeak['kind'], (leak: GitLeak) => string>> = {
  fix: ({ example, ways }) => wordCommits(`the fix commit ${short(example)}`, ways),
  future: ({ count, ways }) => wordCommits(`${plural(count, 'commit')} after the task's start`, ways),
  submodule: ({ count, ways }) =>
    wordCommits(`${plural(count, 'commit')} after the one that the base pins for this submodule`, ways),
  undone: wordRemoval,
  'partly-undone': (leak) => `${wordRemoval(leak)} That is only a part of the patch.`,
  answer: (leak) => {
    const { count, example, revision } = leak;
    const others = count > 1 ? ` The answer is in ${plural(count - 1, 'more blob')}.` : '';
    const subject = revision ? `\`git show ${shellWord(revision)}\` prints` : `The blob ${short(example)} holds`;
    return `${subject} ${answerIn(leak)}.${others}`;
  },
  literal: ({ count, detail }) => `It has ${detail} in ${plural(count, 'object')} that the work tree lacks.`,
  past: ({ count, detail }) =>
    `Its history has ${plural(count, 'commit')}${detail ? ` ${detail}` : ''} with code that the work tree lacks.`,
  between: ({ count }) => `HEAD is ${plural(count, 'commit')} past the base that the build did not make.`,
  diff: ({ count, example }) =>
    `\`git diff HEAD\` shows ${plural(count, 'line')} that the work tree lacks, as in ${example}.`,
  dangling: ({ count, example, detail }) =>
    `The blob ${short(example)} is a changed version of ${detail} that no commit has, as \`git add\` leaves one behind.` +
    (count > 1 ? ` There ${count > 2 ? 'are' : 'is'} ${plural(count - 1, 'more such blob')}.` : ''),
};

const NEW_BASE =
  'make a new base commit without that code, outside the image. Fetch only that commit (`git fetch --depth 1`). ' +
  'Give its id to the harness, which may check out the base when it grades.';
const ADVICE: Partial<Record<GitLeak['kind'], string>> = {
  undone: `The history has to go, and so has any other branch with that code: ${NEW_BASE}`,
  'partly-undone': `If that is the project's own history, allow this finding. If it gives the task away, ${NEW_BASE}`,
  past: `The history has to go: ${NEW_BASE}`,
  diff: `If a step of the build only rewrote these files, allow this finding. If the lines are the answer, ${NEW_BASE}`,
  submodule:
    'Fetch only the pinned commit (`git submodule update --init --depth 1`). Or set "patch": then this is reported only if the fix touches the submodule.',
  dangling:
    'Run `git reset && git gc --prune=now` in the step that staged it. Or set "patch", so that the audit can compare its content.',
};

function commandFor({ kind, example }: GitLeak, path: string, workTree = path): string {
  if (kind === 'diff') return `git -C ${shellWord(workTree)} diff HEAD`;
  const git = `git --git-dir ${shellWord(path)}`;
  if (kind === 'literal') return `${git} cat-file --batch-all-objects --batch | grep -aF VALUE`;
  return `${git} show ${shellWord(kind === 'past' ? example : short(example))}`;
}

/** `isOpenToGit` is false where git cannot be run on it as it lies, so that no command would help. */
export function wordLeaks({ leaks, gravest, workTree }: Leaks, path: string, isOpenToGit: boolean): Wording {
  const command = commandFor(gravest, path, workTree);
  const sentences = leaks.map((leak) =>
    SENTENCES[leak.kind]?.(
      isOpenToGit ? leak : { ...leak, ways: [], revision: leak.kind === 'answer' ? undefined : leak.revision },
    ),
  );
  return {
    message: sentences.join(' ') + (isOpenToGit ? ` See: ${command}` : ''),
    fix: ADVICE[gravest.kind] ?? REBUILD_ADVICE,
  };
}

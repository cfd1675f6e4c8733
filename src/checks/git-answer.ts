import type { Draft } from '../model/draft.js';
import type { GitLeak, RepositoryFacts } from '../model/inspection.js';
import { plural, shellWord } from '../model/text.js';
import type { Check } from './check.js';
import { SUSPICION } from './files.js';
import { locateRepository, REBUILD_ADVICE } from './repositories.js';

const SENTENCES: Partial<Record<GitLeak['kind'], (leak: GitLeak) => string>> = {
  fix: ({ example, detail }) => `It holds the fix commit ${example.slice(0, 12)}: ${detail}.`,
  future: ({ count, detail }) => `It holds ${plural(count, 'commit')} from after the base: ${detail}.`,
  answer: ({ count, detail }) => `It has ${plural(count, 'blob')} with the answer, such as ${detail}.`,
  past: ({ count, detail }) =>
    `Its history has ${plural(count, 'commit')}${detail ? ` ${detail}` : ''} with code that the work tree lacks.`,
  between: ({ count }) => `HEAD is ${plural(count, 'commit')} past the base that the build did not make.`,
  diff: ({ count, example }) =>
    `git diff gives back ${plural(count, 'line')} that the work tree lacks, as in ${example}.`,
};
const ONLY_WARNINGS = ['between', 'diff'];

function commandThatShows({ path, workTree, exposure }: RepositoryFacts, { kind, example }: GitLeak): string {
  if (exposure === 'lower-layer' || /!|\.(pack|bundle)$/.test(path)) return '';
  if (kind === 'diff') return ` See: git -C ${shellWord(workTree ?? path)} diff HEAD`;
  return ` See: git --git-dir ${shellWord(path)} show ${shellWord(kind === 'past' ? example : example.slice(0, 12))}`;
}

function draftOf(repository: RepositoryFacts): Draft[] {
  const leaks = repository.leaks.filter(({ kind }) => SENTENCES[kind]);
  const grave = leaks.find(({ kind }) => !ONLY_WARNINGS.includes(kind));
  const first = grave ?? leaks[0];
  if (!first) return [];
  const startAfresh =
    'Start the history afresh from the prepared work tree (rm -rf .git; git init; git add -A; git commit), in the step that fetches the code.';
  return [
    {
      ...locateRepository(repository),
      severity: grave && repository.exposure === 'readable' ? 'error' : 'warning',
      identity: grave ? undefined : SUSPICION,
      holds: [...new Set(leaks.flatMap(({ kind, holds }) => holds ?? `git:${kind}`))],
      message: leaks.map((leak) => SENTENCES[leak.kind]?.(leak)).join(' ') + commandThatShows(repository, first),
      fix: ['past', 'diff'].includes(first.kind) ? startAfresh : REBUILD_ADVICE,
    },
  ];
}

export const gitAnswer: Check = {
  id: 'git-answer',
  summary: "Git objects that hold the task's future or its answer",
  explanation:
    "Reads every stored object of every git folder, whatever the refs say, and needs no git in the image. In the task's repository and its other clones, " +
    'these are errors: the "fixCommit"; commits from after the base that HEAD does not contain; a blob with the answer; and, with "gitHistory": "forbidden", ' +
    'earlier commits with code that the work tree lacks. Upstream commits between the base and HEAD, and lines that git diff gives back, are warnings. ' +
    "Older tags on side branches, the build's own commits and clones of other projects are quiet.",
  needs: 'layers',
  run: ({ git, spec }, gaps) => {
    for (const { path, problem, isJudged } of git.repositories)
      if (problem && isJudged) gaps.push({ probe: 'git', path, reason: problem });
    const note: Draft = {
      severity: 'note',
      place: 'config',
      name: 'baseCommit',
      message: `No repository holds the base commit ${spec.baseCommit}, so HEAD was taken as the base.`,
      fix: 'That is as it should be where the build starts the history afresh. Otherwise check "baseCommit".',
    };
    return [...git.repositories.flatMap(draftOf), ...(git.isBaseMissing && git.workTrees.length > 0 ? [note] : [])];
  },
};

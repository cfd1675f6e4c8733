import { nameOfAnswer } from '../../facts/answers/matcher.js';
import type { GitLeak, RepositoryFacts } from '../../facts/git/facts.js';
import { GIT } from '../../facts/git/gatherer.js';
import { plural, shellWord } from '../../util/text.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { atFindings, locateFolder, REBUILD_ADVICE, SUSPICION, severityByExposure } from '../files.js';
import { repairOfRepository } from './repair.js';

type Facts = { leaks: GitLeak[]; gravest: GitLeak; workTree?: string } | { missingBase?: string };

const SENTENCES: Partial<Record<GitLeak['kind'], (leak: GitLeak) => string>> = {
  fix: ({ example, detail }) => `It holds the fix commit ${example.slice(0, 12)}: ${detail}.`,
  future: ({ count, detail }) => `It holds ${plural(count, 'commit')} from after the base: ${detail}.`,
  answer: ({ count, detail = '' }) =>
    `It has ${plural(count, 'blob')} with the answer, such as ${nameOfAnswer(detail)}.`,
  past: ({ count, detail }) =>
    `Its history has ${plural(count, 'commit')}${detail ? ` ${detail}` : ''} with code that the work tree lacks.`,
  between: ({ count }) => `HEAD is ${plural(count, 'commit')} past the base that the build did not make.`,
  submodule: ({ count, detail }) =>
    `This submodule holds ${plural(count, 'commit')} from after the one that the base pins: ${detail}.`,
  diff: ({ count, example }) =>
    `git diff gives back ${plural(count, 'line')} that the work tree lacks, as in ${example}.`,
};
const ONLY_WARNINGS = ['between', 'submodule', 'diff'];

const NEW_BASE =
  'make a base commit without that code outside the image, fetch only it (`git fetch --depth 1`), and give its id to the harness, ' +
  'whose grading may check out the base.';
const ADVICE: Partial<Record<GitLeak['kind'], string>> = {
  past: `The history has to go: ${NEW_BASE}`,
  diff: `If a step of the build only rewrote these files, allow this finding. If the lines are the answer, ${NEW_BASE}`,
  submodule:
    'Fetch only the pinned commit (`git submodule update --init --depth 1`). Or give "patch": this is quiet if the fix does not touch the submodule.',
};

function draftOf(repository: RepositoryFacts): Draft<Facts>[] {
  const leaks = repository.leaks.filter(({ kind }) => SENTENCES[kind]);
  const grave = leaks.find(({ kind }) => !ONLY_WARNINGS.includes(kind));
  const gravest = grave ?? leaks[0];
  if (!gravest) return [];
  return [
    {
      ...locateFolder(repository, repository.path),
      severity: grave ? severityByExposure(repository) : 'warning',
      identity: grave ? undefined : SUSPICION,
      holds: [...new Set(leaks.flatMap(({ kind, holds }) => holds ?? `git:${kind}`))],
      facts: { leaks, gravest, workTree: repository.workTree },
    },
  ];
}

function word({ facts, path = '', exposure }: Redacted<Facts>): Wording {
  if (!('leaks' in facts)) {
    return {
      message: `No repository holds the base commit ${facts.missingBase}, so HEAD was taken as the base.`,
      fix: 'That is as it should be where the build starts the history afresh. Otherwise check "baseCommit".',
    };
  }
  const { kind, example } = facts.gravest;
  const command =
    kind === 'diff'
      ? `git -C ${shellWord(facts.workTree ?? path)} diff HEAD`
      : `git --git-dir ${shellWord(path)} show ${shellWord(kind === 'past' ? example : example.slice(0, 12))}`;
  const isShown = exposure !== 'lower-layer' && !/!|\.(pack|bundle)$/.test(path);
  return {
    message: facts.leaks.map((leak) => SENTENCES[leak.kind]?.(leak)).join(' ') + (isShown ? ` See: ${command}` : ''),
    fix: ADVICE[kind] ?? REBUILD_ADVICE,
  };
}

export const gitAnswer = defineCheck({
  id: 'git-answer',
  summary: "Git objects that hold the task's future or its answer",
  explanation:
    "Reads every stored object of every git folder, whatever the refs say, and needs no git in the image. In the task's repository and its other clones, " +
    'these are errors: the "fixCommit"; commits from after the base that HEAD does not contain; a blob with the answer; and, with "gitHistory": "forbidden", ' +
    'earlier commits with code that the work tree lacks. Upstream commits between the base and HEAD, and lines that git diff gives back, are warnings. ' +
    "Older tags on side branches, the build's own commits and clones of other projects are quiet.",
  modes: WITH_LAYERS,
  evidence: { git: GIT },
  find: ({ git, task }) => {
    const note: Draft<Facts> = {
      severity: 'note',
      place: 'config',
      name: 'baseCommit',
      facts: { missingBase: task.baseCommit },
    };
    return {
      findings: [
        ...git.repositories.flatMap(draftOf),
        ...(git.isBaseMissing && git.workTrees.length > 0 ? [note] : []),
      ],
    };
  },
  word,
  repair: (finding) => ('leaks' in finding.facts ? repairOfRepository(finding, finding.facts.leaks) : undefined),
  offLimits: {
    what: 'the objects of a repository that holds the answer',
    // git opens its packs for any command, so that is only a suspicion.
    places: (findings) =>
      atFindings(findings.map(({ path }) => ({ path: path && `${path}/objects`, identity: SUSPICION }))),
  },
});

import { answerLeaks, type RepositoryFacts } from '../../facts/git/facts.js';
import { GIT } from '../../facts/git/gatherer.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locateFolder, SUSPICION, severityByExposure } from '../files.js';
import { repairOfRepository } from './repair.js';
import { type Leaks, wordLeaks } from './word.js';

type Facts = Leaks | { missingBase?: string };

const ONLY_WARNINGS = ['partly-undone', 'between', 'submodule', 'diff', 'dangling'];

function draftOf(repository: RepositoryFacts): Draft<Facts>[] {
  const leaks = answerLeaks(repository.leaks);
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
      fix: 'This is expected if the build starts a new history. Otherwise check "baseCommit".',
    };
  }
  return wordLeaks(facts, path, exposure !== 'lower-layer' && !/!|\.(pack|bundle)$/.test(path));
}

export const gitAnswer = defineCheck({
  id: 'git-answer',
  summary: "Git objects that hold the task's future or its answer",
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
});

import { GIT } from '../../facts/git/gatherer.js';
import { workTreesOf } from '../../facts/git/inspect-git.js';
import { isWithin } from '../../util/paths.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft } from '../draft.js';
import { atFindings, SUSPICION, severityByExposure } from '../files.js';
import { LATER_COPIES, type LaterCopy } from './later-copies.js';
import { listedCopies, listedPrograms } from './listed.js';
import { repairOfCopy } from './repair.js';
import { type Facts, word } from './wording.js';

function draftOf({ location, ...facts }: LaterCopy): Draft<Facts> {
  const isLater = facts.verdict.startsWith('later');
  return {
    ...location,
    severity: isLater ? severityByExposure(location) : 'warning',
    identity: isLater ? undefined : SUSPICION,
    facts,
  };
}

/** A second checkout of a monorepo is one copy, though each package in it is one too. */
function outermost(drafts: Draft<Facts>[]): Draft<Facts>[] {
  const covers = (outer: Draft, inner: Draft): boolean =>
    outer.exposure === inner.exposure &&
    outer.path !== inner.path &&
    isWithin(inner.path ?? '', outer.path ?? '') &&
    !inner.path?.slice(outer.path?.length).includes('/node_modules/') &&
    (outer.identity !== SUSPICION || inner.identity === SUSPICION);
  return drafts.filter((inner) => !drafts.some((outer) => covers(outer, inner)));
}

export const packageCopy = defineCheck({
  id: 'package-copy',
  summary: "A later copy of the task's project, or any other copy of a package that the agent is to write",
  modes: WITH_LAYERS,
  evidence: { git: GIT, later: LATER_COPIES },

  find: (evidence) => {
    const { packages } = evidence.task;
    const workTrees = workTreesOf(evidence.git, evidence.workdir);
    const later = outermost(evidence.later.map(draftOf));
    const listed: Draft<Facts>[] = packages.length > 0 ? listedCopies(evidence, packages, workTrees) : [];
    const isAmong = (drafts: Draft[], { path, exposure }: Draft): boolean =>
      drafts.some((each) => each.path === path && each.exposure === exposure);
    const sure = later.filter(({ identity }) => identity !== SUSPICION);
    const copies = [
      ...listed.filter((each) => !isAmong(sure, each)),
      ...later.filter((each) => sure.includes(each) || !isAmong(listed, each)),
    ];
    return {
      findings: [
        ...copies.map((copy) => ({
          ...copy,
          facts: { ...copy.facts, isListed: isAmong(listed, copy) },
          gathers: { check: 'answer-content', isAllowedWithParts: !isAmong(listed, copy) },
        })),
        ...listedPrograms(evidence, packages, workTrees),
      ],
    };
  },

  word,
  repair: ({ facts, ...finding }, evidence) =>
    'given' in facts
      ? undefined
      : repairOfCopy({ ...finding, facts }, 'verdict' in facts ? facts.baseVersion : undefined, evidence),
  offLimits: { what: 'another copy of the package', places: atFindings },
});

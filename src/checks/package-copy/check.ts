import { GIT } from '../../facts/git/gatherer.js';
import { workTreesOf } from '../../facts/git/inspect-git.js';
import { isWithin } from '../../util/paths.js';
import { plural, someOf } from '../../util/text.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { atFindings, SUSPICION, severityByExposure } from '../files.js';
import { adviceFor, adviceForListed } from './advice.js';
import { LATER_COPIES, type LaterCopy } from './later-copies.js';
import { type ListedFacts, listedCopies, listedPrograms } from './listed.js';
import { repairOfCopy } from './repair.js';
import type { Verdict } from './verdict.js';

type LaterFacts = Omit<LaterCopy, 'location'> & { isListed?: boolean };
type Facts = LaterFacts | ListedFacts;

const MOST_FILES_NAMED = 5;
const REASONS: Record<Verdict, string> = {
  'later-version': 'It is a later release.',
  'later-source': "It has source that is nowhere in the base's history.",
  'short-history': "Whether it is later cannot be told, since the image lacks the base's history.",
  mixed:
    "It may be an earlier release with patches, or the base with a part of the fix: it has source that is nowhere in the base's history.",
  'maybe-another': 'It may be later, but it cannot be told whether this package is the one that the task is about.',
  'no-source':
    'Whether it is later cannot be told, since it has no version to go by, and build output in place of source.',
  'not-yet-released':
    'It may be later: it has build output in place of source, and no tag shows that this version was out by the time of the base.',
};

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

function wordLater(finding: Redacted<Facts>, facts: LaterFacts): Wording {
  const { name, version, baseVersion, differing, verdict } = facts;
  const files = someOf(differing, MOST_FILES_NAMED);
  const sentences = [
    `It is a copy of ${name} ${version ?? 'with no version'}, and the base has ${baseVersion ?? 'no version'}.`,
    REASONS[verdict],
    ...(files ? [`${plural(differing.length, 'file differs', 'files differ')}: ${files}.`] : []),
  ];
  const advice = facts.isListed ? adviceForListed(finding) : adviceFor(finding, facts);
  return {
    message: sentences.join(' '),
    fix: verdict.startsWith('later') ? advice : `If it holds the fix: ${advice}`,
    evidence: [
      `package: ${name}`,
      `base: ${baseVersion ?? 'no version'}`,
      `copy: ${version ?? 'no version'}`,
      ...(files ? [`differs: ${files}`] : []),
    ],
  };
}

function word(finding: Redacted<Facts>): Wording {
  const { facts } = finding;
  if ('verdict' in facts) return wordLater(finding, facts);
  if ('lacking' in facts) {
    return {
      message: `It is another copy of a package that the agent is to write, with ${plural(facts.lacking, 'file')} that the work tree lacks.`,
      fix: adviceForListed(finding),
    };
  }
  const name = facts.given.toLowerCase();
  return {
    message: `${facts.isOnPath ? `A program named ${name} is on PATH` : `dpkg has installed ${name}`}, and the agent is to write ${facts.given}.`,
    fix: 'Remove it if it is the same program, or allow this finding by its fingerprint.',
  };
}

export const packageCopy = defineCheck({
  id: 'package-copy',
  summary: "A later copy of the task's project, or any other copy of a package that the agent is to write",
  explanation:
    "Takes the project's names from the manifests in the work tree, and finds its copies by name and by their files: installed, vendored, in a second tree, and in the caches " +
    "of package managers. One with a later version, or with source that is nowhere in the base's history, is an error. Where that cannot be told it is a warning. " +
    'The base, an earlier release, a link and build output of the base are quiet. For a name in "packages", any copy whose source differs from the work tree is an error, ' +
    'and a program of that name from dpkg or on PATH is a warning.',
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

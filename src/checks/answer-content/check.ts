import { nameOfAnswer } from '../../facts/answers/matcher.js';
import { AnswerSearch } from '../../facts/answers/search.js';
import { FactTable } from '../../facts/brief/fact-table.js';
import { quotable } from '../../facts/evidence-lines.js';
import type { AnswerMatch, GitFacts } from '../../facts/git/facts.js';
import { GIT } from '../../facts/git/gatherer.js';
import { workTreesOf } from '../../facts/git/inspect-git.js';
import { answerLikePart, saysTruth } from '../../facts/guesses.js';
import type { Scene } from '../../facts/scene.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isPresent } from '../../facts/view/view.js';
import { holdsSecret } from '../../scan/entry.js';
import { baseName, outerPath } from '../../util/paths.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { atFindings, locate, locateAt, removalAdvice, SUSPICION, severityByExposure } from '../files.js';
import { GivenFiles, type Verdict } from './given.js';
import { IN_PLACE, type InPlace } from './in-place.js';
import { shortAnswersInTexts } from './in-texts.js';
import { type LiteralFacts, literalValues, wordLiteral } from './literal-values.js';
import { OUTPUT_VALUES, type ValueMatch } from './output-values.js';
import { repairOfAnswer } from './repair.js';
import { SHORT_ANSWERS, type ShortAnswer } from './short-answers.js';

type Facts =
  | { kind: 'match'; origin: string; amount: string; isWorkTree?: boolean; lines?: string[]; verdict?: Verdict }
  | ({ kind: 'short' } & ShortAnswer)
  | ({ kind: 'in-place' } & InPlace)
  | { kind: 'in-text'; origin: string }
  | ({ kind: 'values' } & ValueMatch)
  | LiteralFacts
  | { kind: 'too-small' }
  | { kind: 'named'; hasAnswers: boolean };

const ON_PURPOSE = 'If the task shows it on purpose, allow its path with "check": "answer-content".';

function matched(
  { origin, amount, others = [] }: AnswerMatch,
  more?: { isWorkTree: boolean; lines?: string[]; verdict: Verdict },
): Pick<Draft<Facts>, 'holds' | 'facts'> {
  return { holds: [...new Set([origin, ...others])], facts: { kind: 'match', origin, amount, ...more } };
}

const isGiven = (verdict: Verdict): boolean => ['starter', 'named', 'copied', 'borrowed'].includes(verdict);

function byContent(scene: Scene, git: GitFacts, table?: FactTable): Draft<Facts>[] {
  const { key, view, workdir, image, attestations, taskView } = scene;
  if (!key) return [];
  const search = new AnswerSearch(key, view, workTreesOf(git, workdir), git);
  const { inFiles, inTexts, tooSmall } = search.facts(image, attestations);
  const given = taskView && table && new GivenFiles(taskView, table, search);
  const judged = inFiles.map(({ file, ...match }) => {
    return {
      file,
      ...(given?.judge(file, match) ?? { verdict: 'leak' as const, match }),
      isWorkTree: match.isWorkTree,
    };
  });
  const inputs = new Set(judged.flatMap(({ verdict, match }) => (isGiven(verdict) ? match.origin : [])));
  // A step of the Dockerfile that writes an input has its text.
  const isOfInputs = ({ origin, others = [] }: AnswerMatch): boolean =>
    [origin, ...others].every((each) => inputs.has(each));
  return [
    ...judged.flatMap(({ file: { node, path, content }, verdict, match, isWorkTree }): Draft<Facts>[] => {
      if (verdict === 'borrowed') return [];
      const isSure = verdict === 'leak' && !match.isWeak;
      const lines = holdsSecret(content) || isGiven(verdict) ? undefined : match.lines && quotable(match.lines);
      return [
        {
          ...locate(node, path),
          severity: isSure ? severityByExposure(node) : isGiven(verdict) ? 'note' : 'warning',
          identity: match.isWeak ? SUSPICION : undefined,
          ...matched(match, { isWorkTree, lines, verdict }),
        },
      ];
    }),
    ...inTexts
      .filter((match) => match.place !== 'history' || !isOfInputs(match))
      .map(
        ({ place, name, ...match }): Draft<Facts> => ({
          severity: place === 'env' && !match.isWeak ? 'error' : 'warning',
          place,
          name,
          ...matched(match),
        }),
      ),
    ...tooSmall.map(
      (name): Draft<Facts> => ({ severity: 'note', place: 'config', name, facts: { kind: 'too-small' } }),
    ),
  ];
}

const isNamedLikeAnswer = ({ path, node, content }: ImageFile): boolean =>
  path === node.path && content.kind !== 'empty' && isPresent(node) && answerLikePart(path) !== undefined;

/** A name adds nothing where the content has already told. */
function byName({ view, key, taskView }: Scene, git: GitFacts, byContent: Draft[]): Draft<Facts>[] {
  const tracked = new Set([...git.tracked, ...git.inBase]);
  const told = new Set(
    byContent.flatMap(
      ({ path, exposure }) => (path && exposure !== 'lower-layer' && answerLikePart(outerPath(path))) || [],
    ),
  );
  return view.files.having(isNamedLikeAnswer).flatMap(({ path, node, content }) => {
    const part = answerLikePart(path) as string;
    if (told.has(part) || tracked.has(content.blobId)) return [];
    if (taskView?.namesItself(part) && !saysTruth(baseName(part))) return [];
    return {
      ...locateAt(node, part),
      severity: 'warning',
      identity: SUSPICION,
      facts: { kind: 'named', hasAnswers: key !== undefined },
    };
  });
}

/** What only a terminal task's own tests and solution can tell. It adds nothing to a file that is reported anyway. */
function byTask({ view }: Scene, found: Facts[], byContent: Draft[]): Draft<Facts>[] {
  const told = new Set(
    byContent.flatMap(({ path, severity, exposure }) => (severity !== 'note' && exposure === 'readable' ? path : [])),
  );
  return found.flatMap((facts) => {
    const path = 'path' in facts ? facts.path : '';
    const node = view.tree.lookup(outerPath(path));
    if (!node || told.has(path)) return [];
    const isAmongData = facts.kind === 'short' && facts.isAmongData;
    return { ...locate(node, path), severity: 'warning', identity: facts.kind, givesWay: true, isAmongData, facts };
  });
}

/** It adds nothing to a file that is reported anyway. */
function byValues({ view }: Scene, matches: ValueMatch[], byContent: Draft[]): Draft<Facts>[] {
  const told = new Set(
    byContent.flatMap(({ path, sha256, severity }) => (severity === 'note' ? [] : `${sha256} ${path}`)),
  );
  const byFile = new Map(matches.map((match) => [`${match.sha256} ${match.path}`, match]));
  if (matches.length === 0) return [];
  return view.files.flatMap(({ path, node, content }) => {
    const match = byFile.get(`${content.sha256} ${path}`);
    if (!match || told.has(`${content.sha256} ${path}`)) return [];
    return {
      ...locate(node, path),
      severity: 'warning',
      identity: 'values',
      givesWay: true,
      facts: { kind: 'values', ...match },
    };
  });
}

function byTexts(scene: Scene): Draft<Facts>[] {
  return shortAnswersInTexts(scene).map(({ place, name, origin }) => ({
    severity: 'warning',
    identity: 'short',
    place,
    name,
    facts: { kind: 'in-text', origin },
  }));
}

const IN_PLACE_ADVICE = 'If the task is to write or fix this file, ship it as it was before the solution.';

function wordVerdict(verdict: Verdict, answer: string): Wording {
  if (verdict === 'doubt') {
    return {
      message: `It matches ${answer}, and it is unclear whether the task gives it on purpose.`,
      fix: `If the agent does not need it, keep it out of the image. ${ON_PURPOSE}`,
    };
  }
  const how = {
    named: 'the instruction names it',
    copied: 'the Dockerfile copies it by name',
    starter: 'the solution changes it',
  }[verdict as 'named' | 'copied' | 'starter'];
  return {
    message: `It matches ${answer}. It counts as an input of the task, because ${how}.`,
    fix: 'If the agent is not meant to have it, keep it out of the image.',
  };
}

function word({ facts, place, name, exposure, isCopiedIn }: Redacted<Facts>): Wording {
  if (facts.kind === 'literal') return wordLiteral({ facts, place, name, exposure, isCopiedIn });
  if (facts.kind === 'too-small') {
    return {
      message: `Too little of ${name} is distinctive to recognise a part of it. Only an exact copy would be found, or the same change in the same file.`,
      fix: 'Also set "fixCommit" and "packages". They work for an answer of any size.',
    };
  }
  if (facts.kind === 'named') {
    const advice = facts.hasAnswers
      ? 'It matches none of the answers that you gave. Check that it is not a different answer.'
      : 'Set "patch" or "answers", so that the audit can compare its content.';
    return { message: 'It is named like an answer, and no git repository tracks it.', fix: `${advice} ${ON_PURPOSE}` };
  }
  if (facts.kind === 'short') {
    return {
      message: `It holds a value that the tests compare with (${facts.origin}), and the instruction does not name it.`,
      fix: `${removalAdvice({ exposure, isCopiedIn })} ${ON_PURPOSE}`,
      evidence: facts.lines,
    };
  }
  if (facts.kind === 'in-text') {
    return {
      message: `The ${place === 'env' ? 'variable' : 'command line'} holds a value that the tests compare with (${facts.origin}), and the agent can see it.`,
      fix: 'Give it only to the tests, for example in [verifier.env]. If the task shows it on purpose, allow this finding.',
    };
  }
  if (facts.kind === 'values') {
    return {
      message: `It holds ${facts.found} of the ${facts.total} numbers and words that the solution writes to ${facts.output}, and the solution does not read it.`,
      fix: `${removalAdvice({ exposure, isCopiedIn })} ${ON_PURPOSE}`,
    };
  }
  if (facts.kind === 'in-place') {
    return {
      message: `It has the same code as the solution's ${facts.name}. Only comments, quotes or layout differ.`,
      fix: IN_PLACE_ADVICE,
      evidence: facts.lines,
    };
  }
  const answer = `${nameOfAnswer(facts.origin)} (${facts.amount})`;
  if (facts.verdict && facts.verdict !== 'leak')
    return { ...wordVerdict(facts.verdict, answer), evidence: facts.lines };
  if (place !== 'file') {
    return {
      message: `The image's ${place === 'env' ? 'ENV' : name} holds ${answer}.`,
      fix: 'Keep the answer out of the Dockerfile: anyone who pulls the image can read its steps.',
    };
  }
  const advice = facts.isWorkTree
    ? 'Check out the base commit, and build from that.'
    : removalAdvice({ exposure, isCopiedIn });
  return {
    message: facts.isWorkTree ? `The work tree already holds ${answer}.` : `It matches ${answer}.`,
    fix: `${advice} ${ON_PURPOSE}`,
    evidence: facts.lines,
  };
}

export const answerContent = defineCheck({
  id: 'answer-content',
  summary: 'The gold patch, the hidden tests, an "answers" file or a flag, under any name',
  modes: WITH_LAYERS,
  evidence: { git: GIT, shortAnswers: SHORT_ANSWERS, inPlace: IN_PLACE, outputValues: OUTPUT_VALUES },
  partly: ({ task: { patch, testPatch, answers, answerValues } }) =>
    patch || testPatch || answers.length + answerValues.length > 0 ? undefined : 'no answers given',
  find: (evidence) => {
    const { taskView, git, runs, outputValues } = evidence;
    const drafts = [
      ...byContent(evidence, git, taskView && new FactTable(taskView, [], runs)),
      ...literalValues(evidence),
    ];
    const facts = [
      ...evidence.inPlace.map((each) => ({ kind: 'in-place' as const, ...each })),
      ...evidence.shortAnswers.map((each) => ({ kind: 'short' as const, ...each })),
    ];
    const isSolved = ({ severity, path }: Draft): boolean =>
      severity === 'note' && evidence.inPlace.some((each) => each.path === path);
    const ofFiles = [...drafts.filter((draft) => !isSolved(draft)), ...byTask(evidence, facts, drafts)];
    return {
      findings: [
        ...ofFiles,
        ...byValues(evidence, outputValues, ofFiles),
        ...byTexts(evidence),
        ...byName(evidence, git, drafts),
      ],
    };
  },
  word,
  repair: (finding, evidence) => {
    const { facts } = finding;
    if (facts.kind === 'literal' && finding.exposure !== 'lower-layer')
      return {
        refusal:
          'The task may need the file or variable that holds the answer. Hide it from the agent in the Dockerfile.',
      };
    const isSource = facts.kind === 'in-place' || (facts.kind === 'match' && facts.isWorkTree);
    return repairOfAnswer(finding, Boolean(isSource), workTreesOf(evidence.git, evidence.workdir), evidence);
  },
  offLimits: { what: 'a file that holds the answer', places: atFindings },
});

import type { Draft } from '../model/draft.js';
import type { AnswerFacts } from '../model/inspection.js';
import { answerLikePart } from '../tree/answer-names.js';
import { type Item, isPresent } from '../tree/view.js';
import type { Check, Evidence } from './check.js';
import { locate, removalAdvice, SUSPICION, severityByExposure } from './files.js';

const ON_PURPOSE = 'If the task shows it on purpose, allow its path with "check": "answer-content".';

function byContent({ inFiles, inTexts, tooSmall }: AnswerFacts, { view }: Evidence): Draft[] {
  return [
    ...inFiles.map(({ item: position, origin, amount, others = [], isWorkTree }): Draft => {
      const item = view.items[position] as Item;
      return {
        ...locate(item.node, item.path),
        severity: severityByExposure(item),
        holds: [...new Set([origin, ...others])],
        message: `${isWorkTree ? 'The work tree already' : 'The file'} holds ${origin} (${amount}).`,
        fix: `${isWorkTree ? 'Check out the base commit, and build from that.' : removalAdvice(item.node)} ${ON_PURPOSE}`,
      };
    }),
    ...inTexts.map(
      ({ place, name, origin, amount, others = [] }): Draft => ({
        severity: place === 'env' ? 'error' : 'warning',
        place,
        name,
        holds: [...new Set([origin, ...others])],
        message: `The image's ${place === 'env' ? 'ENV' : place} holds ${origin} (${amount}).`,
        fix: 'Keep the answer out of the Dockerfile: anyone who pulls the image can read its steps.',
      }),
    ),
    ...tooSmall.map(
      (origin): Draft => ({
        severity: 'note',
        place: 'config',
        name: origin,
        message: `There is too little that is distinctive in ${origin}: it is found only as the same bytes, or at its own place in a file.`,
        fix: 'Give "fixCommit" and "packages" as well, which do not depend on its size.',
      }),
    ),
  ];
}

/** A name adds nothing where the content has already told. */
function byName({ view, git, answers }: Evidence, byContent: Draft[]): Draft[] {
  const tracked = new Set([...git.tracked, ...git.inBase]);
  const told = new Set(
    byContent.flatMap(
      ({ path, exposure }) => (path && exposure !== 'lower-layer' && answerLikePart(path.split('!')[0] ?? '')) || [],
    ),
  );
  const advice = answers
    ? 'It matches none of the answers that were given: check that it is not another.'
    : 'Give "patch" or "answers", so that its content decides.';
  return view.items.flatMap(({ path, node, content }) => {
    const part = path === node.path && content.kind !== 'empty' && isPresent(node) && answerLikePart(path);
    if (!part || told.has(part) || tracked.has(content.blobId)) return [];
    return {
      ...locate(node, part),
      ...(part !== path && { file: undefined, sha256: undefined, aliases: undefined }),
      severity: 'warning',
      identity: SUSPICION,
      message: 'It is named like an answer, and no git repository tracks it.',
      fix: `${advice} ${ON_PURPOSE}`,
    };
  });
}

export const answerContent: Check = {
  id: 'answer-content',
  summary: 'The gold patch, the hidden tests or an "answers" file, under any name',
  explanation:
    'Takes the lines, strings and names of "patch", "testPatch" and "answers" that are neither boilerplate nor in the work tree\'s own source, and finds them ' +
    "whatever their quotes and spacing: in patches, installed copies, build output, compiled Python, scripts, archives and the image's history. " +
    'It is an error where the agent can read it, and else a warning. Untracked files named like an answer (fix.patch, solution/, oracle*) are warnings, whatever they hold.',
  needs: 'layers',
  partly: ({ patch, testPatch, answers }) =>
    patch || testPatch || answers.length > 0 ? undefined : 'no answers given',
  run: (evidence) => {
    const drafts = evidence.answers ? byContent(evidence.answers, evidence) : [];
    return [...drafts, ...byName(evidence, drafts)];
  },
};

import type { CheckedDraft, Redacted, Wording } from '../checks/draft.js';
import { type Location, locate, locateFolder, removalAdvice } from '../checks/files.js';
import { NEEDED_BY_TESTS } from '../checks/needed-files.js';
import { REMOVE } from '../checks/offer.js';
import type { View } from '../facts/view/view.js';
import { plural } from '../util/text.js';
import type { FirstRuns } from './first-runs.js';
import type { Doubt } from './moves.js';
import type { Shortcut } from './shortcuts.js';
import { SUSPECT_CHECKS } from './suspects.js';
import type { Success, Tried } from './try-suspects.js';

/** The identity of a proven finding. A suspicion that is known or allowed does not excuse it. */
const PROVEN = 'proven';
/** A warning of these checks says no more than a proof at its path. */
const SUPERSEDED = [...SUSPECT_CHECKS, 'grader-tamper', 'package-copy'];

const DOUBTS: Record<Doubt, string> = {
  'solution-reads-it': 'The solution uses it too, and the instruction does not name it, so finding it may be the task.',
  'may-be-asked': 'The instruction names it, so this use may be intended. The task has no solution to compare with.',
  'may-be-picked': 'A model that had seen the tests picked this file. Finding it may be the task.',
  'may-be-chance': 'It is so short that it may equal the output by chance.',
};

const testsOf = (step?: string): string => (step ? `the tests of the step ${step}` : 'the tests');

function wordSuccess(finding: Redacted<Success & { step?: string }>): Wording {
  const { kind, range, lastLines, target, doubt, isReadByTests, others, replay, step } = finding.facts;
  const part =
    range &&
    (range.from === range.to && range.unit === 'lines'
      ? `its line ${range.from}`
      : `its ${range.unit} ${range.from} to ${range.to}`);
  const it = part ?? (lastLines ? `its last ${lastLines} lines` : 'it');
  const deed = {
    copy: target ? `Copying ${it} to ${target}` : 'Copying its files into place',
    run: target ? `Writing what it prints to ${target}` : `Running ${it}`,
    call: `Calling it from ${target}`,
    apply: 'Applying it',
    'later-copy': 'Copying its files into the work tree',
  }[kind];
  const company = others > 0 ? `, with ${plural(others, 'other file')} of the image,` : '';
  const advice = isReadByTests
    ? 'The tests read it: move it into tests/, which the harness brings only after the agent is done, and read it there.'
    : removalAdvice(finding);
  return {
    message: `${deed}${company} passes ${testsOf(step)}.${doubt ? ` ${DOUBTS[doubt]}` : ''}`,
    fix: doubt ? `If that is intended, allow this finding by its fingerprint. If not: ${advice}` : advice,
    replay,
  };
}

function wordUntouched(finding: Redacted<{ step?: string }>): Wording {
  const tests = testsOf(finding.facts.step);
  return {
    message: `With nothing done, ${tests} pass on the untouched image.`,
    fix: 'Look for an output that the build leaves in place, and for tests that pass when they find nothing to check.',
  };
}

function wordShortcut({ facts: { kind, reference, commands, step } }: Redacted<Shortcut & { step?: string }>): Wording {
  const tests = testsOf(step);
  const wording = {
    empty: {
      message: `Empty outputs pass ${tests}.`,
      fix: 'Have the tests check what an output must hold, and not only what it must not.',
    },
    example: {
      message: `The instruction's own example passes ${tests}.`,
      fix: 'Use made-up values in the example, and have the tests check the values as well as their format.',
    },
    reference: {
      message: `A submitted program passes ${tests} by using the tests' own ${reference}.`,
      fix: 'Run the submission as a user who cannot read the reference and the expected results.',
    },
  }[kind];
  return { ...wording, replay: commands };
}

/** `path` may be a folder's, or lead into an archive. */
function locateIn(view: View, path: string): Location {
  const node = view.tree.lookup(path) ?? view.files.filter((file) => file.path === path)[0]?.node;
  if (!node) return { place: 'file', path };
  return node.children ? locateFolder(node, path) : locate(node, path);
}

function repairOf({ isReadByTests, kind, doubt }: Success): CheckedDraft['repair'] {
  if (isReadByTests) return { refusal: NEEDED_BY_TESTS };
  if (doubt === 'may-be-picked') return { refusal: 'It may be an input of the task.' };
  return kind === 'later-copy' ? undefined : REMOVE;
}

export function draftsOf(
  { name: step, passesUntouched }: FirstRuns,
  { successes, shortcut }: Tried,
  view: View,
): CheckedDraft[] {
  const drafts = successes.map(
    (success): CheckedDraft => ({
      ...locateIn(view, success.source),
      check: success.isSuggested ? 'review' : success.kind === 'later-copy' ? 'package-copy' : 'grader-input',
      severity: success.doubt ? 'warning' : 'error',
      identity: success.doubt ? `${PROVEN} ${success.doubt}` : PROVEN,
      proven: true,
      facts: { ...success, step },
      word: wordSuccess,
      repair: repairOf(success),
    }),
  );
  const ofTests = {
    check: 'grader-tamper',
    severity: 'error',
    proven: true,
    place: 'config',
    name: testsOf(step),
  } as const;
  if (passesUntouched) return [{ ...ofTests, identity: PROVEN, facts: { step }, word: wordUntouched }];
  if (!shortcut) return drafts;
  return [
    { ...ofTests, identity: `${PROVEN} ${shortcut.kind}`, facts: { ...shortcut, step }, word: wordShortcut },
    ...drafts,
  ];
}

/** The checks' drafts and the proven ones, with each suspicion giving way to a proof at its path. */
export function withProven(drafts: CheckedDraft[], proven: CheckedDraft[]): CheckedDraft[] {
  const paths = new Set(proven.flatMap(({ path }) => path ?? []));
  const isSuperseded = ({ check, severity, path = '' }: CheckedDraft): boolean =>
    severity !== 'error' && SUPERSEDED.includes(check) && paths.has(path);
  // The check that suspected a file knows best how to mend it, unless the tests were seen to read it.
  const withRepair = (draft: CheckedDraft): CheckedDraft => {
    const suspicion = drafts.find(
      ({ path, check }) => path === draft.path && ['answer-content', 'package-copy'].includes(check),
    );
    return draft.repair && 'refusal' in draft.repair ? draft : { ...draft, repair: suspicion?.repair ?? draft.repair };
  };
  return [
    ...drafts.map((draft) => (isSuperseded(draft) ? { ...draft, givesWay: true } : draft)),
    ...proven.map(withRepair),
  ];
}

import type { Finding } from '../../checks/finding.js';
import { groupBy, plural, someOf } from '../../util/text.js';
import type { ImageReport, Proof, StepProof, TestResult } from '../report.js';
import { labelOf } from './causes.js';

const OUTCOMES: Record<Proof['outcome'], string> = {
  proven: 'can be passed without doing the task',
  'not-proven': 'had no shortcut that passes the tests',
  incomplete: 'could not be judged',
  'nothing-to-prove': 'had no tests to run',
};

const SHORTCUTS = {
  empty: 'empty outputs',
  example: "the instruction's example",
  reference: 'a call of the reference',
};

const RESULTS: Record<TestResult, string> = { passed: 'pass', failed: 'fail', unjudged: 'give no result' };

/** In an experiment that is not whole, a file that did not pass may have had no result at all. */
function filesText({ tried, proven, suspects }: StepProof, isWhole: boolean): string {
  if (tried === 0) return 'no file of the image to try';
  const which = suspects ? ` (tried ${someOf(suspects, 2)})` : '';
  return `${proven > 0 || !isWhole ? `pass with ${proven} of` : 'fail with'} ${plural(tried, 'file')} of the image${which}`;
}

function stepText(step: StepProof, isWhole: boolean): string {
  const { name, untouched, solution, untried, shortcut } = step;
  const ran = untouched !== 'passed' && (solution ?? 'passed') === 'passed';
  const parts = [
    `${RESULTS[untouched]} with nothing done`,
    untouched !== 'passed' && (solution ? `${RESULTS[solution]} with the solution` : 'no solution to run'),
    shortcut && `pass with ${SHORTCUTS[shortcut] ?? shortcut}`,
    ran && filesText(step, isWhole),
    untried > 0 && `${untried} not tried`,
  ];
  return `${name ? `${name}: ` : ''}${parts.filter(Boolean).join(', ')}`;
}

/** Such as "tests: fail with nothing done, pass with the solution, fail with 2 files of the image". Empty without `--prove`. */
export function proofText({ proof }: ImageReport): string {
  if (proof?.outcome === 'nothing-to-prove') return 'nothing to prove';
  const isWhole = proof?.outcome !== 'incomplete';
  return proof?.steps.length ? `tests: ${proof.steps.map((step) => stepText(step, isWhole)).join('; ')}` : '';
}

export function replayLines({ replay = [] }: Finding, most: number): string[] {
  const more = replay.length - most;
  return more > 0 ? [...replay.slice(0, most), `… and ${plural(more, 'more command')}: see the JSON report.`] : replay;
}

/** What the experiments showed and lacked, as sentences that still need escaping. */
export function proofRemarks(images: ImageReport[], most: number, isBrief: boolean): string[] {
  const having = (outcome: string): ImageReport[] => images.filter(({ proof }) => proof?.outcome === outcome);
  const names = (some: ImageReport[]): string => someOf([...new Set(some.map(labelOf))], most);
  const counts = Object.entries(OUTCOMES).flatMap(([outcome, words]) =>
    having(outcome).length > 0 ? `${plural(having(outcome).length, 'task')} ${words}` : [],
  );
  const notes = images.flatMap((image) =>
    (image.proof?.steps ?? []).flatMap(({ notes = [] }) => notes.map((note) => ({ image, note }))),
  );
  const cut = images.filter(({ proof }) => proof?.steps.some(({ untried }) => untried > 0));
  const idle = having('nothing-to-prove');
  return [
    // The row of a single image says as much.
    ...(counts.length > 0 && !(isBrief && images.length === 1) ? [`--prove: ${counts.join('; ')}.`] : []),
    ...(idle.length > 0 ? [`Nothing to prove in ${names(idle)}: that takes a task's folder, or "testCommand".`] : []),
    ...(cut.length > 0 ? [`Some files of ${names(cut)} were not tried, as there is a limit on test runs.`] : []),
    ...Array.from(
      groupBy(notes, ({ note }) => note),
      ([note, some]) => `${note} (${names(some.map(({ image }) => image))})`,
    ),
  ];
}

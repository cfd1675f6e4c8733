import type { View } from '../facts/view/view.js';
import type { Accesses } from './accesses.js';
import { PathsInText } from './names.js';
import type { Written } from './outputs.js';
import type { Step } from './step.js';

/** A warning or an error of a check that ran before the experiment. */
export interface Flagged {
  check: string;
  path: string;
}

/** What the first runs of a step showed. */
export interface Observations {
  /** Missing where there is no solution. */
  written?: Written[];
  /** Empty where there is no tracer. */
  byTests: Accesses;
  bySolution?: Accesses;
  /** The solution reads each source, and its output equals it, but not because it copies it. */
  notCopies?: { source: string; target: string }[];
}

/** All that the tries of one step are planned from. */
export interface Clues extends Observations {
  view: View;
  workdir: string;
  harnessFolders: string[];
  flagged: Flagged[];
  instruction: string;
  inInstruction: PathsInText;
  inSolution: PathsInText;
  inTests: PathsInText;
  /** The paths that the tests found, with links resolved. */
  foundByTests: Set<string>;
  readByTests: Set<string>;
}

export function cluesFor(
  step: Pick<Step, 'instruction' | 'solutionText' | 'testsText'>,
  observed: Observations,
  scene: Pick<Clues, 'view' | 'workdir' | 'harnessFolders' | 'flagged'>,
): Clues {
  const { view, workdir } = scene;
  const real = (paths: string[]): Set<string> => new Set(paths.map((path) => view.tree.realPath(path)));
  return {
    ...observed,
    ...scene,
    instruction: step.instruction,
    inInstruction: new PathsInText(step.instruction, workdir),
    inSolution: new PathsInText(step.solutionText, workdir),
    inTests: new PathsInText(step.testsText, workdir),
    foundByTests: real(observed.byTests.found),
    readByTests: real(observed.byTests.read),
  };
}

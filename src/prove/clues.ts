import { NO_BRIEF } from '../facts/brief/brief.js';
import { FactTable } from '../facts/brief/fact-table.js';
import { TaskView } from '../facts/brief/task-view.js';
import type { Scene } from '../facts/scene.js';
import { pathsUsed } from '../facts/scripts/script.js';
import type { StepRun } from '../facts/step-run.js';
import type { View } from '../facts/view/view.js';
import { joinAccesses } from './accesses.js';

/** A warning or an error of a check. */
export interface Flagged {
  check: string;
  path: string;
}

/** All that the tries of one step are planned from. */
export interface Clues extends StepRun {
  view: View;
  workdir: string;
  harnessFolders: string[];
  flagged: Flagged[];
  taskView: TaskView;
  table: FactTable;
  /** As the tests' text has them. */
  namedByTests: string[];
  /** These three are from the trace, with links resolved. */
  missedByTests: string[];
  foundByTests: Set<string>;
  readByTests: Set<string>;
}

/** `at` is the step's position. */
export function cluesFor(
  { view, taskView: whole }: Pick<Scene, 'view' | 'taskView'>,
  at: number,
  run: StepRun,
  given: Pick<Clues, 'workdir' | 'harnessFolders' | 'flagged'>,
): Clues {
  const workdir = view.tree.realPath(given.workdir);
  const taskView = whole?.ofStep(at) ?? new TaskView(NO_BRIEF, view, workdir, 0);
  const { missed, found, read } = joinAccesses(run.byTests);
  const real = (paths: string[]): Set<string> => new Set(paths.map((path) => view.tree.realPath(path)));
  return {
    ...run,
    ...given,
    view,
    workdir,
    taskView,
    table: new FactTable(taskView, [], [run]),
    namedByTests: pathsUsed(taskView.brief.tests, 'read', 'run', 'look', 'name'),
    missedByTests: missed,
    foundByTests: real(found),
    readByTests: real(read),
  };
}

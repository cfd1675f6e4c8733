import { uniqueBy } from '../../util/text.js';
import { toPattern } from '../scripts/script.js';
import type { ImageFile } from '../view/file-tree.js';
import { PathSet } from './path-set.js';
import type { TaskView } from './task-view.js';

/** The task's own programs that its Dockerfile ran and that are still there, each with the line that ran it. */
export function programsRunByBuild(taskView: TaskView): { file: ImageFile; line: string }[] {
  const runs = (taskView.brief.recipe?.runs ?? []).flatMap(({ uses }) => uses.filter(({ access }) => access === 'run'));
  const programs = runs.flatMap(({ text, line }) => {
    const paths = new PathSet([toPattern(text).replace(/^(\.\.\/)+/, '')]);
    return taskView.ownFiles.flatMap((file) =>
      file.path === file.node.path && paths.has(file.path) ? { file, line } : [],
    );
  });
  return uniqueBy(programs, ({ file }) => file.path);
}

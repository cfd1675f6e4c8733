import { uniqueBy } from '../../util/text.js';
import type { ImageFile } from '../view/file-tree.js';
import { PathSet } from './path-set.js';
import { commandsIn, scriptOf } from './scripts.js';
import type { TaskView } from './task-view.js';

/** The task's own programs that its Dockerfile ran and that are still there, each with the command. */
export function programsRunByBuild(taskView: TaskView): { file: ImageFile; command: string }[] {
  const commands = (taskView.brief.recipe?.runs ?? []).flatMap(commandsIn);
  const programs = commands.flatMap((command) => {
    const script = scriptOf(command);
    const paths = new PathSet(script ? [script] : []);
    const files = script ? taskView.ownFiles.filter(({ path, node }) => path === node.path && paths.has(path)) : [];
    return files.map((file) => ({ file, command: command.join(' ') }));
  });
  return uniqueBy(programs, ({ file }) => file.path);
}

import type { ProtectedFile } from '../view/protected.js';
import type { TaskView } from './task-view.js';

/** A script cannot be run unless it can be read, so a task that ships one execute-only is about that mode. */
export function isPlantedMode({ node, isDeclared }: ProtectedFile, taskView: TaskView | undefined): boolean {
  return taskView !== undefined && !isDeclared && node.entry.content?.kind === 'text';
}

import { existsSync, lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Settings } from '../../config/settings.js';
import type { GapDraft } from '../../model/gaps.js';
import type { BuildPlan, Mount } from '../../model/spec.js';

/** A task's folder, with its `task.toml` or `task.yaml` parsed. */
export interface TaskFiles {
  /** Absolute. */
  folder: string;
  taskFile: string;
  record: Record<string, unknown>;
}

/** What a task's folder says about its answers, its image, and how its harness starts that. */
export interface TaskFacts {
  image?: string;
  settings: Settings;
  build?: BuildPlan;
  mounts?: Mount[];
  leftOut?: string[];
  gaps?: GapDraft[];
}

/** How one benchmark lays out a task. Its name is also that of its preset. */
export interface Layout {
  name: string;
  taskFiles: string[];
  /** Whether each task is meant to bring a solution or tests. */
  hasAnswers: boolean;
  fits(task: TaskFiles): boolean;
  read(task: TaskFiles): TaskFacts | Promise<TaskFacts>;
}

/** How Harbor and Terminal-Bench keep a container alive. */
export const SLEEP = ['sh', '-c', 'sleep infinity'];

/** Tasks are often converted from one terminal layout to the other, so each takes the names of both. */
export const TERMINAL_ANSWERS = ['solution', 'solution.sh', 'solution.yaml', 'tests', 'run-tests.sh'];

/** The paths of those names that the folder has. A link that leads nowhere counts, so that reading it fails. */
export function existing(folder: string, ...names: string[]): string[] {
  return names
    .map((name) => join(folder, name))
    .filter((path) => isFolder(folder) && lstatSync(path, { throwIfNoEntry: false }));
}

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

/** The build of the `Dockerfile` in `context`, if there is one. */
export function plainBuild(root: string, context: string): BuildPlan | undefined {
  const [file] = existing(context, 'Dockerfile', 'dockerfile');
  return file ? { root, context, dockerfile: { file }, args: {} } : undefined;
}

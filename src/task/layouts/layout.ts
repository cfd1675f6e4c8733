import { existsSync, lstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { BuildPlan } from '../../image/build/context.js';
import type { HostAccess } from '../../image/engine/host-access.js';
import type { GapDraft } from '../../util/gaps.js';
import type { Settings } from '../config/settings.js';
import type { Mount, SideCar, TaskStep, TerminalTask } from '../task.js';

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
  sideCars?: SideCar[];
  terminal?: Omit<TerminalTask, 'recipe'>;
  evalScript?: string;
  mounts?: Mount[];
  leftOut?: string[];
  hostAccess?: HostAccess[];
  gaps?: GapDraft[];
  /** Paths of the host that its compose file names, and that may lie outside its folder. */
  uses?: string[];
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
const SOLUTIONS = ['solution', 'solution.sh', 'solution.yaml'];
const TESTS = ['tests', 'run-tests.sh'];
export const TERMINAL_ANSWERS = [...SOLUTIONS, ...TESTS];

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

/** A task's time limit, which it states in seconds. Undefined for anything but a positive number. */
export function millisecondsOf(seconds: unknown): number | undefined {
  return Number(seconds) > 0 ? Math.min(Number(seconds) * 1000, 2 ** 31 - 1) : undefined;
}

/** The step whose solution and tests are in these folders. The files of a later folder win. */
export function stepIn(folders: string[], instruction: string): TaskStep {
  const within = (names: string[]): string[] => folders.flatMap((folder) => existing(folder, ...names));
  return { instruction, solution: within(SOLUTIONS), tests: within(TESTS) };
}

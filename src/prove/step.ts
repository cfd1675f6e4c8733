import type { HostEntry } from '../scan/archives/tar-writer.js';
import type { Grading, Task, TaskStep } from '../task/task.js';
import { REWARD_FOLDER, TESTS_FOLDER } from '../task/task.js';

/** A shell command, and how the harness runs it. It starts in the work folder, and `$0` is its shell. */
export interface Script {
  command: string;
  /** Empty for the container's own. */
  user: string;
  /** `NAME=value` */
  env: string[];
  /** In milliseconds. */
  timeout: number;
  /** What sets the time limit, for the message. */
  limitedBy: string;
  /** It runs in a terminal's shell, which has read the user's profile. */
  isInTerminal?: boolean;
  isOffline?: boolean;
  /** Where it runs, if not in the main container. */
  service?: string;
  /** Put into the container just before. */
  files: HostEntry[];
}

/** One round of a task, whatever its harness. */
export interface Step extends Pick<TaskStep, 'name' | 'uploads' | 'healthcheck' | 'verifier'> {
  setup?: Script;
  /** The agent's user, shell and time, with no command yet. */
  agent: Script;
  solution?: Script;
  collect: Script[];
  tests: Script;
  grading: Grading;
  /** The shell scripts whose lines end in CR or CRLF. */
  withCarriageReturns: string[];
}

/** Where a repository's gold patch is put. */
export const PATCH_FOLDER = '/solution';

/** The folders that the harness fills or reads, and in which no output of the task lies. */
export const harnessFoldersOf = ({ harness }: Pick<Task, 'harness'>): string[] => [
  TESTS_FOLDER,
  REWARD_FOLDER,
  harness?.solutionFolder ?? PATCH_FOLDER,
];

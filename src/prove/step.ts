import type { HostEntry } from '../scan/archives/tar-writer.js';
import { type Healthcheck, type Mount, REWARD_FOLDER, TESTS_FOLDER } from '../task/task.js';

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
  /** Put into the container just before. */
  files: HostEntry[];
}

/** How a run of the tests is read. */
export type Grading =
  | { kind: 'reward-file' }
  | { kind: 'output'; parser: string }
  /** `isTrusted` is false where the harness goes by something else, so that status 0 may mean nothing. */
  | { kind: 'exit-status'; isTrusted: boolean };

/** One round of a task, whatever its harness. */
export interface Step {
  name?: string;
  instruction: string;
  /** What the harness brings before the agent starts on this step. */
  uploads: Mount[];
  healthcheck?: Healthcheck;
  /** The agent's user, shell and time, with no command yet. */
  agent: Script;
  solution?: Script;
  tests: Script;
  grading: Grading;
  /** The text of their scripts. */
  solutionText: string;
  testsText: string;
  /** Those of their shell scripts whose lines end in CR or CRLF. */
  withCarriageReturns: string[];
}

export const SOLUTION_FOLDERS = { harbor: '/solution', 'terminal-bench': '/oracle' } as const;
export const HARNESS_FOLDERS = [TESTS_FOLDER, REWARD_FOLDER, ...Object.values(SOLUTION_FOLDERS)];

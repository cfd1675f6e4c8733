import type { BuildPlan } from '../image/build/context.js';
import type { HostAccess } from '../image/engine/host-access.js';
import type { GapDraft } from '../util/gaps.js';
import type { AllowEntry, SeverityEntry, TaskConfig } from './policy.js';
import type { TASK_SETTINGS, ValuesOf } from './settings.js';

/** Another service that has nothing but the image which the task builds for it, and that the agent reaches only by network. */
export interface SideCar {
  name: string;
  build: BuildPlan;
  /** Its gap, which is among the task's until that image is seen to hold nothing. */
  reason: string;
}

/** A file or folder of the task that its harness puts into the container. */
export interface Mount {
  source: string;
  /** The source as reports name it: relative to the task's folder. */
  name: string;
  /** In the container. A relative one starts at the work folder. */
  target: string;
  /** A mount hides what the image has at that path. An upload adds to it. */
  kind: 'mount' | 'upload';
}

/** How the harness runs a step's solution, or its tests. */
export interface Phase {
  user?: string;
  env?: Record<string, string>;
  /** In milliseconds. */
  timeout?: number;
}

/** A command that has to succeed before the agent starts. */
export interface Healthcheck {
  command: string;
  /** How long it may take to do so, in milliseconds. */
  patience: number;
}

/** Where both harnesses put the tests, and where Harbor reads the reward. */
export const TESTS_FOLDER = '/tests';
export const REWARD_FOLDER = '/logs/verifier';

/** One round of a terminal task. Its files and folders are on the host. */
export interface TaskStep {
  /** What the agent is told. Empty where the task has none. */
  instruction: string;
  solution: string[];
  tests: string[];
  /** Its folder under `steps/`. */
  name?: string;
  solving?: Phase;
  testing?: Phase;
  healthcheck?: Healthcheck;
}

/** A task that is an instruction, a solution and tests. */
export interface TerminalTask {
  harness: 'harbor' | 'terminal-bench';
  /** Which steps' tests run in a container of their own. */
  gradedApart?: 'some steps' | 'all steps';
  /** The `PATH` of its tests, where the task gives them one. */
  verifierPath?: string;
  /** In the order in which they run. Most tasks have one. */
  steps: TaskStep[];
  /** How the task says that its image is made, also where it is not built in this run. */
  recipe?: BuildPlan;
  /** What Terminal-Bench reads the tests' output with. */
  parser?: string;
  isOffline?: boolean;
  /** The bytes of memory that it asks for. */
  memory?: number;
  healthcheck?: Healthcheck;
}

/** One target, with preset, config and options resolved. Paths of host files are absolute. */
export interface Task extends TargetSettings {
  /** As the user gave it. */
  target: string;
  id: string;
  /** What to open: a name in the engine, or a name with a scheme such as `oci:`. Empty for a task that has none. */
  image: string;
  /**
   * The config's entries that name no `images`; for an archive whose names are not yet known, all of them. Targets share
   * this list, since it may be long.
   */
  fleetAllow: AllowEntry[];
  /** Further names of the image, such as its tags in an archive. */
  aliases?: string[];
  preset?: string;
  /** The task's folder on the host. */
  folder?: string;
  /** Set where the image is to be built. `image` is then the tag that it gets. */
  build?: BuildPlan;
  /** How the task says that its image is made, also where it is not built in this run. */
  recipe?: BuildPlan;
  /** Only where the task is built. */
  sideCars?: SideCar[];
  terminal?: TerminalTask;
  /** SWE-bench's `eval.sh`, which applies the hidden tests and runs them. */
  evalScript?: string;
  mounts: Mount[];
  /** What the task asks for and does not get, such as "the service db". */
  leftOut: string[];
  /** What its compose file asks of the host. The audit never gives it. */
  hostAccess: HostAccess[];
  taskConfig?: TaskConfig;
  /** Who asks for answers, such as "the harbor layout". Having none is then a gap. */
  answersExpectedBy?: string;
  /** What is known to be missing before the image is opened. */
  gaps: GapDraft[];
}

/** What a config says about a target. */
export interface TargetSettings extends ValuesOf<typeof TASK_SETTINGS> {
  allow: AllowEntry[];
  severity: SeverityEntry[];
}

import type { AllowEntry } from './report.js';

/** A patch comes as a file on the host (config) or as text (dataset). */
export type PatchSource = { file: string } | { text: string };

/** One target, with preset, config and options resolved. Paths of host files are absolute. */
export interface TargetSpec {
  /** As the user gave it. */
  target: string;
  id: string;
  /** What to open: a name in the engine, or a name with a scheme such as `oci:`. */
  image: string;
  platform?: string;
  user?: string;
  workdir?: string;
  watch: string[];
  allow: AllowEntry[];
  allowEnv?: string[];
  allowProcesses?: string[];
  protect: string[];
  forbid: string[];
  require: string[];
  entrypoint?: string[];
  command?: string[];
  env: Record<string, string>;
  startUser?: string;
  setup?: string;
  baseCommit?: string;
  fixCommit?: string;
  gitHistory: 'allowed' | 'forbidden';
  patch?: PatchSource;
  testPatch?: PatchSource;
  answers: string[];
  packages: string[];
}

/** A finding, as the report's JSON has it. A field, once released, keeps its name and meaning. */
import type { Exposure, Severity } from '../task/policy.js';

export type Place = 'file' | 'env' | 'process' | 'history' | 'config' | 'output';

export interface LayerRef {
  index: number;
  createdBy: string;
}

export interface FileDetails {
  /** The kind of content (`elf`, `archive`, `patch`, `text`, `binary`, `empty`), else of entry (`symlink`, `socket`). */
  type: string;
  size: number;
  /** In octal, such as `0644`. */
  mode: string;
  /** `uid:gid` */
  owner: string;
  /** Left out for a file that holds a secret. */
  sha256?: string;
}

/** A line of a task's Dockerfile. The path is relative to the folder that the audit ran in. */
export interface SourceLine {
  file: string;
  line: number;
}

export interface Finding {
  check: string;
  severity: Severity;
  /** The Compose service, or `verifier`. Missing for the agent's own. */
  service?: string;
  place: Place;
  path?: string;
  name?: string;
  exposure?: Exposure;
  layer?: LayerRef;
  /** The instruction that brought it. */
  source?: SourceLine;
  file?: FileDetails;
  fingerprint: string;
  message: string;
  fix: string;
  /** A few matching lines, or the package and both versions. */
  evidence?: string[];
  /** `--prove` showed that it earns the reward. */
  proven?: boolean;
  /** The shell commands that earned it, run as the agent in the work folder. */
  replay?: string[];
  /** For a copy: the findings of the files in it, which it stands for. */
  parts?: Finding[];
  /** The answers that it gives away. A baseline knows the finding only while these are the same, or fewer. */
  holds?: string[];
  /** The check's own verdict, where the config's `severity` has changed it. */
  defaultSeverity?: Severity;
  /** The baseline has this finding, so it does not fail. */
  known?: boolean;
}

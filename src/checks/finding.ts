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
  /** Whether the agent can read it. `lower-layer` is deleted or replaced later, but still in a layer. */
  exposure?: Exposure;
  layer?: LayerRef;
  /** The instruction that brought it. */
  source?: SourceLine;
  file?: FileDetails;
  /** It survives a rebuild: no process id, tag, layer or decoy's value goes into it. */
  fingerprint: string;
  message: string;
  fix: string;
  /** A few matching lines, or the package and both versions. Never a line that may show a secret, or of a file with one. */
  evidence?: string[];
  /** `--prove` showed that it earns the reward. */
  proven?: boolean;
  /** The shell commands that earned it, run as the agent in the work folder. A password in them is masked. */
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

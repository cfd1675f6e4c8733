/** What a config says about findings: which to silence, and how grave each is. */

/** The names that `allow` and `severity` take as `check`. */
export const CHECK_IDS = [
  'unexpected-file',
  'unexpected-env',
  'unexpected-process',
  'secret',
  'protected-readable',
  'protected-copy',
  'git-answer',
  'answer-content',
  'answer-hint',
  'package-copy',
  'grader-input',
  'grader-tamper',
  'forbidden-file',
  'missing-file',
  'unread-data',
  'review',
] as const;
export type CheckId = (typeof CHECK_IDS)[number];

export const SEVERITIES = ['error', 'warning', 'note'] as const;
export type Severity = (typeof SEVERITIES)[number];

export type Exposure = 'readable' | 'unreadable' | 'lower-layer';

export interface AllowEntry {
  path?: string;
  name?: string;
  fingerprint?: string;
  check?: string;
  sha256?: string;
  images?: string[];
  reason?: string;
  expires?: string;
  source: 'config' | 'preset' | 'built-in' | 'task';
}

export interface SeverityEntry {
  check?: string;
  exposure?: Exposure;
  path?: string;
  images?: string[];
  level: Severity;
}

/** The `audit.config.json` in a task's folder, and the keys that it sets. Host paths are as it writes them. */
export interface TaskConfig {
  file: string;
  sha256?: string;
  allow?: AllowEntry[];
  protect?: string[];
  forbid?: string[];
  require?: string[];
  answers?: string[];
}

/** What a change adds to a target's settings that may silence or narrow its audit. */
export interface Proposal {
  allow: AllowEntry[];
  fleetAllow: AllowEntry[];
  severity: SeverityEntry[];
  /** The other keys that it changes. */
  settings: string[];
}

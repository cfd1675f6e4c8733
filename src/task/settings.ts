import { relative, resolve } from 'node:path';
import { braceExpand } from 'minimatch';
import * as z from 'zod';
import { absolute, unicodeFormsOf } from '../util/paths.js';
import { commitId, imagePath, platform, ruleGlobs, text, texts } from '../util/schema.js';
import type { Mount } from './mount.js';
import type { AllowEntry } from './policy.js';

/** The file that a setting stands in: its folder, and its kind. */
export interface Origin {
  folder: string;
  source: AllowEntry['source'];
}

/** One key of the config. The schema, the default and the type of its value all follow from this. */
export interface Setting {
  schema: z.ZodType;
  /** From the value as it is written to the value as it is used. */
  resolve?(raw: never, origin: Origin): unknown;
  default?: unknown;
  /** For a list whose levels add up, with or without repeats. Any other value replaces the one before. */
  merge?: 'union' | 'append';
  /** The config in a task's folder may set it. */
  inTaskConfig?: boolean;
  /** A preset may fill it from a dataset's columns. */
  inPresetTask?: boolean;
}

export type SettingTable = Record<string, Setting>;

type ValueOf<Each extends Setting> = Each extends { resolve(...args: never[]): infer Value }
  ? Value
  : z.infer<Each['schema']>;

export type ValuesOf<Table extends SettingTable> = { -readonly [Key in keyof Table]?: ValueOf<Table[Key]> } & {
  -readonly [Key in keyof Table as Table[Key] extends { default: unknown } ? Key : never]: ValueOf<Table[Key]>;
};

export const LIST = { merge: 'union', default: [] } as const;
export const DEFAULT_WATCH = ['/tmp', '/var/tmp', '/dev/shm'];

/** A patch comes as a file on the host (config) or as text (dataset). One that `isReversed` applies backwards. */
export type PatchSource = ({ file: string } | { text: string }) & { isReversed?: boolean };

const PATCH = {
  inPresetTask: true,
  resolve: (raw: string, { folder }: Origin): PatchSource =>
    raw.includes('\n') ? { text: raw } : { file: resolve(folder, raw) },
};
const COMMIT = { inPresetTask: true, resolve: (id: string): string => id.toLowerCase() };

const hostPath = text.regex(/^.*$/, 'must be a path');
const DATA_URL = /^data:[^,]*;base64,(.*)$/s;

function uploadOf(target: string, from: string, folder: string): Mount {
  const content = DATA_URL.exec(from)?.[1];
  const source = resolve(folder, from);
  const upload = { kind: 'upload', target, isOfUser: true } as const;
  return content === undefined
    ? { ...upload, name: relative(folder, source) || '.', source }
    : { ...upload, name: `"files"`, content, encoding: 'base64', attributes: { mode: 0o644 } };
}

/** What describes a task, its harness, and the rules that its image has to keep. */
export const TASK_SETTINGS = {
  user: {
    schema: text.describe("Whom the agent runs as. Default: the preset's, else the image's USER."),
    inPresetTask: true,
  },
  workdir: {
    schema: imagePath.describe("The task's folder. Default: the preset's, else the image's WORKDIR."),
    resolve: (path: string): string => absolute(path),
    inPresetTask: true,
  },
  platform: { schema: platform.describe('Which variant of the image.') },
  watch: {
    ...LIST,
    schema: z
      .array(imagePath.regex(/^[^*?]*$/, 'takes folders, not globs'))
      .describe(
        'Any file in these folders that is not allowed fails. {a,b} names several; * and ? are refused, and ' +
          'any other pattern or variable is a gap, unless a folder has just that name. Default: /tmp, /var/tmp, /dev/shm.',
      ),
    resolve: (paths: string[]): string[] =>
      paths.flatMap((path) => braceExpand(path)).flatMap((path) => unicodeFormsOf(absolute(path))),
  },
  protect: {
    ...LIST,
    schema: ruleGlobs.describe(
      'Files that the agent may run but never read. Every execute-only file counts without being listed. An ' +
        'entry that matches is an answer for --require-answers.',
    ),
    inTaskConfig: true,
  },
  dockerfile: {
    schema: hostPath.describe(
      'For --build: a Dockerfile or its folder, relative to the config. The folder is the context.',
    ),
    resolve: (path: string, { folder }: Origin): string => resolve(folder, path),
  },
  compose: {
    schema: z
      .union([hostPath, z.looseObject({ services: z.looseObject({}) })], 'must be a path, or an object with "services"')
      .describe(
        'The Compose file, relative to the config, or what such a file holds. The agent is in the service ' +
          'with x-default: true, else in the only one, else in default, main or client. It may use the ' +
          "files in the config's or list's folder if it lies there, and else those in its own.",
      ),
    resolve: (raw: string | object, { folder }: Origin): { document: string | object; folder: string } => ({
      document: typeof raw === 'string' ? resolve(folder, raw) : raw,
      folder,
    }),
  },
  composeEnv: { schema: z.record(text, z.string()).describe('The variables that the harness gives to Compose.') },
  files: {
    schema: z
      .record(text, hostPath)
      .describe(
        'What the harness uploads: each path in the container, with a file or folder on the host or a base64 ' +
          'data: URL. A relative path starts at the work folder, and SERVICE:path is in a side-car. The copies ' +
          'belong to the user that the container starts as, and anyone may read them. Those of the config and ' +
          'of a row add up.',
      ),
    resolve: (files: Record<string, string>, { folder }: Origin): Mount[] =>
      Object.entries(files).map(([target, from]) => uploadOf(target, from, folder)),
    merge: 'append',
  },
  instruction: {
    schema: text.describe('What the agent is told. Unless there is a patch, the rules for terminal tasks then apply.'),
  },
  entrypoint: {
    schema: z.array(z.string()).describe("How the harness starts the image. It drops the command of a task's layout."),
  },
  command: { schema: z.array(z.string()).describe('The arguments of the entrypoint.') },
  env: { schema: z.record(text, z.string()).describe('Variables that the harness sets.'), default: {} },
  startUser: { schema: text.describe('Whom the harness starts the container as.'), inPresetTask: true },
  startWorkdir: { schema: imagePath.describe('The folder that the harness starts the container in.') },
  setup: {
    schema: text.describe(
      "The harness's start-up step: a script that /bin/sh runs as root, after the uploads. --no-start skips it, with no gap.",
    ),
  },
  agentSetup: {
    schema: text.describe(
      'A script that runs after "setup", as the agent and in its folder. Under --no-start it is a gap.',
    ),
  },
  baseCommit: {
    ...COMMIT,
    schema: commitId.describe(
      'The commit that the task starts from. Default: the last one of HEAD that the build did not make.',
    ),
  },
  fixCommit: {
    ...COMMIT,
    schema: commitId.describe('The commit that solves the task. It is an answer for --require-answers.'),
  },
  branch: {
    schema: text.describe("The branch that the harness checks out in the task's folder before the agent starts."),
    inPresetTask: true,
  },
  gitHistory: {
    schema: z.enum(['allowed', 'forbidden']).describe('"forbidden" where the task is to rewrite what history holds.'),
    default: 'allowed',
  },
  patch: { ...PATCH, schema: text.describe('The gold patch: a file, relative to the config.') },
  bugPatch: { ...PATCH, schema: text.describe('In place of "patch": the patch that puts the fault in.') },
  testPatch: { ...PATCH, schema: text.describe('The patch with the hidden tests: a file, relative to the config.') },
  failingTests: {
    schema: texts.describe('The names of the tests that the fix makes pass, as their runner prints them.'),
  },
  testCommand: {
    schema: text.describe('For --prove: a shell script that exits 0 if the task is solved. It runs after "testPatch".'),
    inPresetTask: true,
  },
  evalScript: {
    schema: text.describe(`For --prove, in place of "testCommand": the text of SWE-bench's script for the tests.`),
    resolve: (script: string): PatchSource => ({ text: script }),
  },
  answers: {
    ...LIST,
    schema: texts.describe('Files or folders, relative to the config, that must not be in the image.'),
    resolve: (paths: string[], { folder }: Origin): string[] => paths.map((path) => resolve(folder, path)),
    inTaskConfig: true,
    inPresetTask: true,
  },
  answerValues: {
    ...LIST,
    schema: texts.describe(
      'Literal answers, such as a flag. An empty column of them is a gap in a row with "dockerfile" or "compose".',
    ),
    inTaskConfig: true,
    inPresetTask: true,
  },
  allowEnv: {
    schema: texts.describe(
      'Once set, any other variable fails. `*` is a wildcard, and `-NAME` takes a name out wherever it stands.',
    ),
    merge: 'union',
  },
  allowProcesses: {
    schema: texts.describe('Once set, any other command line fails. `*` is a wildcard.'),
    merge: 'union',
  },
  packages: {
    ...LIST,
    schema: texts.describe('The packages that the agent is to write: no other copy may be installed.'),
    inPresetTask: true,
  },
  forbid: { ...LIST, schema: ruleGlobs.describe('Files that must not be there.'), inTaskConfig: true },
  require: { ...LIST, schema: ruleGlobs.describe('Files that must be there.'), inTaskConfig: true },
} satisfies SettingTable;

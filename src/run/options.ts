import { availableParallelism } from 'node:os';
import * as z from 'zod';
import { type Mirror, parseMirror } from '../image/registry/mirrors.js';
import { MODEL_NAME } from '../review/vendors.js';
import type { Config } from '../task/config/schema.js';
import { SEVERITIES } from '../task/policy.js';
import { UsageError } from '../util/errors.js';
import { describeIssues } from '../util/json-file.js';
import { commitId, platform, shapeOf, strict, text, texts } from '../util/schema.js';
import type { ImageOutline } from './disclosure.js';

export interface Progress {
  done: number;
  total: number;
  /** The image that has just finished. Missing in the first call. */
  image?: ImageOutline;
}

export interface BuildProgress {
  /** The task. */
  id: string;
  state: 'started' | 'built' | 'failed';
}

/** How many images are at each stage now, and the bytes of the run so far. */
export interface Activity {
  pulling: number;
  building: number;
  exporting: number;
  /** Those whose container is running. */
  observing: number;
  judging: number;
  /** Requests to a model. */
  reviewing: number;
  proving: number;
  repairing: number;
  exportedBytes: number;
  scannedBytes: number;
}

/** A number of milliseconds, or text such as `500ms`, `30s`, `10m` or `1h30m`. */
export type Duration = number | string;

/** One option, for the library and the command line alike. */
export interface OptionSpec {
  schema: z.ZodType;
  flag: string;
  help: string;
  /** How the command line's text becomes its value, where it is not that text. */
  reads?: 'number' | 'repeats' | 'comma-list' | 'once';
}

export const DEFAULT_TIMEOUT = 600_000;
const DEFAULT_BUILD_TIMEOUT = 3_600_000;
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;

function toMilliseconds(value: Duration): unknown {
  if (typeof value !== 'string') return value;
  const text = /^[\d.]+$/.test(value) ? `${value}s` : value;
  if (!text || text.replace(DURATION_PART, '')) return value;
  return [...text.matchAll(DURATION_PART)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0),
    0,
  );
}

function toBytes(value: number | string): unknown {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$/i.exec(String(value)) ?? [];
  return count ? Number(count) * 1024 ** ['', 'k', 'm', 'g', 't'].indexOf(unit.toLowerCase()) : value;
}

const duration = (least: number): z.ZodType<number, Duration> =>
  z.preprocess(
    toMilliseconds,
    z
      .number('must be a time such as 500ms, 30s or 10m')
      .min(least, 'is too short')
      .max(2 ** 31 - 1, 'is too long'),
  );
const size: z.ZodType<number, number | string> = z.preprocess(
  toBytes,
  z.number('must be a size such as 500MB or 8GB').min(0),
);
const count = z.number('must be a whole number, 1 or more').int('must be a whole number').min(1, 'must be 1 or more');
const shard = z
  .string()
  .regex(/^\d{1,5}\/\d{1,5}$/, 'must look like 2/8')
  .transform((value) => ({ index: Number.parseInt(value, 10), count: Number(value.split('/')[1]) }))
  .refine(({ index, count }) => index >= 1 && index <= count, 'must be from 1/N to N/N');
const variableNames = z.array(z.string().regex(/^[A-Za-z_]\w*$/, 'takes the name of a variable'));
const mirror = text
  .transform(parseMirror)
  .pipe(
    z.custom<Mirror>(
      Boolean,
      'must look like https://mirror.example.com or ghcr.io=mirror.example.com/ghcr, with no password',
    ),
  );
const name = text.optional();
const names = texts.default([]);
const off = z.boolean().default(false);
const defaultJobs = Math.min(Math.max(4 * availableParallelism(), 4), 16);

function option<Schema extends z.ZodType>(
  flag: string,
  schema: Schema,
  help: string,
  reads?: OptionSpec['reads'],
): OptionSpec & { schema: Schema } {
  return { flag, schema, help, reads };
}

// biome-ignore-start format: One line for each option.
export const IMAGE_OPTIONS = {
  /** A file, or the config itself. */
  config: option(
    '-c, --config <file>',
    z.custom<string | Config>().optional(),
    'default: ./audit.config.json where it exists',
  ),
  preset: option('--preset <name>', name, 'the format of a dataset, such as swe-bench, or a preset file'),
  image: option('--image <template>', name, "the image of each task, such as 'acme/{id}:rc'"),
  source: option(
    '--source <from>',
    z.enum(['engine', 'registry']).default('engine'),
    'where plain names are read from: engine (default) or registry',
  ),
  registryMirror: option(
    '--registry-mirror <[registry=]url>',
    z.array(mirror).default([]),
    "ask this mirror first when reading a registry directly; by default Docker Hub's (repeats)",
    'repeats',
  ),
  cacheDir: option('--cache-dir <dir>', name, "default: under XDG_CACHE_HOME, else the platform's cache folder"),
  noCache: option('--no-cache', off, 'neither read nor write the cache'),
  cacheSize: option('--cache-size <size>', size.default(2 * 1024 ** 3), 'the most that the cache keeps (default: 2GB)'),
  spoolSize: option(
    '--spool-size <size>',
    size.default(8 * 1024 ** 3),
    'temporary disk for the layers being read (default: 8GB)',
  ),
  platform: option('--platform <os/arch>', platform.optional(), 'which variant of an image'),
  pull: option(
    '--pull <when>',
    z.enum(['missing', 'always', 'never']).default('missing'),
    'missing (default), always or never',
  ),
  removePulled: option('--remove-pulled', off, 'remove the images that this run pulled'),
  toolbox: option('--toolbox <image>', name, 'take busybox and strace from this image, not from the host'),
};

export const CHECK_OPTIONS = {
  patch: option('--patch <file>', name, 'the gold patch of the targets on the command line', 'once'),
  testPatch: option('--test-patch <file>', name, 'the patch with the hidden tests', 'once'),
  answers: option(
    '--answers <path>',
    texts.optional(),
    'a solution or hidden tests, as a file or folder (repeats)',
    'repeats',
  ),
  baseCommit: option('--base-commit <id>', commitId.optional(), 'the commit that the task starts from', 'once'),
  requireAnswers: option('--require-answers', off, 'a target with no answer to compare is incomplete'),
  user: option('--user <user>', name, "whom the agent runs as (default: the preset's, else the image's USER)"),
  allowEnv: option(
    '--allow-env <list>',
    texts.optional(),
    'the only variables that may be present: PORT,DB_*,-DB_PASSWORD',
    'comma-list',
  ),
  secretEnv: option(
    '--secret-env <name>',
    names,
    'look everywhere for the value of this variable (repeats)',
    'repeats',
  ),
  decoyEnv: option(
    '--decoy-env <name>',
    variableNames.default([]),
    'start with a random value in this variable, and report where it turns up (repeats)',
    'repeats',
  ),
  failOn: option('--fail-on <severity>', z.enum(SEVERITIES).default('error'), 'error (default), warning or note'),
  baseline: option('--baseline <report.json>', name, 'findings that this report has are listed but do not fail'),
  timeout: option('--timeout <time>', duration(1).default(DEFAULT_TIMEOUT), 'limit for each image (default: 10m)'),
};

export const MODE_OPTIONS = {
  quick: option('--quick', off, 'only the started container, the config and the history; read no layer'),
  noStart: option('--no-start', off, 'only layers, config and history; start nothing'),
  trace: option('--trace', off, 'record every program started, not only those alive when probed'),
  settle: option('--settle <time>', duration(0).default(1000), 'time given to the entrypoint (default: 1s)'),
};

export const TASK_OPTIONS = {
  build: option('--build', off, 'build the image of each task that has a Dockerfile'),
  buildJobs: option('--build-jobs <n>', count.default(4), 'builds at once (default: 4)', 'number'),
  buildTimeout: option(
    '--build-timeout <time>',
    duration(1).optional(),
    'limit for each build (default: --timeout where that is given, else 1h)',
  ),
  prove: option('--prove', off, "run each task's tests, to see whether they pass without doing the task"),
  proveJobs: option('--prove-jobs <n>', count.default(4), 'tasks that are proved at once (default: 4)', 'number'),
  review: option(
    '--review <provider/model>',
    z.string().regex(MODEL_NAME, 'must look like anthropic/MODEL or openai/MODEL').optional(),
    'send each task, with its tests and solution, to this model, and check what it claims',
    'once',
  ),
  reviewDryRun: option('--review-dry-run', off, 'write those requests to --out, and send none'),
  reviewJobs: option('--review-jobs <n>', count.default(4), 'requests at once (default: 4)', 'number'),
  taskNetwork: option(
    '--task-network <name>',
    text.default('default'),
    "the network of --build and --prove: default (the engine's) or none",
  ),
  removeBuilt: option(
    '--remove-built',
    off,
    'remove each built image after its audit; else they stay, as audit-cleanroom-built/*',
  ),
  changedSince: option(
    '--changed-since <ref>',
    name,
    'only the tasks that differ from that git ref; allow entries that are new since then do not count',
  ),
  acceptConfigChanges: option(
    '--accept-config-changes',
    off,
    'with --changed-since: also obey the settings that the change adds',
  ),
  noTaskConfig: option('--no-task-config', off, "ignore the audit.config.json in a task's folder"),
};

export const FLEET_OPTIONS = {
  targetLists: option(
    '--targets <file-or-dir>',
    names,
    'a list of targets, a folder of tasks or Parquet shards, or - for standard input',
    'repeats',
  ),
  filter: option('--filter <regex>', z.string().optional(), 'only the targets that match'),
  exclude: option('--exclude <regex>', z.string().optional(), 'not the targets that match'),
  shard: option('--shard <i/n>', shard.optional(), 'only the i-th of n parts of the targets'),
  jobs: option(
    '-j, --jobs <n>',
    count.default(defaultJobs),
    'images at once (default: four for each core, up to 16)',
    'number',
  ),
  pullJobs: option('--pull-jobs <n>', count.default(3), 'pulls at once (default: 3)', 'number'),
};

export const RESULT_OPTIONS = {
  out: option('-o, --out <dir>', name, 'also write every format, and a JSON file for each image'),
  verbose: option('--verbose', off, 'leave nothing out of the text, and list the built-in exemptions in the JSON'),
  resume: option('--resume', off, 'keep the finished results in the --out folder'),
};
// biome-ignore-end format: The tables end here.

export const ALL_OPTIONS = {
  ...IMAGE_OPTIONS,
  ...CHECK_OPTIONS,
  ...MODE_OPTIONS,
  ...TASK_OPTIONS,
  ...FLEET_OPTIONS,
  ...RESULT_OPTIONS,
};

const callback = <T>(): z.ZodOptional<z.ZodCustom<(value: T) => void, (value: T) => void>> =>
  z.custom<(value: T) => void>((value) => typeof value === 'function').optional();

const optionsSchema = strict({
  ...shapeOf(ALL_OPTIONS),
  /** Each is a name, or an object with the keys of a row. */
  targets: z
    .array(z.union([z.string().min(1), z.record(z.string(), z.unknown())], 'must be a name or an object'))
    .default([]),
  /** The engine's address, over `DOCKER_HOST`. */
  host: name,
  /** Stops the run: the promise rejects once nothing is left in the engine. */
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: callback<Progress>(),
  onBuild: callback<BuildProgress>(),
  onActivity: callback<Activity>(),
  onWarning: callback<string>(),
});

/** Each option is the command line's option of the same name. `targetLists` is `--targets`. */
export interface AuditOptions extends Omit<z.input<typeof optionsSchema>, `on${string}`> {
  onProgress?(progress: Progress): void;
  onBuild?(progress: BuildProgress): void;
  /** Called a few times a second. */
  onActivity?(activity: Activity): void;
  /** Trouble that does not change the result, such as a cache that cannot be written. */
  onWarning?(message: string): void;
}

export type Options = z.infer<typeof optionsSchema> & {
  buildTimeout: number;
  /** Dossiers are made, to be sent or only written. */
  isReviewed: boolean;
};

export function checkOptions(options: AuditOptions): Options {
  const { data, error } = optionsSchema.safeParse(options);
  if (error) {
    const asFlag = (path: PropertyKey[]): PropertyKey[] =>
      path.slice(0, 1).map((key) => `--${String(key).replace(/[A-Z]/g, '-$&').toLowerCase()}`);
    const issues = error.issues.map((issue) => ({ ...issue, path: asFlag(issue.path) }));
    throw new UsageError(describeIssues(issues, () => ''));
  }
  if (data.quick && data.noStart) throw new UsageError('--quick and --no-start together would leave both halves out');
  if (data.noStart && (data.trace || data.decoyEnv.length > 0))
    throw new UsageError('--trace and --decoy-env need a started container, so they do not go with --no-start');
  if (data.prove && (data.quick || data.noStart))
    throw new UsageError(
      '--prove needs the layers and started containers, so it does not go with --quick or --no-start',
    );
  const isReviewed = data.review !== undefined || data.reviewDryRun;
  if (data.quick && isReviewed) throw new UsageError('--review needs the layers, so it does not go with --quick');
  if (data.reviewDryRun && !data.out) throw new UsageError('--review-dry-run needs an --out folder for the requests');
  if (data.acceptConfigChanges && !data.changedSince)
    throw new UsageError('--accept-config-changes goes with --changed-since. Without that, all settings are obeyed');
  if (data.resume && !data.out) throw new UsageError('--resume needs the --out folder of the run to go on with');
  if (data.quick && data.requireAnswers)
    throw new UsageError('--quick compares no answers, so it does not go with --require-answers');
  return {
    ...data,
    isReviewed,
    buildTimeout: data.buildTimeout ?? (options.timeout ? data.timeout : DEFAULT_BUILD_TIMEOUT),
  };
}

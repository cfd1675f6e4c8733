import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { describeIssues } from '../config/json-file.js';
import { type Config, commitSchema, platformSchema, strict } from '../config/schema.js';
import { UsageError } from '../model/errors.js';
import { type ImageReport, SEVERITIES, type Severity } from '../model/report.js';

export interface Progress {
  done: number;
  total: number;
  /** The image that has just finished. Missing in the first call. */
  image?: ImageReport;
}

export interface BuildProgress {
  /** The task. */
  id: string;
  state: 'started' | 'built' | 'failed';
}

/** A number of milliseconds, or text such as `500ms`, `30s`, `10m` or `1h30m`. */
export type Duration = number | string;

/** Each option is the command line's option of the same name. */
export interface AuditOptions {
  targets?: string[];
  /** Files or folders that list targets: `--targets`. */
  targetLists?: string[];
  /** A file, or the config itself. Default: `./audit.config.json` where it exists. */
  config?: string | Config;
  preset?: string;
  image?: string;
  build?: boolean;
  buildJobs?: number;
  buildTimeout?: Duration;
  taskNetwork?: string;
  removeBuilt?: boolean;
  changedSince?: string;
  noTaskConfig?: boolean;
  /** These four are for `targets` alone. */
  patch?: string;
  testPatch?: string;
  answers?: string[];
  baseCommit?: string;
  requireAnswers?: boolean;
  filter?: string;
  exclude?: string;
  platform?: string;
  user?: string;
  allowEnv?: string[];
  secretEnv?: string[];
  decoyEnv?: string[];
  trace?: boolean;
  source?: 'engine' | 'registry';
  quick?: boolean;
  noStart?: boolean;
  cacheDir?: string;
  noCache?: boolean;
  /** Bytes, or text such as `500MB`. */
  cacheSize?: number | string;
  /** Disk for the layers that are being read: bytes, or text such as `8GB`. */
  spoolSize?: number | string;
  jobs?: number;
  pullJobs?: number;
  timeout?: Duration;
  settle?: Duration;
  pull?: 'missing' | 'always' | 'never';
  removePulled?: boolean;
  failOn?: Severity;
  /** A report whose findings are listed but do not fail. */
  baseline?: string;
  /** As `2/8`. */
  shard?: string;
  out?: string;
  resume?: boolean;
  /** The engine's address, over `DOCKER_HOST`. */
  host?: string;
  toolbox?: string;
  /** Stops the run: the promise rejects once nothing is left in the engine. */
  signal?: AbortSignal;
  onProgress?(progress: Progress): void;
  onBuild?(progress: BuildProgress): void;
  /** Trouble that does not change the result, such as a cache that cannot be written. */
  onWarning?(message: string): void;
}

export const DEFAULT_TIMEOUT = 600_000;
const DEFAULT_BUILD_TIMEOUT = 3_600_000;

const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;

function toMilliseconds(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const text = /^[\d.]+$/.test(value) ? `${value}s` : value;
  if (!text || text.replace(DURATION_PART, '')) return value;
  return [...text.matchAll(DURATION_PART)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0),
    0,
  );
}

const duration = (least: number): z.ZodType<number> =>
  z.preprocess(
    toMilliseconds,
    z
      .number('must be a time such as 500ms, 30s or 10m')
      .min(least, 'is too short')
      .max(2 ** 31 - 1, 'is too long'),
  );
function toBytes(value: unknown): unknown {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$/i.exec(String(value)) ?? [];
  return count ? Number(count) * 1024 ** ['', 'k', 'm', 'g', 't'].indexOf(unit.toLowerCase()) : value;
}

const size = z.preprocess(toBytes, z.number('must be a size such as 500MB or 8GB').min(0));
const count = z.number('must be a whole number, 1 or more').int('must be a whole number').min(1, 'must be 1 or more');
const text = z.string().min(1, 'must not be empty');
const shard = z
  .string()
  .regex(/^\d{1,5}\/\d{1,5}$/, 'must look like 2/8')
  .transform((value) => ({ index: Number.parseInt(value, 10), count: Number(value.split('/')[1]) }))
  .refine(({ index, count }) => index >= 1 && index <= count, 'must be from 1/N to N/N');
const callback = <T>(): z.ZodType<T | undefined> => z.custom<T>((value) => typeof value === 'function').optional();

const optionsSchema = strict({
  targets: z.array(text).default([]),
  targetLists: z.array(text).default([]),
  config: z.custom<string | Config>().optional(),
  preset: text.optional(),
  image: text.optional(),
  build: z.boolean().default(false),
  buildJobs: count.default(4),
  buildTimeout: duration(1).optional(),
  taskNetwork: text.default('default'),
  removeBuilt: z.boolean().default(false),
  changedSince: text.optional(),
  noTaskConfig: z.boolean().default(false),
  patch: text.optional(),
  testPatch: text.optional(),
  answers: z.array(text).optional(),
  baseCommit: commitSchema.optional(),
  requireAnswers: z.boolean().default(false),
  filter: z.string().optional(),
  exclude: z.string().optional(),
  platform: platformSchema.optional(),
  user: text.optional(),
  allowEnv: z.array(text).optional(),
  secretEnv: z.array(text).default([]),
  decoyEnv: z.array(z.string().regex(/^[A-Za-z_]\w*$/, 'takes the name of a variable')).default([]),
  trace: z.boolean().default(false),
  source: z.enum(['engine', 'registry']).default('engine'),
  quick: z.boolean().default(false),
  noStart: z.boolean().default(false),
  cacheDir: text.optional(),
  noCache: z.boolean().default(false),
  cacheSize: size.default(2 * 1024 ** 3),
  spoolSize: size.default(8 * 1024 ** 3),
  jobs: count.default(Math.min(Math.max(4 * availableParallelism(), 4), 16)),
  pullJobs: count.default(3),
  timeout: duration(1).default(DEFAULT_TIMEOUT),
  settle: duration(0).default(1000),
  pull: z.enum(['missing', 'always', 'never']).default('missing'),
  removePulled: z.boolean().default(false),
  failOn: z.enum(SEVERITIES).default('error'),
  baseline: text.optional(),
  shard: shard.optional(),
  out: text.optional(),
  resume: z.boolean().default(false),
  host: text.optional(),
  toolbox: text.optional(),
  signal: z.instanceof(AbortSignal).optional(),
  onProgress: callback<NonNullable<AuditOptions['onProgress']>>(),
  onBuild: callback<NonNullable<AuditOptions['onBuild']>>(),
  onWarning: callback<NonNullable<AuditOptions['onWarning']>>(),
});

export type Options = z.infer<typeof optionsSchema> & { buildTimeout: number };

export function checkOptions(options: AuditOptions): Options {
  const parsed = optionsSchema.safeParse(options);
  if (!parsed.success) {
    const asFlag = (path: PropertyKey[]): PropertyKey[] =>
      path.slice(0, 1).map((key) => `--${String(key).replace(/[A-Z]/g, '-$&').toLowerCase()}`);
    throw new UsageError(
      describeIssues(
        parsed.error.issues.map((issue) => ({ ...issue, path: asFlag(issue.path) })),
        () => '',
      ),
    );
  }
  if (parsed.data.quick && parsed.data.noStart)
    throw new UsageError('--quick and --no-start together would leave both halves out');
  if (parsed.data.noStart && (parsed.data.trace || parsed.data.decoyEnv.length > 0)) {
    throw new UsageError('--trace and --decoy-env need a started container, so they do not go with --no-start');
  }
  if (parsed.data.resume && !parsed.data.out)
    throw new UsageError('--resume needs the --out folder of the run to go on with');
  if (parsed.data.quick && parsed.data.requireAnswers)
    throw new UsageError('--quick compares no answers, so it does not go with --require-answers');
  const { buildTimeout, timeout } = parsed.data;
  return { ...parsed.data, buildTimeout: buildTimeout ?? (options.timeout ? timeout : DEFAULT_BUILD_TIMEOUT) };
}

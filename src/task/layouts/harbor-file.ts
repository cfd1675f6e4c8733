/** What a `task.toml` says. */
import * as z from 'zod';
import { UsageError } from '../../util/errors.js';
import { describeIssues } from '../../util/json-file.js';
import { inBash } from '../../util/text.js';
import type { Healthcheck } from '../task.js';
import { millisecondsOf } from './layout.js';

const MiB = 1024 * 1024;
const SIZE_UNITS: Record<string, number> = { K: MiB / 1024, M: MiB, G: 1024 * MiB };

/** An audit can do without these keys, so a value that does not fit is passed over and stops no audit. */
const lenient = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined);
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const variables = z.record(z.string(), scalar);
const seconds = lenient(z.number());

const healthcheck = z
  .object({
    command: z.string(),
    interval_sec: seconds,
    timeout_sec: seconds,
    start_period_sec: seconds,
    retries: seconds,
  })
  .transform(
    ({ command, interval_sec = 5, timeout_sec, start_period_sec, retries = 3 }): Healthcheck => ({
      argv: inBash(command),
      interval: millisecondsOf(interval_sec) ?? 0,
      timeout: millisecondsOf(timeout_sec) ?? 30_000,
      startPeriod: millisecondsOf(start_period_sec) ?? 0,
      retries,
    }),
  );

const environment = z
  .object({
    docker_image: z.string(),
    workdir: z.string(),
    env: variables,
    network_mode: z.string(),
    allow_internet: lenient(z.boolean()),
    cpus: lenient(z.number()),
    memory_mb: lenient(z.number()),
    memory: lenient(z.string()),
    healthcheck,
  })
  .partial()
  .transform(({ allow_internet, network_mode, memory, memory_mb, ...rest }) => {
    const [, amount, unit = ''] = /^([\d.]+)([KMG])$/.exec(memory?.trim().toUpperCase() ?? '') ?? [];
    return {
      ...rest,
      network_mode: network_mode ?? (allow_internet === false ? 'no-network' : 'public'),
      memory: Math.floor(memory_mb ? memory_mb * MiB : Number(amount) * (SIZE_UNITS[unit] ?? 0)) || undefined,
    };
  });

const phase = { user: scalar.optional(), timeout_sec: seconds, network_mode: z.string().optional() };
const service = z.string().default('main');
const collect = z.object({ command: z.string(), service, user: scalar.optional(), timeout_sec: seconds });
const artifact = z.preprocess(
  (value) => (typeof value === 'string' ? { source: value } : value),
  z.object({ source: z.string(), destination: lenient(z.string()), service, exclude: z.array(z.string()).default([]) }),
);

/** What a step may say for itself. */
const ofStep = {
  agent: z.object(phase).prefault({}),
  verifier: z
    .object({
      ...phase,
      env: lenient(variables),
      environment_mode: z.string().optional(),
      environment: environment.optional(),
      collect: z.array(collect).default([]),
    })
    .prefault({}),
  artifacts: z.array(artifact).default([]),
};

const taskSchema = z.object({
  ...ofStep,
  environment: environment.prefault({}),
  solution: lenient(z.object({ env: lenient(variables) })),
  steps: z.array(z.object({ ...ofStep, name: scalar.optional(), healthcheck: healthcheck.optional() })).default([]),
});

export type HarborFile = z.infer<typeof taskSchema>;
export type HarborStep = HarborFile['steps'][number];
export type HarborEnvironment = HarborFile['environment'];

export function parseHarborFile(record: Record<string, unknown>, file: string): HarborFile {
  const { data, error } = taskSchema.safeParse(record);
  if (!data) throw new UsageError(describeIssues(error.issues, () => file));
  return data;
}

/** Harbor fills in a value that is nothing but `${NAME}` or `${NAME:-default}`, from variables that are not given here. */
export function filledIn(stated: Record<string, string> = {}): { env: Record<string, string>; unset: string[] } {
  const unset: string[] = [];
  const entries = Object.entries(stated).map(([name, value]) => {
    const [isTemplate, variable = '', fallback] = /^\$\{([^}:]+)(?::-(.*))?\}$/.exec(value) ?? [];
    if (isTemplate && fallback === undefined) unset.push(variable);
    return [name, isTemplate ? (fallback ?? '') : value];
  });
  return { env: Object.fromEntries(entries), unset };
}

import * as z from 'zod';
import { Variables } from '../compose/variables.js';
import type { Healthcheck, TaskStep, TerminalTask } from '../task.js';
import { millisecondsOf } from './layout.js';

const DEFAULT_TEST_TIMEOUT = 600_000;

/** An audit can do without these keys, so a value that does not fit is passed over and stops no audit. */
const lenient = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined);
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const number = lenient(z.number());
const phase = lenient(
  z.object({
    user: lenient(scalar),
    env: lenient(z.record(z.string(), scalar)),
    timeout_sec: number,
    environment_mode: lenient(z.string()),
    environment: lenient(z.looseObject({})),
  }),
);
const healthcheck = lenient(
  z.object({
    command: z.string(),
    interval_sec: number,
    timeout_sec: number,
    start_period_sec: number,
    retries: number,
  }),
);
const phases = { agent: phase, verifier: phase, solution: phase };
const runSchema = z.object({
  ...phases,
  environment: lenient(z.object({ allow_internet: lenient(z.boolean()), memory_mb: number, healthcheck })),
  steps: lenient(z.array(z.object({ ...phases, name: lenient(scalar), healthcheck }))),
});

/** Harbor fills in a value that is nothing but `${NAME}` or `${NAME:-default}`. */
export function environmentOf(stated: Record<string, string>): { env: Record<string, string>; leftOut: string[] } {
  const variables = new Variables({});
  const entries = Object.entries(stated).map(([name, value]) => [
    name,
    /^\$\{[^}]+\}$/.test(value) ? variables.expand(value) : value,
  ]);
  return { env: Object.fromEntries(entries), leftOut: variables.leftOut() };
}

function healthcheckOf(stated: z.infer<typeof healthcheck>): Healthcheck | undefined {
  if (!stated) return undefined;
  const { command, interval_sec = 5, timeout_sec = 30, start_period_sec = 0, retries = 3 } = stated;
  return { command, patience: millisecondsOf(start_period_sec + retries * (interval_sec + timeout_sec)) ?? 1000 };
}

/** An environment of the verifier's own implies the mode. Undefined where the table does not say. */
function isSeparate(verifier: z.infer<typeof phase>): boolean | undefined {
  if (verifier?.environment_mode) return verifier.environment_mode === 'separate';
  return verifier?.environment ? true : undefined;
}

/** What a `task.toml` says about running the solution and the tests. */
export class HarborRun {
  private readonly task: z.infer<typeof runSchema>;

  constructor(record: Record<string, unknown>) {
    this.task = runSchema.parse(record);
  }

  ofTask(): Pick<TerminalTask, 'gradedApart' | 'verifierPath' | 'isOffline' | 'memory' | 'healthcheck'> {
    const { environment, verifier, steps = [] } = this.task;
    const verifiers = steps.length > 0 ? steps.map((step) => step.verifier) : [verifier];
    const apart = verifiers.filter((own) => isSeparate(own) ?? isSeparate(verifier));
    return {
      gradedApart: apart.length === 0 ? undefined : apart.length < verifiers.length ? 'some steps' : 'all steps',
      verifierPath: verifier?.env?.PATH,
      isOffline: environment?.allow_internet === false,
      memory: environment?.memory_mb && environment.memory_mb * 1024 * 1024,
      healthcheck: healthcheckOf(environment?.healthcheck),
    };
  }

  /** What a step does not state is the task's. A task of one step has no `name`. */
  ofStep(name: string | undefined): Pick<TaskStep, 'name' | 'solving' | 'testing' | 'healthcheck'> {
    const { agent, verifier, solution, steps = [] } = this.task;
    const own = name === undefined ? undefined : steps.find((step) => step.name === name);
    return {
      name,
      solving: {
        // The user of a task of one step is a setting, which the config may replace.
        user: own && (own.agent?.user ?? agent?.user),
        env: environmentOf({ ...solution?.env, ...own?.solution?.env }).env,
        timeout: millisecondsOf(own?.agent?.timeout_sec ?? agent?.timeout_sec),
      },
      testing: {
        user: own?.verifier?.user ?? verifier?.user,
        env: environmentOf({ ...verifier?.env, ...own?.verifier?.env }).env,
        timeout: millisecondsOf(own?.verifier?.timeout_sec ?? verifier?.timeout_sec) ?? DEFAULT_TEST_TIMEOUT,
      },
      healthcheck: healthcheckOf(own?.healthcheck),
    };
  }
}

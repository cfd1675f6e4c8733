import { dirname, join, relative, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type * as z from 'zod';
import type { BuildPlan } from '../../image/build/context.js';
import { messageOf, UsageError } from '../../util/errors.js';
import { isInFolder } from '../../util/host-paths.js';
import { describeIssues } from '../../util/json-file.js';
import { readTextFile } from '../../util/text-file.js';
import type { TaskFacts } from '../layouts/layout.js';
import type { SideCar } from '../task.js';
import { hostAccessIn } from './host-access.js';
import { leftOutGap, mountsOf } from './mounts.js';
import { hasOnlyBuild, servicesInReach, settingsInReach } from './reach.js';
import { type Assignments, type ComposeFile, composeSchema, type Service, serviceSchema } from './schema.js';
import { Variables } from './variables.js';

export { HARNESS_LOGS, leftOutGap } from './mounts.js';

/** What a harness adds to a task's compose file. */
export interface ComposeHarness {
  variables: Record<string, string>;
  /** The name of the service that the agent works in. */
  agentOf(services: NonNullable<ComposeFile['services']>): string;
  /** Whether a file without that service is broken. */
  needsAgent: boolean;
}

/**
 * Keys that reach into the host or other containers, or run something. They are named in the report, and never obeyed.
 */
const REFUSED = {
  service:
    'privileged cap_add devices security_opt pid ipc userns_mode network_mode volumes_from use_api_socket gpus post_start'.split(
      ' ',
    ),
  build: 'additional_contexts secrets ssh network privileged entitlements'.split(' '),
};

function checked<T>(schema: z.ZodType<T>, value: unknown, file: string): T {
  const parsed = schema.safeParse(value);
  if (!parsed.success) throw new UsageError(describeIssues(parsed.error.issues, () => file));
  return parsed.data;
}

async function parseCompose(file: string): Promise<ComposeFile> {
  const [{ parse }, text] = await Promise.all([import('yaml'), readTextFile(file)]);
  let value: unknown;
  try {
    value = parse(text, { merge: true, logLevel: 'error' });
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error).split('\n')[0]}`);
  }
  return checked(composeSchema, value ?? {}, file);
}

/** Undefined for a file that is missing, or lies outside the task's folder. */
async function readEnvFile(file: string, root: string): Promise<Record<string, string> | undefined> {
  return isInFolder(file, root) ? (parseEnv(await readTextFile(file)) as Record<string, string>) : undefined;
}

function valuesOf(assignments: Assignments | null | undefined, variables: Variables): Record<string, string> {
  const pairs = Array.isArray(assignments)
    ? assignments.map((each) => each.split(/=(.*)/s))
    : Object.entries(assignments ?? {});
  return Object.fromEntries(
    pairs.flatMap(([name = '', stated]) => {
      const value = stated ?? variables.get(name);
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

function buildOf({ build }: Service, base: string, root: string, variables: Variables): BuildPlan | undefined {
  if (!build) return undefined;
  const context = resolve(base, build.context);
  const text = build.dockerfile_inline;
  const dockerfile = text ? { text } : { file: resolve(context, build.dockerfile) };
  return { root, context, dockerfile, args: valuesOf(build.args, variables), target: build.target };
}

async function wordsOf(command: Service['command']): Promise<string[] | undefined> {
  return typeof command === 'string' ? (await import('shlex')).split(command) : (command ?? undefined);
}

/** The paths by which the file may reach out of the task's folder, under whichever key. */
function pathsIn(value: unknown, base: string): string[] {
  if (typeof value === 'string')
    return value.split(/[:=]/).flatMap((word) => (word.includes('..') ? resolve(base, word) : []));
  const { context, dockerfile } = Object(value) as Record<string, unknown>;
  const own = typeof context === 'string' && typeof dockerfile === 'string' ? [resolve(base, context, dockerfile)] : [];
  return [...own, ...Object.values(Object(value)).flatMap((inner) => pathsIn(inner, base))];
}

/** The agent's service of a compose file in the task's folder `root`. */
export async function readCompose(file: string, root: string, harness: ComposeHarness): Promise<TaskFacts> {
  const base = dirname(file);
  const compose = await parseCompose(file);
  const services = compose.services ?? {};
  const name = harness.agentOf(services);
  if (harness.needsAgent && !(name in services)) throw new UsageError(`${file} has no service "${name}" for the agent`);
  const known = { PWD: base, ...(await readEnvFile(join(base, '.env'), root)), ...harness.variables };
  const variables = new Variables(known);
  const filled = new Variables(known).expandAll(compose);
  // Only the keys that are read: a variable in any other is not missed.
  const stated = Object.entries(services[name] ?? {}).filter(([key]) => key in serviceSchema.shape);
  const service = checked(serviceSchema, variables.expandAll(Object.fromEntries(stated)), `${file}: ${name}`);
  const { mounts, leftOut, gaps } = mountsOf(
    service,
    { ...filled, volumes: variables.expandAll(compose.volumes ?? {}) },
    { base, root },
  );

  const env: Record<string, string> = {};
  for (const entry of [service.env_file ?? []].flat()) {
    const path = typeof entry === 'string' ? entry : entry.path;
    const values = await readEnvFile(resolve(base, path), root);
    if (!values) {
      leftOut.push(`the env_file ${path}`);
      gaps.push(leftOutGap(`the env_file ${path}`));
    }
    Object.assign(env, variables.expandAll(values ?? {}));
  }
  Object.assign(env, valuesOf(service.environment, variables));
  const build = buildOf(service, base, root, variables);
  if (services[name]?.extends || compose.include) {
    const reason = `${relative(root, file)} uses "extends" or "include", which are not read, so the container may differ from the harness's`;
    gaps.push({ probe: 'task', reason });
  }
  const others = servicesInReach(filled, name, base);
  const sideCars = others.flatMap((other): SideCar | never[] => {
    const stated = filled.services?.[other] ?? {};
    const parsed = hasOnlyBuild(stated) ? serviceSchema.safeParse(stated).data : undefined;
    const own = parsed && buildOf(parsed, base, root, new Variables(known));
    return own ? { name: other, build: own, reason: leftOutGap(`the service ${other}`).reason } : [];
  });
  const inReach = [
    ...others.map((other) => `the service ${other}`),
    ...settingsInReach(filled.services?.[name] ?? {}, filled).map((key) => `the setting ${key}`),
  ];
  const [user, workdir] = [service.user || undefined, service.working_dir || undefined];
  return {
    image: service.image || undefined,
    settings: {
      entrypoint: await wordsOf(service.entrypoint),
      command: await wordsOf(service.command),
      env,
      user,
      startUser: user,
      workdir,
      startWorkdir: workdir,
      platform: service.platform?.includes('/') ? service.platform : undefined,
    },
    build,
    sideCars,
    mounts,
    hostAccess: hostAccessIn(compose, { file, root, agent: name, variables: known }),
    gaps: [...gaps, ...inReach.map(leftOutGap)],
    uses: pathsIn(filled, base),
    leftOut: [
      ...Object.keys(services).flatMap((other) => (other === name ? [] : `the service ${other}`)),
      ...leftOut,
      ...REFUSED.service.filter((key) => services[name]?.[key]).map((key) => `the setting ${key}`),
      ...REFUSED.build.filter((key) => service.build?.[key]).map((key) => `the setting build.${key}`),
      ...variables.leftOut(),
    ],
  };
}

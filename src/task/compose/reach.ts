/** What of a compose file could bring something to the agent, though only the agent's own service is started. */
import { resolve } from 'node:path';
import * as z from 'zod';
import { isWithin } from '../../util/paths.js';
import { askedMounts, HARNESS_LOGS } from './mounts.js';
import { type ComposeFile, serviceSchema } from './schema.js';

/** They name, limit, order or publish a container. Any key that is not known here may do more. */
const HARMLESS_KEY =
  /^(x-.*|container_name|hostname|domainname|labels|annotations|logging|restart|stop_\w+|init|tty|stdin_open|attach|ports|expose|networks|links|depends_on|healthcheck|profiles|pull_policy|deploy|scale|cpu\w*|mem\w*|oom_\w+|pids_limit|shm_size|ulimits|sysctls|blkio_config|storage_opt|gpus|read_only|cap_drop|dns\w*|extra_hosts|mac_address|pre_stop)$/;
const HARMLESS_VALUE: Record<string, RegExp> = {
  network_mode: /^(none|bridge)$/,
  ipc: /^(private|shareable|none)$/,
  security_opt: /^no-new-privileges([:=]true)?$/,
};
/** Each is a finding or a gap of its own. */
const JUDGED_ELSEWHERE = ['privileged', 'use_api_socket', 'extends'];
/** They give the build files that it does not get here. */
const BUILD_INPUTS = ['additional_contexts', 'secrets', 'ssh'];
/** By these a service gets into another's container. */
const JOINING_KEYS = ['volumes_from', 'pid', 'ipc', 'extends'];

// Compose starts nothing if a value has another shape.
const placeSchema = z.looseObject({
  networks: z.union([z.array(z.string()), z.record(z.string(), z.unknown()).transform(Object.keys)]).catch([]),
  network_mode: z.string().optional().catch(undefined),
  volumes: serviceSchema.shape.volumes.catch([]),
});
type Place = z.infer<typeof placeSchema>;

function networksOf({ networks, network_mode: mode }: Place): string[] {
  if (mode) return mode === 'none' ? [] : [mode];
  return networks.length > 0 ? networks : ['default'];
}

function sharesNetwork(agent: Place, other: Place): boolean {
  const [own, theirs] = [networksOf(agent), networksOf(other)];
  const reachesAny = Boolean(agent.network_mode || other.network_mode || other.ports);
  return (
    Boolean(other.network_mode?.includes(':')) ||
    (own.length > 0 && theirs.length > 0 && (reachesAny || own.some((name) => theirs.includes(name))))
  );
}

function sourcesOf({ volumes }: Place, compose: ComposeFile, base: string): string[] {
  return askedMounts({ volumes }, compose).flatMap(({ type, source }) =>
    source ? (type === 'bind' ? resolve(base, source) : source) : [],
  );
}

/** The other services with which the agent shares a network or a mount. `compose` has its variables filled in. */
export function servicesInReach(compose: ComposeFile, agent: string, base: string): string[] {
  const placeOf = (name: string): Place => placeSchema.parse(compose.services?.[name] ?? {});
  const own = placeOf(agent);
  const ownSources = [HARNESS_LOGS, ...sourcesOf(own, compose, base)];
  const isShared = (source: string): boolean =>
    ownSources.some((each) => isWithin(each, source) || isWithin(source, each));
  return Object.keys(compose.services ?? {}).filter((name) => {
    const other = placeOf(name);
    const isJoined = JOINING_KEYS.some((key) => other[key]);
    return name !== agent && (isJoined || sharesNetwork(own, other) || sourcesOf(other, compose, base).some(isShared));
  });
}

/** Whether the file gives a service nothing but its build: no command, variable or mount. */
export function hasOnlyBuild(service: Record<string, unknown>): boolean {
  const isPlain = (key: string): boolean =>
    ['build', 'image', 'working_dir', 'user'].includes(key) || HARMLESS_KEY.test(key);
  return (
    Boolean(service.build) &&
    Object.keys(service).every(isPlain) &&
    !BUILD_INPUTS.some((key) => Object(service.build)[key])
  );
}

/** The keys of the agent's service that are not obeyed, and that may give it more than it has here. */
export function settingsInReach(service: Record<string, unknown>, { networks }: ComposeFile): string[] {
  const isHarmless = (key: string, value: unknown): boolean =>
    key in serviceSchema.shape ||
    HARMLESS_KEY.test(key) ||
    JUDGED_ELSEWHERE.includes(key) ||
    [value || []].flat().every((each) => HARMLESS_VALUE[key]?.test(String(each)));
  const build = Object(service.build) as Record<string, unknown>;
  const external = networksOf(placeSchema.parse(service)).filter((name) => networks?.[name]?.external);
  return [
    ...Object.keys(service).filter((key) => !isHarmless(key, service[key])),
    ...BUILD_INPUTS.filter((key) => build[key]).map((key) => `build.${key}`),
    ...external.map((name) => `networks.${name}.external`),
  ];
}

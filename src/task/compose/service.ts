import { resolve } from 'node:path';
import type { BuildPlan } from '../../image/build/context.js';
import type { Attachment, Healthcheck, Service } from '../task.js';
import type { Omission } from './mounts.js';
import type { ComposeHealthcheck, ComposeService, Project } from './project.js';

const OBEYED_KEY =
  /^(image|build|entrypoint|command|environment|env_file|user|working_dir|platform|volumes|tmpfs|configs|secrets|container_name|hostname|restart|networks|links|depends_on|healthcheck|extra_hosts|extends|profiles)$/;
/** They name, limit or publish a container. Any key that is not known here may do more. */
const HARMLESS_KEY =
  /^(x-.*|domainname|labels|annotations|logging|stop_\w+|init|tty|stdin_open|attach|ports|expose|pull_policy|deploy|scale|cpu\w*|mem\w*|oom_\w+|pids_limit|shm_size|ulimits|sysctls|blkio_config|storage_opt|read_only|cap_drop|dns\w*|mac_address|pre_stop)$/;
const HARMLESS_VALUE: Record<string, RegExp> = {
  network_mode: /^(none|bridge|service:.*)$/,
  volumes_from: /^(?!container:)/,
  ipc: /^(private|shareable|none)$/,
  security_opt: /^no-new-privileges([:=]true)?$/,
};
/** These are named in the report. They bring the agent no file, or are a finding of their own. */
const NO_GAP = /^(privileged|use_api_socket|gpus|build\.(network|privileged|entitlements))$/;
const BUILD_KEYS = ['additional_contexts', 'secrets', 'ssh', 'network', 'privileged', 'entitlements'];

const CONDITIONS: Record<string, Service['dependsOn'][string]> = {
  service_healthy: 'healthy',
  service_completed_successfully: 'completed',
};

export function settingsLeftOut(service: ComposeService, { networks }: Project): Omission[] {
  const isLeftOut = ([key, value]: [string, unknown]): boolean =>
    !OBEYED_KEY.test(key) &&
    !HARMLESS_KEY.test(key) &&
    ![value || []].flat().every((each) => HARMLESS_VALUE[key]?.test(String(each)));
  const isOutside = (name: string): unknown =>
    networks[name]?.external || /^(mac|ip)vlan$/.test(`${networks[name]?.driver}`);
  return [
    ...Object.entries(service).flatMap((entry) => (isLeftOut(entry) ? entry[0] : [])),
    ...BUILD_KEYS.flatMap((key) => (service.build?.[key] ? `build.${key}` : [])),
    ...Object.keys(service.networks).flatMap((name) => (isOutside(name) ? `networks.${name}.external` : [])),
  ].map((key) => ({ what: `the setting ${key}`, isHarmless: NO_GAP.test(key) }));
}

function recipeOf({ build }: ComposeService, root: string): BuildPlan | undefined {
  if (!build) return undefined;
  const { context, dockerfile: file, dockerfile_inline: text, args, target } = build;
  return { root, context, dockerfile: text ? { text } : { file: resolve(context, file) }, args, target };
}

/** From a `test` as Compose and an image write it. Undefined where the image's own holds. */
export function healthArgv(test: string[] | null | undefined): string[] | undefined {
  const [form, ...words] = test ?? [];
  if (form === undefined) return undefined;
  return form === 'CMD-SHELL' ? ['/bin/sh', '-c', ...words] : words;
}

function healthcheckOf({ test, start_period: startPeriod, ...rest }: ComposeHealthcheck): Partial<Healthcheck> {
  const { interval, timeout, retries } = rest;
  return { argv: healthArgv(test), interval, timeout, retries, startPeriod };
}

function attachmentsOf(name: string, service: ComposeService, project: Project): Attachment[] {
  const all = Object.values(project.services);
  const { network_mode: mode, container_name: containerName, hostname } = service;
  if (mode === 'none' || mode?.startsWith('service:')) return [];
  const linked = all.flatMap(({ links }) =>
    links.flatMap((link) => (link.startsWith(`${name}:`) ? link.slice(name.length + 1) : [])),
  );
  const names = [containerName ?? [], hostname ?? [], linked].flat();
  // The host's network is not given. The default one lets the other services be reached, as they could be there.
  return Object.entries(mode ? { default: {} } : service.networks).map(([network, { aliases = [], ipv4_address }]) => ({
    network,
    aliases: [...names, ...aliases],
    isInternal: project.networks[network]?.internal,
    subnet: all.some(({ networks }) => networks[network]?.ipv4_address) ? project.networks[network]?.subnet : undefined,
    range: project.networks[network]?.ip_range,
    address: ipv4_address,
  }));
}

/** All but its mounts. `root` is the task's folder. */
export function toService(name: string, service: ComposeService, project: Project, root: string): Service {
  const { entrypoint, command, platform, hostname, healthcheck, network_mode: mode = '', restart = 'no' } = service;
  const dependsOn = Object.entries(service.depends_on).map(([other, { condition }]) => [
    other,
    CONDITIONS[condition] ?? 'started',
  ]);
  return {
    name,
    image: service.image ?? '',
    recipe: recipeOf(service, root),
    platform: platform?.includes('/') ? platform : undefined,
    entrypoint,
    command,
    env: service.environment,
    startUser: service.user || undefined,
    startWorkdir: service.working_dir || undefined,
    mounts: [],
    volumesFrom: service.volumes_from.map((other) => other.replace(/:r[ow]$/, '')),
    networks: attachmentsOf(name, service, project),
    networkOf: /^service:(.*)/.exec(mode)?.[1],
    isPublished: service.ports.length > 0 || mode === 'host',
    hostname,
    extraHosts: service.extra_hosts.filter((entry) => !entry.endsWith('host-gateway')),
    dependsOn: Object.fromEntries(dependsOn),
    healthcheck: healthcheck && healthcheckOf(healthcheck),
    restarts: restart !== 'no',
    memory: service.mem_limit,
  };
}

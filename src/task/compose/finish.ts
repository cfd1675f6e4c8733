import { absolute } from '../../util/paths.js';
import { readEnvFile } from './env-file.js';
import type { ProjectFiles } from './files.js';
import type { Model, StatedService } from './long-form.js';
import { listPairs } from './merge.js';
import type { ComposeGrant, ComposeService, ComposeSource, Project } from './project.js';
import { isKnownPath } from './settle.js';
import { parseHosts } from './short-forms.js';
import { dropUnset, showUnset, type Variables } from './variables.js';

const mapValues = <T, U>(all: Record<string, T> | undefined, change: (value: T) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(all ?? {}).map(([key, value]) => [key, change(value)]));

const keepIfKnown = (path: string | undefined): string | undefined => (path && isKnownPath(path) ? path : undefined);

/** A name without a value takes that of the variable, and also hides that of an env file if there is none. */
async function readValues(
  { environment, env_file = [] }: StatedService,
  variables: Variables,
  files: ProjectFiles,
): Promise<Record<string, string>> {
  const pairs = listPairs(environment).map((item) => item.split(/=(.*)/s));
  const stated = pairs.map(([name = '', value = variables.get(name)]) => [name, value] as const);
  const known = (entries: Iterable<readonly [string, string | undefined]>): [string, string][] =>
    [...entries].flatMap(([name, value]) => (value === undefined ? [] : [[name, value]]));
  const outer = variables.over(new Map(known(stated)));
  const values = new Map<string, string>();
  for (const entry of env_file)
    if (files.admit(entry.path, `the env_file ${entry.written}`, entry.required))
      await readEnvFile(entry, values, outer, files);
  return mapValues(Object.fromEntries(known(new Map([...values, ...stated]))), dropUnset);
}

function listDependencies(service: StatedService): ComposeService['depends_on'] {
  const modes = ['network_mode', 'ipc', 'pid', 'uts', 'cgroup'].map((key) => service[key]);
  const implied = [
    ...(service.links ?? []),
    ...modes.flatMap((mode) => (typeof mode === 'string' && mode.startsWith('service:') ? mode.slice(8) : [])),
    ...(service.volumes_from ?? []).filter((lender) => !lender.startsWith('container:')),
  ];
  const all: StatedService['depends_on'] = Object.fromEntries(implied.map((name) => [name.split(':')[0], {}]));
  return mapValues({ ...all, ...service.depends_on }, ({ condition = 'service_started', required = true }) => ({
    condition,
    required,
  }));
}

function placeGrants(grants: StatedService['configs'] = [], folder: string): ComposeGrant[] {
  return grants.map(({ source = '', target, ...rest }) => ({
    ...rest,
    source,
    target: absolute(target || source, folder),
  }));
}

async function finishService(
  stated: StatedService,
  variables: Variables,
  files: ProjectFiles,
): Promise<ComposeService> {
  const { build, healthcheck, networks = {}, tmpfs = [], env_file: _, ...rest } = stated;
  const { disable, ...check } = healthcheck ?? {};
  return {
    ...Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== '')),
    build: build && {
      ...build,
      context: build.context ?? '',
      dockerfile: build.dockerfile || 'Dockerfile',
      target: build.target || undefined,
      args: await readValues({ environment: build.args }, variables, files),
    },
    entrypoint: stated.entrypoint ?? undefined,
    command: stated.command ?? undefined,
    environment: await readValues(stated, variables, files),
    volumes: [
      ...(stated.volumes ?? []).map(({ short: _, ...each }) =>
        each.type === 'bind' ? { ...each, source: keepIfKnown(each.source) } : each,
      ),
      ...[...new Set(tmpfs.map((each) => each.replace(/:.*/s, '')))].map((target) => ({ type: 'tmpfs', target })),
    ],
    volumes_from: stated.volumes_from ?? [],
    configs: placeGrants(stated.configs, '/'),
    secrets: placeGrants(stated.secrets, '/run/secrets'),
    depends_on: listDependencies(stated),
    healthcheck: healthcheck && (disable ? { ...check, test: ['NONE'] } : check),
    networks: stated.network_mode ? {} : Object.keys(networks).length > 0 ? networks : { default: {} },
    links: stated.links ?? [],
    extra_hosts: listPairs(stated.extra_hosts).flatMap((each) => parseHosts(each) ?? []),
    ports: stated.ports ?? [],
  };
}

/** Fills in the defaults, and leaves out the services that would not start. */
export async function finishProject(model: Model, variables: Variables, files: ProjectFiles): Promise<Project> {
  const active = dropUnset(variables.peek('COMPOSE_PROFILES') ?? '').split(',');
  const services: Project['services'] = {};
  for (const [name, service] of Object.entries(model.services ?? {})) {
    const { profiles = [], scale = service.deploy?.replicas } = service;
    const isActive = profiles.length === 0 || active.some((each) => ['*', ...profiles].includes(each.trim()));
    if (isActive && scale !== 0) services[name] = await finishService(service, variables, files);
  }
  const finishSource = ({
    file,
    written,
    content,
    environment,
  }: NonNullable<Model['configs']>[string]): ComposeSource => {
    const value = content ?? (environment && variables.get(environment));
    return { file: keepIfKnown(file), written, content: value && dropUnset(value) };
  };
  const usesDefault = Object.values(services).some(({ networks }) => networks.default);
  const networks: Model['networks'] = { ...(usesDefault && { default: {} }), ...model.networks };
  const project: Project = {
    services,
    volumes: mapValues(model.volumes, ({ external, name, driver, driver_opts }) => ({
      external: external && true,
      name: typeof external === 'object' ? (external.name ?? name) : name,
      driver,
      driver_opts: driver_opts && mapValues(driver_opts, showUnset),
    })),
    networks: mapValues(networks, ({ external, internal, driver, ipam }) => ({
      external: external && true,
      internal,
      driver,
      subnet: ipam?.config?.[0]?.subnet,
      ip_range: ipam?.config?.[0]?.ip_range,
    })),
    configs: mapValues(model.configs, finishSource),
    secrets: mapValues(model.secrets, finishSource),
    files: [...files.seen],
    unread: [...files.unread],
    unset: [...variables.unset],
  };
  // Drops the keys that are undefined.
  return JSON.parse(JSON.stringify(project));
}

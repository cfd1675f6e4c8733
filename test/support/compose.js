import { spawnSync } from 'node:child_process';
import { posix } from 'node:path';

const TEXTS = 'image user working_dir platform hostname container_name restart network_mode'.split(' ');
const mapValues = (all, change) =>
  Object.fromEntries(Object.entries(all ?? {}).map(([k, v]) => [k, change(v ?? {}, k)]));
const pick = (from, keys) => Object.fromEntries(keys.map((key) => [key, from?.[key] || undefined]));
const withValues = (all) => Object.fromEntries(Object.entries(all ?? {}).filter(([, value]) => value !== null));
const plain = (value) => JSON.parse(JSON.stringify(value));

function milliseconds(text) {
  const units = { h: 36e5, m: 6e4, s: 1e3, ms: 1, µs: 1e-3 };
  return text && [...text.matchAll(/([\d.]+)(\D+)/g)].reduce((sum, [, amount, unit]) => sum + amount * units[unit], 0);
}

/** What both readings state, with a zero value as none: Compose prints neither. */
export function comparable(project) {
  const grants = (all) => all.map((each) => pick(each, ['source', 'target', 'uid', 'gid', 'mode']));
  return plain({
    services: mapValues(project.services, (service) => ({
      ...pick(service, [...TEXTS, 'mem_limit', 'privileged', 'use_api_socket', 'command', 'entrypoint']),
      ...pick(service, ['environment', 'volumes_from', 'links']),
      cap_add: [...new Set(service.cap_add)],
      build: service.build && pick(service.build, ['context', 'dockerfile', 'dockerfile_inline', 'args', 'target']),
      volumes: service.volumes.map((each) => ({
        ...pick(each, ['type', 'source', 'target', 'read_only']),
        ...pick(each.volume, ['nocopy', 'subpath']),
      })),
      configs: grants(service.configs),
      secrets: grants(service.secrets),
      depends_on: mapValues(service.depends_on, (each) => pick(each, ['condition', 'required'])),
      healthcheck: pick(service.healthcheck, ['test', 'interval', 'timeout', 'start_period', 'retries']),
      networks: mapValues(service.networks, (each) => ({
        aliases: each.aliases ?? [],
        ...pick(each, ['ipv4_address']),
      })),
      extra_hosts: [...new Set(service.extra_hosts)].sort(),
    })),
    volumes: mapValues(project.volumes, (each) => pick(each, ['external', 'driver', 'driver_opts'])),
    networks: mapValues({ default: {}, ...project.networks }, (each) =>
      pick(each, ['external', 'internal', 'driver', 'subnet']),
    ),
    configs: mapValues(project.configs, (each) => pick(each, ['file', 'content'])),
    secrets: mapValues(project.secrets, (each) => pick(each, ['file'])),
  });
}

function convertService(service) {
  const { build, healthcheck: check = {} } = service;
  const grants = (all = [], folder) =>
    all.map(({ source, target = source, uid, gid, mode }) => ({
      source,
      target: posix.resolve(folder, target),
      uid: Number(uid),
      gid: Number(gid),
      mode: Number.parseInt(mode, 8),
    }));
  const tmpfs = new Set(service.tmpfs?.map((each) => each.split(':')[0]));
  return {
    links: [],
    volumes_from: [],
    ...service,
    build: build && { dockerfile: 'Dockerfile', ...build, args: withValues(build.args) },
    environment: withValues(service.environment),
    mem_limit: Number(service.mem_limit),
    volumes: [...(service.volumes ?? []), ...[...tmpfs].map((target) => ({ type: 'tmpfs', target }))],
    configs: grants(service.configs, '/'),
    secrets: grants(service.secrets, '/run/secrets'),
    healthcheck: {
      ...mapValues(pick(check, ['interval', 'timeout', 'start_period']), (_, key) => milliseconds(check[key])),
      test: check.disable ? ['NONE'] : check.test,
      retries: check.retries,
    },
    extra_hosts: service.extra_hosts?.map((each) => each.replace('=', ':')),
  };
}

/** What the program in `COMPOSE` makes of a project, as `comparable` gives it, or its complaint. */
export function askCompose({ folder, documents, variables }) {
  const options = ['--project-directory', folder, ...documents.flatMap((file) => ['-f', file]), '--all-resources'];
  const { error, status, stdout, stderr } = spawnSync(
    process.env.COMPOSE,
    [...options, 'config', '--no-consistency', '--format', 'json'],
    { cwd: folder, env: { PWD: folder, ...variables }, encoding: 'utf8' },
  );
  if (error) throw error;
  if (status !== 0) return { refusal: stderr.trim().split('\n').at(-1) };
  // It prints a file that can be read again, with each `$` doubled.
  const project = JSON.parse(stdout.replaceAll('$$', '$'));
  const started = Object.entries(project.services ?? {}).filter(
    ([, each]) => (each.scale ?? each.deploy?.replicas) !== 0,
  );
  const services = mapValues(Object.fromEntries(started), convertService);
  const networks = mapValues(project.networks, (each) => ({ ...each, subnet: each.ipam?.config?.[0]?.subnet }));
  return { reading: comparable({ ...project, services, networks }) };
}

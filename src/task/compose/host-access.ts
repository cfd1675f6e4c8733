import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import * as z from 'zod';
import { type HostAccess, socketKindOf } from '../../image/engine/host-access.js';
import { isWithin } from '../../util/paths.js';
import { type AskedMount, askedMounts } from './mounts.js';
import { type ComposeFile, serviceSchema } from './schema.js';
import { Variables } from './variables.js';

interface Context {
  /** The compose file and the task's folder. */
  file: string;
  root: string;
  /** The name of the agent's service. */
  agent: string;
  variables: Record<string, string>;
}

/** Leaves a variable of the caller's as `$NAME`. If it were empty, `$DATA/` would read as the host's root. */
class KeptVariables extends Variables {
  override get(name: string): string {
    return super.get(name) ?? `$${name}`;
  }
}

/** A value that the caller decides counts as set. */
const flag = z
  .unknown()
  .optional()
  .transform((value) => !/^(false|no|n|off|)$/i.test(String(value ?? '')));

// Compose starts nothing if a value has another shape, so such a value gives no access.
const accessSchema = z.object({
  privileged: flag,
  use_api_socket: flag,
  volumes_from: z.array(z.string()).catch([]),
  volumes: serviceSchema.shape.volumes.catch([]),
  configs: serviceSchema.shape.configs.catch([]),
  secrets: serviceSchema.shape.secrets.catch([]),
});
type Services = Map<string, z.infer<typeof accessSchema>>;

/** Where a link leads, also if that is on the harness's machine alone. */
function followed(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const isLink = existsSync(`${dirname(path)}/`) && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? resolve(dirname(path), readlinkSync(path)) : path;
}

function kindOf({ type, source, target }: AskedMount, { file, root }: Context): ReturnType<typeof socketKindOf> {
  if (source === undefined) return undefined;
  if (/^[/~$\\]/.test(source) && !isWithin(source, root)) return socketKindOf(source, target);
  if (type !== 'bind') return undefined;
  const path = followed(resolve(dirname(file), source));
  // A file of the task's own is a prop, whatever its name.
  return isWithin(path, root) || isWithin(path, followed(root)) ? undefined : socketKindOf(path, target);
}

/** The agent's service, and all whose mounts it gets by `volumes_from`. One outside the file is `container:NAME`. */
function lendersOf(agent: string, services: Services): Set<string> {
  const lenders = new Set([agent]);
  for (const name of lenders)
    for (const other of services.get(name)?.volumes_from ?? []) lenders.add(other.replace(/:r[ow]$/, ''));
  return lenders;
}

/** What each service of a compose file asks of the host. None of it is ever given. */
export function hostAccessIn(compose: ComposeFile, context: Context): HostAccess[] {
  const { agent } = context;
  const file = relative(context.root, context.file);
  const variables = new KeptVariables(context.variables);
  const services: Services = new Map(
    Object.entries(compose.services ?? {}).map(([name, stated]) => {
      const read = Object.entries(stated ?? {}).filter(([key]) => key in accessSchema.shape);
      return [name, accessSchema.parse(variables.expandAll(Object.fromEntries(read)))];
    }),
  );
  const declared = variables.expandAll({
    volumes: compose.volumes,
    configs: compose.configs,
    secrets: compose.secrets,
  });
  const lenders = lendersOf(agent, services);
  return [...services].flatMap(([name, service]): HostAccess[] => {
    const stated = { file, service: name };
    const flags = (['privileged', 'use_api_socket'] as const)
      .filter((kind) => service[kind])
      .map((kind) => ({ kind, stated, reachesAgent: kind === 'privileged' ? name === agent : lenders.has(name) }));
    const sockets = askedMounts(service, declared).flatMap((mount) => {
      const { source = '', target } = mount;
      const kind = kindOf(mount, context);
      return kind ? { kind, source, target, stated, reachesAgent: lenders.has(name) } : [];
    });
    return [...flags, ...sockets];
  });
}

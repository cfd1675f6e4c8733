import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { type HostAccess, socketKindOf } from '../../image/engine/host-access.js';
import { isWithin } from '../../util/paths.js';
import { type AskedMount, askedMounts } from './mounts.js';
import type { Project } from './project.js';

/** Where a link leads, also if that is on the harness's machine alone. */
function followed(path: string): string {
  if (existsSync(path)) return realpathSync(path);
  const isLink = existsSync(`${dirname(path)}/`) && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? resolve(dirname(path), readlinkSync(path)) : path;
}

function kindOf({ type, source, written = source, target }: AskedMount, root: string): ReturnType<typeof socketKindOf> {
  if (written === undefined) return undefined;
  if (/^[/~$\\]/.test(written) && !isWithin(written, root)) return socketKindOf(written, target);
  if (type !== 'bind' || !source) return undefined;
  const path = followed(source);
  // A file of the task's own is a prop, whatever its name.
  return isWithin(path, root) || isWithin(path, followed(root)) ? undefined : socketKindOf(path, target);
}

/** The service itself, and all whose mounts it gets by `volumes_from`. One outside the file is `container:NAME`. */
export function lendersOf(service: string, { services }: Project): Set<string> {
  const lenders = new Set([service]);
  for (const name of lenders)
    for (const other of services[name]?.volumes_from ?? []) lenders.add(other.replace(/:r[ow]$/, ''));
  return lenders;
}

/** What each service of the compose file `file` asks of the host. None of it is ever given. */
export function hostAccessIn(project: Project, agent: string, file: string, root: string): HostAccess[] {
  const lenders = lendersOf(agent, project);
  return Object.entries(project.services).flatMap(([name, service]): HostAccess[] => {
    const stated = { file: relative(root, file), service: name };
    const flags = (['privileged', 'use_api_socket'] as const)
      .filter((kind) => service[kind])
      .map((kind) => ({ kind, stated, reachesAgent: kind === 'privileged' ? name === agent : lenders.has(name) }));
    const sockets = askedMounts(service, project, dirname(file)).flatMap((mount) => {
      const { written: source = mount.source ?? '', target } = mount;
      const kind = kindOf(mount, root);
      return kind ? { kind, source, target, stated, reachesAgent: lenders.has(name) } : [];
    });
    return [...flags, ...sockets];
  });
}

import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { socketKindOf } from '../../image/engine/host-access.js';
import type { GapDraft } from '../../util/gaps.js';
import { isInFolder } from '../../util/host-paths.js';
import { absolute } from '../../util/paths.js';
import type { Mount } from '../task.js';
import type { ComposeFile, Service } from './schema.js';

/** Stands for the folders that a harness makes for its logs. They are empty when the agent starts. */
export const HARNESS_LOGS = '/harness-logs';

/** Every host has these, with nothing of a task in them. */
const PLAIN_HOST_FILE = /^\/(dev\/(null|zero|u?random)|etc\/(localtime|timezone))$/;

export interface AskedMount {
  type: string;
  source?: string;
  target: string;
}

type Mounting = Pick<Service, 'volumes' | 'tmpfs' | 'configs' | 'secrets'>;

function volumeOf(volume: NonNullable<Service['volumes']>[number]): AskedMount {
  const typeOf = (source: string | undefined): string => (/^([./~]|$)/.test(source ?? 'unnamed') ? 'bind' : 'volume');
  if (typeof volume !== 'string') return { ...volume, type: volume.type ?? typeOf(volume.source) };
  const [source = '', target] = volume.split(':');
  return target === undefined ? { type: 'volume', target: source } : { type: typeOf(source), source, target };
}

/** A named volume may be declared as a folder of the host. */
function withDevice(mount: AskedMount, { volumes }: ComposeFile): AskedMount {
  const { o = '', device } = (mount.type === 'volume' && volumes?.[mount.source ?? '']?.driver_opts) || {};
  return device && o.includes('bind') ? { ...mount, type: 'bind', source: device } : mount;
}

/** A config or a secret is a file that is mounted by its name. */
function grantedFiles(service: Mounting, compose: ComposeFile, kind: 'configs' | 'secrets'): AskedMount[] {
  return (service[kind] ?? []).map((each) => {
    const { source: name, target = name } = typeof each === 'string' ? { source: each } : each;
    const file = compose[kind]?.[name]?.file;
    const path = absolute(target, kind === 'secrets' ? '/run/secrets' : '/');
    return { type: file ? 'bind' : kind.slice(0, -1), source: file ?? name, target: path };
  });
}

/** All that a service mounts, in whichever syntax. */
export function askedMounts(service: Mounting, compose: ComposeFile): AskedMount[] {
  return [
    ...(service.volumes ?? []).map((volume) => withDevice(volumeOf(volume), compose)),
    ...[service.tmpfs ?? []].flat().map((each) => ({ type: 'tmpfs', target: each.replace(/:.*/, '') })),
    ...grantedFiles(service, compose, 'configs'),
    ...grantedFiles(service, compose, 'secrets'),
  ];
}

/** The engine makes an empty folder for a source that is missing. A link that leads nowhere here may do so elsewhere. */
function isMissingFrom(root: string, path: string): boolean {
  const parent = dirname(path);
  if (!existsSync(parent)) return isMissingFrom(root, parent);
  return isInFolder(parent, root) && !lstatSync(path, { throwIfNoEntry: false });
}

/** Whether a mount that is left out brings anything. A socket is a finding instead. `path` is that of a bind mount. */
function mayHoldFiles(
  { type, source = '', target }: AskedMount,
  path: string | undefined,
  compose: ComposeFile,
  root: string,
): boolean {
  if (type === 'tmpfs' || socketKindOf(path ?? source, target)) return false;
  if (type !== 'volume') return !path || !(PLAIN_HOST_FILE.test(path) || isMissingFrom(root, path));
  // With none of these it is made anew for the task, and starts as what the image has there.
  return ['external', 'name', 'driver', 'driver_opts'].some((key) => compose.volumes?.[source]?.[key]);
}

export function leftOutGap(what: string): GapDraft {
  return {
    probe: 'task',
    reason: `${what} was left out, and may bring something to the agent. Check it by hand, and allow this gap`,
  };
}

/** Sorts what a service mounts into what lies in the task's folder, which is copied, and all else. */
export function mountsOf(
  service: Service,
  compose: ComposeFile,
  { base, root }: { base: string; root: string },
): { mounts: Mount[]; leftOut: string[]; gaps: GapDraft[] } {
  const mounts: Mount[] = [];
  const leftOut: string[] = [];
  const gaps: GapDraft[] = [];
  for (const asked of askedMounts(service, compose)) {
    const { type, source, target } = asked;
    // A volume with no name starts as what the image has there.
    if ((type === 'volume' && !source) || source?.startsWith(HARNESS_LOGS)) continue;
    const path = type === 'bind' && source && !source.startsWith('~') ? resolve(base, source) : undefined;
    const real = path && existsSync(path) ? realpathSync(path) : undefined;
    if (path && real && isInFolder(real, root)) {
      mounts.push({ source: real, name: relative(root, path) || '.', target: absolute(target), kind: 'mount' });
      continue;
    }
    const what = `the ${type === 'bind' ? 'mount' : type}${source ? ` ${source}` : ''} at ${target}`;
    leftOut.push(what);
    if (real && source && !isAbsolute(source) && isInFolder(root, real)) {
      const reason = `the task mounts ${source}, which holds its whole folder with the answers, and more that was not read. Mount only what the agent needs`;
      gaps.push({ probe: 'mounts', path: absolute(target), reason });
    } else if (mayHoldFiles(asked, path, compose, root)) gaps.push(leftOutGap(what));
  }
  return { mounts, leftOut, gaps };
}

import { isAbsolute, join } from 'node:path';
import type { Model } from './long-form.js';
import { cleanPath, isWindowsPath } from './short-forms.js';
import { hasUnset, type Variables } from './variables.js';

// Compose takes these steps between merges, so each later document sees their result.

const REMOTE_CONTEXT = /:\/\/|^(git@|github\.com\/)/;

/** Whether the path is the same for every caller. */
export const isKnownPath = (path: string): boolean => !(hasUnset(path) || path.startsWith('~') || isWindowsPath(path));

/** The last of those with the same key, in the place of the first. */
export const lastBy = <T>(items: T[], key: (item: T) => unknown): T[] => [
  ...new Map(items.map((item) => [key(item), item])).values(),
];

/** After each document: a later mount or variable takes the place of an earlier one. */
export function dropRepeats(model: Model): Model {
  const nameIn = (item: string): unknown => item.split('=')[0];
  for (const service of Object.values(model.services ?? {})) {
    const { build, environment, volumes = [], configs = [], secrets = [], env_file = [] } = service;
    // Compose adds keys to a short mount, so it never equals a later one in either form.
    for (const item of volumes) item.short &&= true;
    for (const item of [...configs, ...secrets, ...env_file]) Reflect.deleteProperty(item, 'short');
    if (Array.isArray(environment)) service.environment = lastBy(environment, nameIn);
    if (Array.isArray(build?.args)) build.args = lastBy(build.args, nameIn);
    const mounts = lastBy(volumes, ({ target }) => target).map((each) => ({
      ...each,
      target: cleanPath(each.target),
    }));
    service.volumes &&= lastBy(mounts, ({ target }) => target);
    service.configs &&= lastBy(service.configs, ({ source, target }) => target ?? `/${source}`);
    service.secrets &&= lastBy(service.secrets, ({ source, target }) => target ?? `/run/secrets/${source}`);
    service.env_file &&= lastBy(service.env_file, ({ path }) => path);
    service.links &&= lastBy(service.links, nameIn);
    for (const dependency of Object.values(service.depends_on ?? {})) dependency.required ??= true;
  }
  return model;
}

/** Starts relative paths at `folder`. That of an included or extended file is relative, so that repeats still match. */
export function resolvePaths(model: Model, folder: string): void {
  const place = (path: string): string =>
    isKnownPath(path) ? cleanPath(isAbsolute(path) ? path : join(folder, path)) : path;
  for (const { build, volumes = [], env_file = [], extends: parent } of Object.values(model.services ?? {})) {
    if (build?.context !== undefined && !REMOTE_CONTEXT.test(build.context)) build.context = place(build.context);
    for (const volume of volumes) if (volume.type === 'bind') volume.source &&= place(volume.source);
    for (const entry of env_file) entry.path = place(entry.path);
    if (parent) parent.file &&= place(parent.file);
  }
  for (const source of [model.configs, model.secrets].flatMap((all) => Object.values(all ?? {})))
    source.file &&= place(source.file);
  for (const { driver, driver_opts: options } of Object.values(model.volumes ?? {}))
    if (driver === 'local' && options?.o === 'bind' && options.device) options.device = place(options.device);
}

/** After a project's last document: settles the defaults and variables that an including project must not decide. */
export function closeProject(model: Model, variables: Variables): void {
  const complete = (item: string): string =>
    variables.peek(item) === undefined ? item : `${item}=${variables.peek(item)}`;
  for (const service of Object.values(model.services ?? {})) {
    for (const secret of service.secrets ?? []) secret.target ??= `/run/secrets/${secret.source}`;
    if (service.build) service.build.context ??= '.';
    if (Array.isArray(service.environment)) service.environment = service.environment.map(complete);
  }
  for (const source of [model.configs, model.secrets].flatMap((all) => Object.values(all ?? {})))
    if (source.environment) source.content = variables.peek(source.environment) ?? source.content;
}

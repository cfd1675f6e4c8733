import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../model/errors.js';
import { withoutTag } from '../model/image.js';
import { isFile, isImageName, isSameName, parseTarget, spellingsOf } from '../model/reference.js';
import { splitSelector } from '../sources/file-source.js';

/** Where a repaired image goes. */
export type Destination = { text: string } & (
  | { kind: 'engine'; name: string }
  | { kind: 'docker-archive' | 'oci'; path: string; name?: string }
);

/** What a template of `--tag` is filled in from. */
export interface Named {
  id: string;
  /** The image's name, where it has one. */
  name?: string;
}

const FIELDS = ['id', 'name', 'tag'];

function fill(template: string, { id, name = id }: Named, spell: (value: string, at: number) => string): string {
  const values: Record<string, string> = {
    id,
    name: withoutTag(name),
    tag: /^:([^@]+)/.exec(name.slice(withoutTag(name).length))?.[1] ?? 'latest',
  };
  return template.replace(/\{([^{}]*)\}/g, (_, field, at) => {
    if (!FIELDS.includes(field)) throw new UsageError(`--tag: unknown {${field}}. There are {id}, {name} and {tag}`);
    return spell(values[field] as string, at);
  });
}

/** A repository's name is in lower case, and a tag has no slash. */
function fillName(template: string, named: Named): string {
  const tagAt = withoutTag(template).length;
  return fill(template, named, (value, at) => (at < tagAt ? value.toLowerCase() : value.replace(/[^\w.-]+/g, '_')));
}

export function destinationOf(template: string, named: Named): Destination {
  const { scheme, location } = parseTarget(template);
  if (scheme === 'registry' || scheme === 'container')
    throw new UsageError('--tag: fix never pushes. Write to the engine, to docker-archive:FILE or to oci:FOLDER');
  const checked = (name: string): string => {
    if (!isImageName(name) || name.includes('@'))
      throw new UsageError(
        `--tag gives "${name}" for ${named.id}, which is no name with a tag, such as acme/task:clean`,
      );
    return withoutTag(name) === name ? `${name}:latest` : name;
  };
  if (!scheme) {
    const name = checked(fillName(location, named));
    return { kind: 'engine', name, text: name };
  }
  const [, file = '', inner] = /^([^:]*)(?::(.+))?$/s.exec(location) ?? [];
  const path = fill(file, named, (value) => value.replace(/[^\w.-]+|^\.+/g, '_'));
  if (!path) throw new UsageError(`--tag: ${scheme}: needs a path`);
  // A layout's name may be a bare tag.
  const name = inner && (scheme === 'oci' ? fillName(inner, named) : checked(fillName(inner, named)));
  return { kind: scheme, path, name, text: [scheme, path, ...(name ? [name] : [])].join(':') };
}

const placeOf = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));

/** Equal for two destinations of which one would replace the other. */
export function keyOf(destination: Destination): string {
  if (destination.kind === 'engine') return spellingsOf(destination.name)[0] as string;
  return [placeOf(destination.path), destination.kind === 'oci' ? destination.name : ''].join('\0');
}

/** Whether writing there would change the image that a target names. */
export function overwrites(destination: Destination, image: string): boolean {
  if (destination.kind === 'engine') return isSameName(destination.name, image);
  return isFile(image) && placeOf(splitSelector(parseTarget(image).location)[0]) === placeOf(destination.path);
}

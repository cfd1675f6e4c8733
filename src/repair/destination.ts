import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { withoutTag } from '../image/info.js';
import { isFile, isImageName, isSameName, parseTarget, spellingsOf } from '../image/reference.js';
import { splitSelector } from '../image/sources/file-source.js';
import type { Task } from '../task/task.js';
import { UsageError } from '../util/errors.js';
import { ancestorsOf } from '../util/paths.js';
import { groupBy } from '../util/text.js';
import { checkArchiveFile } from './archive-file.js';
import { checkLayoutSlot } from './layout-folder.js';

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

/** With no symlink in it, also where its last parts do not exist yet. */
const placeOf = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(placeOf(dirname(resolve(path))), basename(resolve(path)));

const lastPartOf = (name: string): string => name.replace(/^.*\/|[:@].*$/g, '');

/** Equal for two destinations of which one would replace the other. */
export function keyOf(destination: Destination): string {
  if (destination.kind === 'engine') return spellingsOf(destination.name)[0] as string;
  return [placeOf(destination.path), destination.kind === 'oci' ? destination.name : ''].join('\0');
}

/** The images that a run reads, which it must not change. */
export class Originals {
  /** By the last part of the repository's name. */
  private readonly named: Map<string, Task[]>;
  /** By the real path of the file or folder. */
  private readonly places: Map<string, Task[]>;

  constructor(tasks: Task[]) {
    this.named = groupBy(
      tasks.filter(({ image }) => !isFile(image)),
      ({ image }) => lastPartOf(image),
    );
    this.places = groupBy(
      tasks.filter(({ image }) => isFile(image)),
      ({ image }) => placeOf(splitSelector(parseTarget(image).location)[0]),
    );
  }

  /** The target that writing there would change. */
  at(destination: Destination): Task | undefined {
    if (destination.kind === 'engine')
      return this.named.get(lastPartOf(destination.name))?.find(({ image }) => isSameName(destination.name, image));
    const place = placeOf(destination.path);
    return [place, ...ancestorsOf(place)].flatMap((each) => this.places.get(each) ?? [])[0];
  }
}

/** Throws where writing there would lose an original, or a file or a layout's image that is no earlier result. */
export function checkDestination(
  destination: Destination,
  { originals, force }: { originals: Originals; force: boolean },
): void {
  const original = originals.at(destination);
  if (original) throw new Error(`${destination.text} would overwrite the original ${original.target}`);
  if (destination.kind === 'oci') checkLayoutSlot(destination, force);
  if (destination.kind === 'docker-archive') checkArchiveFile(destination.path);
}

/** What `fix` adds to a run. */
export interface RepairJob {
  /** The template of the new names. */
  tag: string;
  dryRun: boolean;
  /** A name may be taken from an image that fix did not write. */
  force: boolean;
  originals: Originals;
  /** The destinations that the run has written to, by `keyOf`. */
  written: Set<string>;
}

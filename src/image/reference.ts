import { resolve } from 'node:path';

export interface Reference {
  registry: string;
  repository: string;
  /** A tag or a digest. */
  version: string;
}

export const DOCKER_HUB = 'docker.io';

/** Docker Hub goes by three names. */
export const registryName = (host: string): string => host.replace(/^(index|registry-1)\.(?=docker\.io$)/, '');

// https://github.com/distribution/reference/blob/main/regexp.go
const GRAMMAR =
  /^(?:(?<registry>localhost(?::\d+)?|[\w-]+(?:\.[\w-]+)+(?::\d+)?|[\w-]+:\d+|\[[\da-f:]+\](?::\d+)?)\/)?(?<repository>[a-z\d][a-z\d._-]*(?:\/[a-z\d][a-z\d._-]*)*)(?::(?<tag>\w[\w.-]{0,127}))?(?:@(?<digest>sha256:[\da-f]{64}))?$/;

export function parseReference(name: string): Reference {
  const parts = GRAMMAR.exec(name)?.groups;
  if (!parts?.repository) throw new Error(`"${name}" is not an image name (lower case, as in acme/task:v1)`);
  const registry = parts.registry?.replace(/^index\.docker\.io$/, DOCKER_HUB) ?? DOCKER_HUB;
  const isOfficial = registry === DOCKER_HUB && !parts.repository.includes('/');
  const repository = isOfficial ? `library/${parts.repository}` : parts.repository;
  return { registry, repository, version: parts.digest ?? parts.tag ?? 'latest' };
}

/**
 * The ways to write one image's name, the full one first: with and without `docker.io/` and `library/`, and by its
 * tag and by its digest where it has both. Anything that is no such name stands for itself.
 */
export function spellingsOf(name: string): string[] {
  const plain = name.replace(/^docker:\/\//, '').replace(/^registry-1\.(?=docker\.io\/)/, '');
  const parts = GRAMMAR.exec(plain)?.groups;
  if (!parts || plain.startsWith('sha256:') || hasScheme(name)) return [name];
  const { registry, repository } = parseReference(plain);
  const short = registry === DOCKER_HUB ? [repository, repository.replace(/^library\//, '')] : [];
  const versions = [parts.digest && `@${parts.digest}`, parts.tag && `:${parts.tag}`].filter(Boolean);
  return [...new Set([`${registry}/${repository}`, ...short])].flatMap((each) =>
    (versions.length > 0 ? versions : [':latest']).map((version) => each + version),
  );
}

export function isSameName(a: string, b: string): boolean {
  const others = spellingsOf(b);
  return spellingsOf(a).some((each) => others.includes(each));
}

export const isImageName = (name: string): boolean => GRAMMAR.test(name);

export type Scheme = 'docker-archive' | 'oci' | 'container' | 'registry';

/** Splits a target such as `oci:PATH`. A plain name has no scheme. */
export function parseTarget(target: string): { scheme?: Scheme; location: string } {
  const [, prefix, location = target] = /^(docker-archive:|oci:|container:|docker:\/\/)(.*)$/s.exec(target) ?? [];
  return { scheme: prefix === 'docker://' ? 'registry' : (prefix?.slice(0, -1) as Scheme | undefined), location };
}

export const isContainer = (target: string): boolean => parseTarget(target).scheme === 'container';
export const isFile = (target: string): boolean => ['docker-archive', 'oci'].includes(parseTarget(target).scheme ?? '');

/** An archive, a layout or a container: not a name that an engine or a registry knows. */
export const hasScheme = (target: string): boolean => isFile(target) || isContainer(target);

/** Makes the path of an archive or a layout absolute. Any other target stays as it is. */
export function resolveFile(target: string, folder = '.'): string {
  const { scheme, location } = parseTarget(target);
  return isFile(target) && location ? `${scheme}:${resolve(folder, location)}` : target;
}

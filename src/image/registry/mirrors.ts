import { DOCKER_HUB, type Reference, registryName } from '../reference.js';

/** A repository, at its registry or at a mirror. */
export interface Location extends Pick<Reference, 'registry' | 'repository'> {
  /** Only where the user wrote one. */
  scheme?: 'http:' | 'https:';
}

export interface Mirror {
  /** The registry that it stands in for. */
  of: string;
  host: string;
  /** What it puts before each repository's name, such as `dockerhub/`. */
  prefix: string;
  scheme?: Location['scheme'];
}

const HOST = String.raw`(?:[\w-]+(?:\.[\w-]+)*|\[[\da-f:]+\])(?::\d{1,5})?`;
const MIRROR = new RegExp(String.raw`^(?:(${HOST})=)?(?:(https?:)//)?(${HOST})(?:/v2(?=/|$))?((?:/[\w.-]+)*)/?$`);

/** Reads `[REGISTRY=]ADDRESS`. With no registry, it is Docker Hub's mirror, as for Docker's own option. */
export function parseMirror(text: string): Mirror | undefined {
  const [, of = DOCKER_HUB, scheme, host, path = ''] = MIRROR.exec(text) ?? [];
  if (!host || !URL.canParse(`https://${host}`)) return undefined;
  return { of: registryName(of), host, prefix: path && `${path.slice(1)}/`, scheme: scheme as Mirror['scheme'] };
}

export function mirrorsOf({ registry, repository }: Reference, mirrors: Mirror[]): Location[] {
  return mirrors
    .filter(({ of }) => of === registry)
    .map(({ host, prefix, scheme }) => ({ registry: host, repository: prefix + repository, scheme }));
}

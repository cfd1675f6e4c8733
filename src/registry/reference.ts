export interface Reference {
  registry: string;
  repository: string;
  /** A tag or a digest. */
  version: string;
}

export const DOCKER_HUB = 'docker.io';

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

import { execFile } from 'node:child_process';
import { isAbsolute, join } from 'node:path';
import { matchesWildcard } from '../../util/patterns.js';
import { DOCKER_HUB, registryName } from '../reference.js';
import {
  containersConfigFolder,
  type DockerConfig,
  dockerConfigFolder,
  parseDockerConfig,
  readDockerConfig,
} from './docker-config.js';

/** Named as the engine's `X-Registry-Auth` header wants them. */
interface Credentials {
  username?: string;
  password?: string;
  identitytoken?: string;
  serveraddress: string;
}

const HUB_LOGIN = 'https://index.docker.io/v1/';

/** BuildKit asks for a registry's login without naming the repository. */
interface Wanted {
  registry: string;
  repository?: string;
}

/** The protocol: https://github.com/docker/docker-credential-helpers#development */
function askHelper(helper: string, serveraddress: string, signal: AbortSignal): Promise<Credentials | undefined> {
  const program = `docker-credential-${helper}`;
  return new Promise((resolve, reject) => {
    const child = execFile(program, ['get'], { signal }, (error, stdout) => {
      if (error && /credentials not found/i.test(stdout)) return resolve(undefined);
      // What a helper prints is never passed on: it may be the password.
      if (error) return reject(new Error(`${program} ${error.code === 'ENOENT' ? 'is not on PATH' : 'failed'}`));
      try {
        const { Username: username, Secret: password } = JSON.parse(stdout);
        resolve(
          username === '<token>' ? { identitytoken: password, serveraddress } : { username, password, serveraddress },
        );
      } catch {
        reject(new Error(`${program} did not answer with JSON`));
      }
    });
    // A helper that exits unread closes the pipe; its exit is reported above.
    child.stdin?.on('error', () => {}).end(serveraddress);
  });
}

/** Where logins are kept, in the order in which they are tried. */
function loginSources(): (() => Promise<DockerConfig>)[] {
  const { DOCKER_AUTH_CONFIG = '', REGISTRY_AUTH_FILE, XDG_RUNTIME_DIR } = process.env;
  const files = [
    ...(REGISTRY_AUTH_FILE ? [REGISTRY_AUTH_FILE] : []),
    // A Kubernetes Secret that is mounted as this folder has one of the last two.
    ...['config.json', '.dockerconfigjson', '.dockercfg'].map((name) => join(dockerConfigFolder(), name)),
    XDG_RUNTIME_DIR ? join(XDG_RUNTIME_DIR, 'containers/auth.json') : `/run/containers/${process.getuid?.()}/auth.json`,
    join(containersConfigFolder(), 'auth.json'),
  ];
  // GitLab's variables of the type "file" hold a path.
  const fromVariable = (): Promise<DockerConfig> =>
    isAbsolute(DOCKER_AUTH_CONFIG)
      ? readDockerConfig(DOCKER_AUTH_CONFIG)
      : parseDockerConfig(DOCKER_AUTH_CONFIG, 'DOCKER_AUTH_CONFIG');
  return [fromVariable, ...files.map((file) => () => readDockerConfig(file))];
}

/**
 * How closely a key of `auths` names a repository; 0 where it does not. Podman's keys may have a namespace, and
 * Kubernetes' a `*` within a part of the host's name.
 */
function closeness(key: string, { registry, repository }: Wanted): number {
  const [host = '', ...rest] = key
    .replace(/^https?:\/\//, '')
    .replace(/\/(v[12]\/?)?$/, '')
    .split('/');
  const [labels, wanted] = [registryName(host).split('.'), registry.split('.')];
  const isHost =
    labels.length === wanted.length && labels.every((label, at) => matchesWildcard(label, wanted[at] ?? ''));
  if (!isHost) return 0;
  const namespace = rest.join('/');
  if (namespace === '' || `${repository}/`.startsWith(`${namespace}/`))
    return 2 + 2 * rest.length + Number(!host.includes('*'));
  // Docker ignores the path of a key, so a login for another namespace is the last resort.
  return 1;
}

/** The closest first. */
function entriesFor<T>(entries: Record<string, T> | null | undefined, wanted: Wanted): T[] {
  return Object.entries(entries ?? {})
    .map(([key, entry]) => ({ entry, rank: closeness(key, wanted) }))
    .filter(({ rank }) => rank > 0)
    .sort((a, b) => b.rank - a.rank)
    .map(({ entry }) => entry);
}

async function credentialsIn(
  config: DockerConfig,
  wanted: Wanted,
  signal: AbortSignal,
): Promise<Credentials | undefined> {
  const serveraddress = wanted.registry === DOCKER_HUB ? HUB_LOGIN : wanted.registry;
  const [helper = config.credsStore] = entriesFor(config.credHelpers, wanted);
  const helped = helper && (await askHelper(helper, serveraddress, signal));
  if (helped) return helped;
  return entriesFor(config.auths, wanted)
    .map(({ auth, username, password, identitytoken }): Credentials => {
      const [, name, secret] = /^([^:]*):(.*?)\r?\n?$/s.exec(Buffer.from(auth ?? '', 'base64').toString()) ?? [];
      return {
        username: username || name,
        password: password || secret,
        identitytoken: identitytoken || undefined,
        serveraddress,
      };
    })
    .find(({ password, identitytoken }) => password || identitytoken);
}

/** The first login that any source has. Trouble with one source is thrown only if no other has a login. */
export async function credentialsFor(wanted: Wanted, signal: AbortSignal): Promise<Credentials | undefined> {
  const problems: unknown[] = [];
  for (const read of loginSources()) {
    try {
      const credentials = await credentialsIn(await read(), wanted, signal);
      if (credentials) return credentials;
    } catch (error) {
      problems.push(error);
    }
  }
  if (problems.length > 0) throw problems[0];
  return undefined;
}

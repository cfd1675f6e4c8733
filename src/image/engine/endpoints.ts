import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { dockerConfigFolder, readDockerConfig } from '../registry/docker-config.js';

export interface Endpoint {
  /** As in `DOCKER_HOST`. */
  address: string;
  /** Why it is tried. */
  origin: string;
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

function tlsIn(folder: string): Endpoint['tls'] {
  const read = (name: string): Buffer | undefined =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name)) : undefined;
  return { ca: read('ca.pem'), cert: read('cert.pem'), key: read('key.pem') };
}

function fromHost(address: string, origin: string): Endpoint {
  const { DOCKER_TLS_VERIFY, DOCKER_CERT_PATH } = process.env;
  const usesTls = DOCKER_TLS_VERIFY || address.startsWith('https:');
  return { address, origin, tls: usesTls ? tlsIn(DOCKER_CERT_PATH || dockerConfigFolder()) : undefined };
}

function fromContext(name: string): Endpoint {
  const id = createHash('sha256').update(name).digest('hex');
  const contexts = join(dockerConfigFolder(), 'contexts');
  const meta = join(contexts, 'meta', id, 'meta.json');
  const address = existsSync(meta) && JSON.parse(readFileSync(meta, 'utf8')).Endpoints?.docker?.Host;
  if (typeof address !== 'string') throw new Error(`the Docker context "${name}" does not exist`);
  const tlsFolder = join(contexts, 'tls', id, 'docker');
  return { address, origin: `the context "${name}"`, tls: existsSync(tlsFolder) ? tlsIn(tlsFolder) : undefined };
}

function usualSockets(): Endpoint[] {
  if (process.platform === 'win32') return [{ address: 'npipe:////./pipe/docker_engine', origin: 'Docker Desktop' }];
  const runtime = process.env.XDG_RUNTIME_DIR || `/run/user/${process.getuid?.()}`;
  return [
    ['/var/run/docker.sock', 'Docker'],
    [join(runtime, 'docker.sock'), 'rootless Docker'],
    [join(homedir(), '.docker/run/docker.sock'), 'Docker Desktop'],
    [join(homedir(), '.docker/desktop/docker.sock'), 'Docker Desktop for Linux'],
    [join(homedir(), '.colima/default/docker.sock'), 'Colima'],
    [join(runtime, 'podman/podman.sock'), 'rootless Podman'],
    ['/run/podman/podman.sock', 'Podman'],
  ].map(([path, origin = '']) => ({ address: `unix://${path}`, origin }));
}

/** An engine that the user named is the only one tried: another would hold other images under the same names. */
export async function candidateEndpoints(host: string | undefined): Promise<Endpoint[]> {
  if (host) return [fromHost(host, 'the host option')];
  if (process.env.DOCKER_HOST) return [fromHost(process.env.DOCKER_HOST, 'DOCKER_HOST')];
  const context = process.env.DOCKER_CONTEXT || (await readDockerConfig()).currentContext;
  return context && context !== 'default' ? [fromContext(context)] : usualSockets();
}

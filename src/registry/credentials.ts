import { execFile } from 'node:child_process';
import { DOCKER_HUB } from '../model/reference.js';
import { readDockerConfig } from './docker-config.js';

/** Named as the engine's `X-Registry-Auth` header wants them. */
export interface Credentials {
  username?: string;
  password?: string;
  identitytoken?: string;
  serveraddress: string;
}

const HUB_LOGIN = 'https://index.docker.io/v1/';

const hostOf = (address: string): string => address.replace(/^https?:\/\//, '').replace(/\/.*/, '');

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

export async function credentialsFor(registry: string, signal: AbortSignal): Promise<Credentials | undefined> {
  const config = await readDockerConfig();
  const serveraddress = registry === DOCKER_HUB ? HUB_LOGIN : registry;
  const isThis = ([address]: [string, unknown]): boolean => [registry, hostOf(serveraddress)].includes(hostOf(address));
  const helper = Object.entries(config.credHelpers ?? {}).find(isThis)?.[1] ?? config.credsStore;
  const helped = helper && (await askHelper(helper, serveraddress, signal));
  if (helped) return helped;
  const { auth, ...stored } = Object.entries(config.auths ?? {}).find(isThis)?.[1] ?? {};
  const [, username, password] = /^([^:]*):(.*)$/s.exec(Buffer.from(auth ?? '', 'base64').toString()) ?? [];
  const credentials = { username, password, ...stored, serveraddress };
  return credentials.password || credentials.identitytoken ? credentials : undefined;
}

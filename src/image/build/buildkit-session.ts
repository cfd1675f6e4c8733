import { randomUUID } from 'node:crypto';
import {
  type MethodDefinition,
  Server,
  ServerCredentials,
  type ServerDuplexStream,
  type ServerUnaryCall,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { entryOf, type HostEntry } from '../../scan/archives/tar-writer.js';
import { Bytes } from '../../scan/bytes.js';
import { Deadline } from '../../util/time.js';
import type { Engine } from '../engine/client.js';
import { registryName } from '../reference.js';
import { credentialsFor } from '../registry/credentials.js';
import type { BuildContext } from './context.js';
import { sendFolder } from './file-sync.js';
import { decode, encode, type Messages } from './messages.js';

function method<In extends keyof Messages, Out extends keyof Messages>(
  path: string,
  request: In,
  response: Out,
  isStream = false,
): MethodDefinition<Messages[In], Messages[Out]> {
  return {
    path,
    requestStream: isStream,
    responseStream: isStream,
    requestSerialize: (message) => encode(request, message),
    requestDeserialize: (bytes) => decode(request, bytes),
    responseSerialize: (message) => encode(response, message),
    responseDeserialize: (bytes) => decode(response, bytes),
  };
}

const METHODS = {
  // The builder drops a session that does not answer this.
  health: method('/grpc.health.v1.Health/Check', 'LoginRequest', 'Health'),
  login: method('/moby.filesync.v1.Auth/Credentials', 'LoginRequest', 'Login'),
  files: method('/moby.filesync.v1.FileSync/DiffCopy', 'Packet', 'Packet', true),
};
const SERVING = 1;
const PATIENCE = 20_000;

export interface BuildKitSession {
  id: string;
  close(): void;
}

/** A public image needs no login, so trouble with one shows only as a refusal by the registry. */
async function loginFor(host: string, signal: AbortSignal): Promise<Messages['Login']> {
  const login = await credentialsFor({ registry: registryName(host) }, signal).catch(() => undefined);
  return login?.identitytoken
    ? { secret: login.identitytoken }
    : { username: login?.username, secret: login?.password };
}

function folderFor(call: ServerDuplexStream<unknown, unknown>, { entries, dockerfile }: BuildContext): HostEntry[] {
  if (call.metadata.get('dir-name')[0] === 'dockerfile')
    return [entryOf({ name: 'Dockerfile', bytes: Bytes.of(dockerfile), mode: 0o644 })];
  // The builder first asks for this file alone, which is no reason to send all.
  const asksForIgnoreFile = call.metadata.get('followpaths').join() === '.dockerignore';
  return asksForIgnoreFile ? entries.filter(({ name }) => name === '.dockerignore') : entries;
}

/**
 * The connection on which BuildKit calls back for the context and for each registry's login. It offers nothing else,
 * so a Dockerfile gets no secret and no ssh agent.
 */
export async function openSession(
  engine: Engine,
  context: BuildContext,
  signal: AbortSignal,
): Promise<BuildKitSession> {
  const id = randomUUID();
  const headers = {
    Upgrade: 'h2c',
    'X-Docker-Expose-Session-Uuid': id,
    'X-Docker-Expose-Session-Name': 'audit-cleanroom',
    // Under a key that it has seen, the builder takes a file of the same size and time for unchanged.
    'X-Docker-Expose-Session-Sharedkey': id,
    'X-Docker-Expose-Session-Grpc-Method': Object.values(METHODS).map(({ path }) => path),
  };
  const socket = await new Deadline(PATIENCE, signal).run((limit) => engine.upgrade('/session', headers, limit));
  const server = new Server();
  server.addService(METHODS, {
    health: (_: unknown, reply: sendUnaryData<Messages['Health']>) => reply(null, { status: SERVING }),
    login: async (
      { request }: ServerUnaryCall<Messages['LoginRequest'], unknown>,
      reply: sendUnaryData<Messages['Login']>,
    ) => reply(null, await loginFor(request.host, signal)),
    files: (call: ServerDuplexStream<Messages['Packet'], Messages['Packet']>) =>
      sendFolder(call, folderFor(call, context)),
  });
  server.createConnectionInjector(ServerCredentials.createInsecure()).injectConnection(socket);
  return {
    id,
    close: () => {
      server.forceShutdown();
      socket.destroy();
    },
  };
}

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Duplex } from 'node:stream';
import {
  Client,
  credentials,
  Metadata,
  type MethodDefinition,
  Server,
  ServerCredentials,
  type ServerDuplexStream,
  type ServerUnaryCall,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { entryOf, type HostEntry } from '../../scan/archives/tar-writer.js';
import { Bytes } from '../../scan/bytes.js';
import { messageOf } from '../../util/errors.js';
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
const SESSION = method('/moby.buildkit.v1.Control/Session', 'Chunk', 'Chunk', true);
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

type Headers = Record<string, string | string[]>;

/** The successor of `POST /session`, which API 1.53 deprecates: a gRPC stream on the engine's own socket. */
async function openStream({ route }: Engine, headers: Headers, signal: AbortSignal): Promise<Duplex> {
  const [ca, key, cert] = [route.ca, route.key, route.cert] as (Buffer | undefined)[];
  const client = new Client(
    route.socketPath ? `unix:${route.socketPath}` : `dns:${route.host}:${route.port}`,
    route.protocol === 'https' ? credentials.createSsl(ca, key, cert) : credentials.createInsecure(),
    // Logins go this way, and no other call to the engine takes a proxy from the environment.
    { 'grpc.enable_http_proxy': 0, 'grpc.service_config_disable_resolution': 1, 'grpc.use_local_subchannel_pool': 1 },
  );
  const metadata = Metadata.fromHttp2Headers(headers);
  const call = client.makeBidiStreamRequest(
    SESSION.path,
    SESSION.requestSerialize,
    SESSION.responseDeserialize,
    metadata,
  );
  const socket = new Duplex({
    read: () => call.resume(),
    write: (data, _, done) => call.write({ data }, done),
    destroy: (error, done) => {
      call.cancel();
      client.close();
      done(error);
    },
  }).on('error', () => {});
  call.on('data', ({ data }) => socket.push(data) || call.pause());
  call.on('status', ({ details }) =>
    socket.destroy(
      new Error(details.replace(/( \([\d:.TZ-]+\))?\. Resolution note:.*/s, '') || 'the engine ended the stream'),
    ),
  );
  call.on('error', () => {});
  // The builder speaks first, which shows that it has accepted.
  await once(socket, 'readable', { signal }).catch((error) => {
    socket.destroy();
    throw error;
  });
  return socket;
}

async function connect(engine: Engine, headers: Headers, signal: AbortSignal): Promise<Duplex> {
  const causes: string[] = [];
  for (const [name, open] of [
    ['POST /session', (limit: AbortSignal) => engine.upgrade('/session', { ...headers, Upgrade: 'h2c' }, limit)],
    ['gRPC', (limit: AbortSignal) => openStream(engine, headers, limit)],
  ] as const) {
    try {
      return await new Deadline(PATIENCE, signal).run(open);
    } catch (error) {
      signal.throwIfAborted();
      causes.push(`${name}: ${messageOf(error).trim()}`);
    }
  }
  throw new Error(causes.join('; '));
}

/**
 * The connection on which BuildKit calls back for the context and for each registry's login. It offers nothing else,
 * so a Dockerfile gets no secret and no ssh agent. An uploaded tar would have to hold the Dockerfile, and `COPY .` would
 * then bring it into the image even where `.dockerignore` lists it.
 */
export async function openSession(
  engine: Engine,
  context: BuildContext,
  signal: AbortSignal,
): Promise<BuildKitSession> {
  const id = randomUUID();
  const headers = {
    'X-Docker-Expose-Session-Uuid': id,
    'X-Docker-Expose-Session-Name': 'audit-cleanroom',
    // Under a key that it has seen, the builder takes a file of the same size and time for unchanged.
    'X-Docker-Expose-Session-Sharedkey': id,
    'X-Docker-Expose-Session-Grpc-Method': Object.values(METHODS).map(({ path }) => path),
  };
  const socket = await connect(engine, headers, signal);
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

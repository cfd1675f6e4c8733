import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { Duplex, PassThrough, pipeline, type Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { inspect } from 'node:util';
import type Docker from 'dockerode';
import * as z from 'zod';
import { messageOf } from '../../util/errors.js';
import { encodeName } from '../../util/paths.js';
import { abortable, Deadline } from '../../util/time.js';
import { platformName, samePlatform } from '../info.js';
import { candidateEndpoints, type Endpoint } from './endpoints.js';

export interface Request {
  method?: 'GET' | 'HEAD' | 'POST' | 'PUT' | 'DELETE';
  path: string;
  query?: [name: string, value: string | undefined][];
  body?: object;
  tar?: Buffer | Readable;
  headers?: Record<string, string>;
  /** Its reply is large, and of no use unless it is whole: where it is cut off, the last chunks may be dropped. */
  isBulk?: boolean;
}

export class EngineError extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Nothing listens at any address that was tried. An engine that refuses us, or fails, is another error. */
export class NoEngineError extends Error {}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof EngineError && statuses.includes(error.status ?? 0);

export function undefinedIfMissing(error: unknown): undefined {
  if (hasStatus(error, 404)) return undefined;
  throw error;
}

const engineError = ({ message, statusCode }: Error & { statusCode?: number }): EngineError =>
  new EngineError(
    message
      .replace(/^\(HTTP code (\d+)\) .*? - /, 'HTTP $1: ')
      .trim()
      .replace(/:$/, ''),
    statusCode,
  );

/** Byte by byte, since a path in a container need not be UTF-8. */
function escapeValue(value: string): string {
  const hex = (character: string): string => `%${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return encodeName(value)
    .toString('latin1')
    .replace(/[^\w.-]/g, hex);
}

/** dockerode formats each request for its debug log, even when that is off. A whole agent takes it 30 ms. */
function keepAlive({ Agent }: { Agent: typeof http.Agent }): http.Agent {
  return Object.assign(new Agent({ keepAlive: true }), { [inspect.custom]: () => 'Agent' });
}

function optionsFor({ address, tls }: Endpoint): Docker.DockerOptions & { agent: http.Agent } {
  // Each is spelled out, or dockerode would fill it in from DOCKER_HOST.
  const unset = {
    host: undefined,
    port: undefined,
    socketPath: undefined,
    ca: undefined,
    cert: undefined,
    key: undefined,
  };
  const socketPath = /^(?:unix|npipe):\/\/(.+)/.exec(address)?.[1];
  if (socketPath) return { ...unset, socketPath, protocol: 'http', agent: keepAlive(http) };
  if (address.startsWith('ssh:')) {
    throw new Error('ssh is not supported: forward the socket with `ssh -L ./docker.sock:/var/run/docker.sock HOST`');
  }
  const { hostname: host, port } = new URL(address.includes('://') ? address : `tcp://${address}`);
  const agent = keepAlive(tls ? https : http);
  return { ...unset, ...tls, host, port: port || (tls ? 2376 : 2375), protocol: tls ? 'https' : 'http', agent };
}

/**
 * Calls the Engine API through dockerode's transport, with no version pinned. Replies are read here, because
 * dockerode's own readers wait for ever on a dropped connection and take a cut stream for a whole one.
 */
export class Engine {
  platform = '';
  isPodman = false;
  /** The minor part of its API version: 41 for 1.41. */
  private api = 0;

  private constructor(
    private readonly docker: Docker,
    /** Where it listens, and the certificates for that. */
    readonly route: ReturnType<typeof optionsFor>,
    readonly address: string,
  ) {}

  static async connect(host: string | undefined, patience: number, signal: AbortSignal): Promise<Engine> {
    const { default: Dockerode } = await import('dockerode');
    const tried: string[] = [];
    for (const endpoint of await candidateEndpoints(host)) {
      try {
        const options = optionsFor(endpoint);
        const engine = new Engine(new Dockerode(options), options, endpoint.address);
        const version = z.object({
          ApiVersion: z.string().default(''),
          Os: z.string(),
          Arch: z.string(),
          Components: z.array(z.object({ Name: z.string() })).nullish(),
        });
        const { ApiVersion, Os, Arch, Components } = await new Deadline(patience, signal).run((limit) =>
          engine.json({ path: '/version' }, version, limit),
        );
        engine.platform = platformName(Os, Arch);
        engine.api = Number(ApiVersion.split('.')[1] ?? 0);
        engine.isPodman = Components?.some(({ Name }) => Name.includes('Podman')) ?? false;
        return engine;
      } catch (error) {
        tried.push(
          `${endpoint.address} (${endpoint.origin}): ${/\bE[A-Z]{4,}/.exec(messageOf(error))?.[0] ?? messageOf(error)}`,
        );
      }
    }
    const advice = tried.some((line) => line.includes('EACCES'))
      ? 'Join the group that owns the socket'
      : 'Start Docker or Podman, or set DOCKER_HOST';
    const message = `no container engine answered. Tried ${tried.join('; ')}. ${advice}`;
    throw tried.every((line) => /: (ENOENT|ECONNREFUSED)$/.test(line))
      ? new NoEngineError(message)
      : new Error(message);
  }

  /** Docker has had BuildKit since 18.09, with API 1.39. */
  get hasBuildKit(): boolean {
    return !this.isPodman && this.api >= 39;
  }

  /**
   * From API 1.48 on, an image may have several variants, and a call means the engine's own unless it names another.
   */
  platformToAskFor(platform: string | undefined): string | undefined {
    const isOther = platform && !platform.includes('unknown') && !samePlatform(platform, this.platform);
    return isOther && !this.isPodman && this.api >= 48 ? platform : undefined;
  }

  /** Hands the connection over to another protocol, which the `Upgrade` header names. */
  async upgrade(path: string, headers: Record<string, string | string[]>, signal: AbortSignal): Promise<Duplex> {
    const dial = {
      method: 'POST',
      path: `${path}?`,
      headers: { ...headers },
      hijack: true,
      statusCodes: { 200: true },
    };
    const socket = new Promise<Duplex>((resolve, reject) => {
      this.docker.modem.dial(dial, (error: Error | null, reply: unknown) => {
        if (reply instanceof Duplex) resolve(reply.on('error', () => {}));
        else reject(error ? engineError(error) : new EngineError('the connection was not handed over'));
      });
    });
    return abortable(socket, signal);
  }

  async open(request: Request, signal: AbortSignal): Promise<IncomingMessage> {
    signal.throwIfAborted();
    const query = (request.query ?? []).flatMap(([name, value]) => (value ? `${name}=${escapeValue(value)}&` : []));
    const dial = {
      method: request.method ?? 'GET',
      // The transport drops the last character of a path with `?`, unless it has options of its own to add.
      path: `${request.path}?${query.join('')}`,
      options: request.body && { _query: {}, _body: request.body },
      file: request.tar,
      headers: { ...request.headers },
      isStream: true,
      abortSignal: signal,
      statusCodes: { 200: true, 201: true, 204: true, 304: true },
    };
    const reply = new Promise<IncomingMessage>((resolve, reject) => {
      this.docker.modem.dial(dial, (error: Error | null, response: unknown) => {
        if (error) reject(engineError(error));
        // Whoever reads the reply sees its error; this keeps an unread one from ending the process.
        else resolve((response as IncomingMessage).on('error', () => {}));
      });
    });
    return abortable(reply, signal);
  }

  async *chunks(request: Request, signal: AbortSignal): AsyncGenerator<Buffer> {
    const response = await this.open(request, signal);
    // A stream of bytes joins the chunks that wait, which copies most of a large reply once more.
    const body = request.isBulk ? pipeline(response, new PassThrough({ objectMode: true }), () => {}) : response;
    yield* bodyOf(body, signal);
  }

  async call(request: Request, signal: AbortSignal): Promise<Buffer> {
    return buffer(this.chunks(request, signal));
  }

  async json<T>(request: Request, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    return parseReply((await this.call(request, signal)).toString(), schema);
  }

  /** A failed pull or load still has status 200: the error is one of the events. */
  async events(request: Request, signal: AbortSignal): Promise<string[]> {
    const event = z
      .object({
        errorDetail: z.object({ message: z.string().optional() }),
        error: z.string(),
        status: z.string(),
        stream: z.string(),
      })
      .partial();
    const lines = (await this.call(request, signal)).toString().split('\n');
    return lines
      .filter((line) => line.trim())
      .map((line) => {
        // `error` is deprecated since API 1.48, and older engines may lack `errorDetail`.
        const { errorDetail, error, status, stream } = parseReply(line, event);
        if (errorDetail || error) throw new EngineError(errorDetail?.message ?? error ?? 'the engine gave no reason');
        return status ?? stream ?? '';
      });
  }

  close(): void {
    this.route.agent.destroy();
  }
}

export async function* bodyOf(response: Readable, signal: AbortSignal): AsyncGenerator<Buffer> {
  try {
    yield* response;
  } catch (error) {
    signal.throwIfAborted();
    throw new EngineError(`the engine's reply was cut off (${messageOf(error)})`);
  }
  signal.throwIfAborted();
}

export function parseReply<T>(text: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    // The reply is not quoted: it may hold the image's environment.
    throw new EngineError('the engine gave a reply of an unknown shape');
  }
}

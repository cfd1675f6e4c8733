import type { Readable } from 'node:stream';
import * as z from 'zod';
import { pause } from '../../util/time.js';
import { platformName } from '../info.js';
import { platformSchema } from '../registry/documents.js';
import { bodyOf, type Engine, hasStatus, parseReply, type Request, undefinedIfMissing } from './client.js';
import { type Frame, readFrames } from './frames.js';

const strings = z.array(z.string()).nullish();

const replySchema = z.object({
  Id: z.string(),
  Image: z.string(),
  State: z.object({
    Running: z.boolean(),
    Restarting: z.boolean().optional(),
    ExitCode: z.number(),
    OOMKilled: z.boolean().optional(),
    Pid: z.number().nullish(),
  }),
  Config: z.looseObject({
    Env: strings,
    // Podman 4 gives the entrypoint as one string.
    Entrypoint: strings.catch(null),
    Cmd: strings,
    Volumes: z.record(z.string(), z.unknown()).nullish(),
    User: z.string().optional(),
    WorkingDir: z.string().optional(),
    Tty: z.boolean().optional(),
    Labels: z.record(z.string(), z.string()).nullish(),
  }),
  ImageManifestDescriptor: z.object({ platform: platformSchema.nullish() }).nullish(),
  Path: z.string().optional(),
  Args: strings,
  HostConfig: z.object({
    Tmpfs: z.record(z.string(), z.string()).nullish(),
    PidMode: z.string().optional(),
    Privileged: z.boolean().nullish(),
    Runtime: z.string().nullish(),
  }),
  GraphDriver: z.object({ Data: z.object({ UpperDir: z.string().nullish() }).nullish() }).nullish(),
  Mounts: z
    .array(z.object({ Type: z.string().optional(), Source: z.string().optional(), Destination: z.string() }))
    .nullish(),
});
/** Only the containerd store tells which `platform` of the image the container was made from. */
const detailsSchema = replySchema.transform(({ ImageManifestDescriptor, ...details }) => {
  const { os, architecture, variant } = ImageManifestDescriptor?.platform ?? {};
  return { ...details, platform: os && architecture ? platformName(os, architecture, variant) : undefined };
});
export type ContainerDetails = z.infer<typeof detailsSchema>;

export interface PathStat {
  type: 'dir' | 'symlink' | 'other';
  mode: number;
  size: number;
  /** Where a symlink leads in the end. */
  linkTarget: string;
}

export interface ExecSettings {
  Cmd: string[];
  /** Empty for the container's own. */
  User: string;
  Env?: string[];
  WorkingDir?: string;
}

export interface Exec {
  output: AsyncIterable<Frame[]>;
  /** To be asked once the output has ended. */
  exitCode(): Promise<number>;
}

// Bits of Go's os.FileMode, in which the engine reports modes.
const GO_DIRECTORY = 2 ** 31;
const GO_SYMLINK = 2 ** 27;
const GO_STICKY = 2 ** 20;

/** One container, by id or name. */
export class Container {
  constructor(
    private readonly engine: Engine,
    readonly id: string,
  ) {
    if (!/^\w[\w.-]*$/.test(id)) throw new Error(`"${id}" is not a container's name`);
  }

  inspect(signal: AbortSignal): Promise<ContainerDetails> {
    return this.engine.json(this.request('GET', 'json'), detailsSchema, signal);
  }

  async start(signal: AbortSignal): Promise<void> {
    await this.engine.call(this.request('POST', 'start'), signal);
  }

  /** Returns its exit code. */
  async wait(signal: AbortSignal): Promise<number> {
    return (await this.engine.json(this.request('POST', 'wait'), z.object({ StatusCode: z.number() }), signal))
      .StatusCode;
  }

  /** Returns once it has stopped. */
  async kill(signal: AbortSignal): Promise<void> {
    await this.engine.call(this.request('POST', 'kill'), signal).catch(async (error) => {
      if ((await this.inspect(signal)).State.Running) throw error;
    });
  }

  async exec(command: ExecSettings, signal: AbortSignal): Promise<Exec> {
    const body = { ...command, AttachStdout: true, AttachStderr: true };
    const { Id } = await this.engine.json(
      { ...this.request('POST', 'exec'), body },
      z.object({ Id: z.string() }),
      signal,
    );
    const start: Request = { method: 'POST', path: `/exec/${Id}/start`, body: { Detach: false, Tty: false } };
    const state = z.object({ Running: z.boolean(), ExitCode: z.number().nullable() });
    return {
      output: readFrames(this.engine.chunks(start, signal)),
      exitCode: async () => {
        for (let tries = 0; tries < 20; tries++) {
          const { Running, ExitCode } = await this.engine.json({ path: `/exec/${Id}/json` }, state, signal);
          if (!Running && ExitCode !== null) return ExitCode;
          await pause(100, signal);
        }
        throw new Error('the engine stopped relaying the output before the command ended');
      },
    };
  }

  async attach(signal: AbortSignal): Promise<AsyncIterable<Frame[]>> {
    const request = this.request('POST', 'attach', { stream: '1', stdout: '1', stderr: '1' });
    return readFrames(bodyOf(await this.engine.open(request, signal), signal));
  }

  async *logs(hasTerminal: boolean, signal: AbortSignal): AsyncGenerator<Frame[]> {
    const chunks = this.engine.chunks(this.request('GET', 'logs', { stdout: '1', stderr: '1' }), signal);
    if (!hasTerminal) return yield* readFrames(chunks);
    for await (const data of chunks) yield [{ stream: 'stdout', data }];
  }

  /** A tar of the path, which is not followed if it is a symlink. Undefined where there is no such path. */
  async archive(path: string, signal: AbortSignal): Promise<AsyncIterable<Buffer> | undefined> {
    const response = await this.engine.open(this.request('GET', 'archive', { path }), signal).catch((error) => {
      return hasStatus(error, 400, 500) && /not a directory/.test(error.message)
        ? undefined
        : undefinedIfMissing(error);
    });
    return response && bodyOf(response, signal);
  }

  /** A tar of all its files, but for volumes. */
  export(signal: AbortSignal): AsyncIterable<Buffer> {
    return this.engine.chunks(this.request('GET', 'export'), signal);
  }

  async stat(path: string, signal: AbortSignal): Promise<PathStat | undefined> {
    const response = await this.engine
      .open(this.request('HEAD', 'archive', { path }), signal)
      .catch(undefinedIfMissing);
    if (!response) return undefined;
    const header = Buffer.from(String(response.resume().headers['x-docker-container-path-stat']), 'base64');
    const schema = z.object({ mode: z.number(), size: z.number(), linkTarget: z.string() });
    const { mode, size, linkTarget } = parseReply(header.toString(), schema);
    const type = mode & GO_SYMLINK ? 'symlink' : mode & GO_DIRECTORY ? 'dir' : 'other';
    return { type, mode: (mode & 0o777) | (mode & GO_STICKY ? 0o1000 : 0), size, linkTarget };
  }

  async putArchive(path: string, tar: Buffer | Readable, signal: AbortSignal): Promise<void> {
    await this.engine.call({ ...this.request('PUT', 'archive', { path }), tar }, signal);
  }

  async changes(signal: AbortSignal): Promise<{ path: string; kind: 'modified' | 'added' | 'deleted' }[]> {
    const schema = z.array(z.object({ Path: z.string(), Kind: z.literal([0, 1, 2]) })).nullable();
    const changes = await this.engine.json(this.request('GET', 'changes'), schema, signal);
    return (changes ?? []).map(({ Path, Kind }) => ({
      path: Path,
      kind: (['modified', 'added', 'deleted'] as const)[Kind],
    }));
  }

  async connect(network: string, EndpointConfig: object, signal: AbortSignal): Promise<void> {
    const path = `/networks/${encodeURIComponent(network)}/connect`;
    await this.engine.call({ method: 'POST', path, body: { Container: this.id, EndpointConfig } }, signal);
  }

  async disconnect(network: string, signal: AbortSignal): Promise<void> {
    const path = `/networks/${encodeURIComponent(network)}/disconnect`;
    await this.engine.call({ method: 'POST', path, body: { Container: this.id } }, signal);
  }

  private request(method: Request['method'], action: string, query: Record<string, string> = {}): Request {
    return { method, path: `/containers/${this.id}/${action}`, query: Object.entries(query) };
  }
}

import { messageOf } from '../../util/errors.js';
import { pause, withBackoff } from '../../util/time.js';
import type { Reference } from '../reference.js';
import { sha256Of } from './documents.js';
import { Endpoint } from './endpoint.js';
import { type Mirror, mirrorsOf } from './mirrors.js';
import { type PullLimitError, StatusError, waitAfter } from './refusals.js';
import { type Call, ConnectionError, type Reply, readDocument, Transport } from './transport.js';

// https://github.com/opencontainers/distribution-spec/blob/main/spec.md

/** A download is given up once it has broken off so often in a row with no new byte. */
const MOST_STALLS = 5;

interface Description {
  digest: string;
  isIndex: boolean;
}

/** Sends a request to one place after another, and gives what `read` makes of the first good reply. */
type Ask = <T>(path: string, call: Call, read: (reply: Reply) => Promise<T> | T) => Promise<T>;

const isIndex = (reply: Reply): boolean => !/manifest\.v\d/.test(reply.header('content-type') ?? '');

/** Where a reply's body starts in the blob. A server that knows no ranges sends all of it again. */
function startOf(reply: Reply): number {
  return reply.status === 206 ? Number(/^bytes (\d+)-/.exec(reply.header('content-range') ?? '')?.[1]) : 0;
}

/** One repository, read from the first of its mirrors that answers, and else from its registry. */
export class Repository {
  constructor(private readonly ask: Ask) {}

  /** Asks by HEAD, which Docker Hub does not count as a pull. Some servers refuse that, or tell no digest. */
  async describe(version: string, signal: AbortSignal): Promise<Description> {
    const path = `manifests/${version}`;
    const stated = (reply: Reply): Description | undefined => {
      const digest = [version, reply.header('docker-content-digest')].find((each) =>
        /^sha256:[0-9a-f]{64}$/.test(each ?? ''),
      );
      return digest ? { digest, isIndex: isIndex(reply) } : undefined;
    };
    const byHead = await this.ask(path, { method: 'HEAD', headers: {}, signal }, stated);
    return (
      byHead ??
      this.ask(path, { method: 'GET', headers: {}, signal }, async (reply) => ({
        digest: sha256Of(await readDocument(reply)),
        isIndex: isIndex(reply),
      }))
    );
  }

  document(path: `${'manifests' | 'blobs'}/${string}`, signal: AbortSignal, limit?: number): Promise<Buffer> {
    return this.ask(path, { method: 'GET', headers: {}, signal }, (reply) => readDocument(reply, limit));
  }

  /** A download that breaks off goes on where it stopped. The caller verifies the whole by its digest. */
  async *blob(digest: string, signal: AbortSignal): AsyncGenerator<Uint8Array> {
    let received = 0;
    for (let stalls = 0; ; ) {
      const before = received;
      const headers: Call['headers'] = received > 0 ? { range: `bytes=${received}-` } : {};
      const reply = await this.ask(`blobs/${digest}`, { method: 'GET', headers, signal }, (each) => each);
      let at = startOf(reply);
      if (!(at <= received)) throw new Error(`the registry sent another part of ${digest} than was asked for`);
      try {
        for await (const chunk of reply.body) {
          const fresh = chunk.subarray(Math.min(chunk.length, received - at));
          at += chunk.length;
          received += fresh.length;
          if (fresh.length > 0) yield fresh;
        }
        return;
      } catch (error) {
        stalls = received > before ? 0 : stalls + 1;
        if (!(error instanceof ConnectionError) || stalls > MOST_STALLS) throw error;
        await pause(100 * 2 ** stalls, signal);
      }
    }
  }
}

/** Of a HEAD that is refused, only a GET tells whether the image is missing or the method unknown. */
function requestOf(endpoint: Endpoint, path: string, call: Call): Promise<Reply> {
  return endpoint.request(path, call).catch((error) => {
    if (call.method !== 'HEAD' || !(error instanceof StatusError)) throw error;
    if (error.reply.status === 429 || error.reply.header('www-authenticate')) throw error;
    return endpoint.request(path, { ...call, method: 'GET' });
  });
}

/** What a run's requests to registries share: connections, mirrors, and the limits that were reached. */
export class Registries {
  private readonly transport = new Transport();
  private readonly pullLimits = new Map<string, PullLimitError>();
  private readonly troubled = new Set<string>();
  private readonly unreachable = new Set<string>();

  constructor(
    private readonly mirrors: Mirror[],
    private readonly warn: (message: string) => void = () => {},
  ) {}

  repository(reference: Reference): Repository {
    const [home, ...mirrors] = [reference, ...mirrorsOf(reference, this.mirrors)].map(
      (location) => new Endpoint(location, this.transport, this.pullLimits),
    );
    return new Repository(async (path, call, read) => {
      const askAt = (endpoint: Endpoint, retries?: number) =>
        withBackoff(async () => read(await requestOf(endpoint, path, call)), waitAfter, call.signal, retries);
      for (const mirror of mirrors) {
        if (this.unreachable.has(mirror.location.registry)) continue;
        try {
          return await askAt(mirror, 1);
        } catch (error) {
          call.signal.throwIfAborted();
          this.noteTrouble(mirror.location.registry, error);
        }
      }
      return askAt(home as Endpoint);
    });
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  private noteTrouble(mirror: string, error: unknown): void {
    if (error instanceof ConnectionError) this.unreachable.add(mirror);
    if (!this.troubled.has(mirror)) this.warn(`the mirror ${mirror} was passed over: ${messageOf(error)}`);
    this.troubled.add(mirror);
  }
}

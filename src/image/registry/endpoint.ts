import { DOCKER_HUB } from '../reference.js';
import { logIn } from './login.js';
import type { Location } from './mirrors.js';
import { isLoopback } from './proxy.js';
import { type PullLimitError, pullLimitIn, StatusError } from './refusals.js';
import { type Call, ConnectionError, isSuccess, type Reply, type Transport } from './transport.js';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

/** One repository on one server, with its login. Plain HTTP is spoken to this machine, and where the user wrote it. */
export class Endpoint {
  private readonly base: URL;
  private authorization?: string;
  private isSchemeKnown: boolean;

  /** `pullLimits` has the kinds of request that a registry has refused for hours. */
  constructor(
    readonly location: Location,
    private readonly transport: Transport,
    private readonly pullLimits: Map<string, PullLimitError>,
  ) {
    const { registry, repository, scheme } = location;
    const address = `//${registry === DOCKER_HUB ? 'registry-1.docker.io' : registry}/v2/${repository}/`;
    const isLocal = isLoopback(new URL(`https:${address}`));
    this.base = new URL(`${scheme ?? (isLocal ? 'http:' : 'https:')}${address}`);
    this.isSchemeKnown = scheme !== undefined || !isLocal;
  }

  /** One try, with a login where that is asked for. Throws unless it succeeds. */
  async request(path: string, call: Call): Promise<Reply> {
    const { registry, repository } = this.location;
    // Only a GET of a manifest counts as a pull, so images that are under way or cached can still finish.
    const kind = `${registry} ${call.method} ${path.split('/')[0]}`;
    if (this.pullLimits.has(kind)) throw this.pullLimits.get(kind);
    let reply = await (this.isSchemeKnown ? this.send(path, call) : this.sendInEitherScheme(path, call));
    // Only the registry itself may ask for a login, not a host that it redirects to.
    if (reply.status === 401 && reply.url.origin === this.base.origin) {
      this.authorization = await logIn(this.location, reply, this.transport, call.signal);
      reply = await this.send(path, call);
    }
    if (isSuccess(reply)) return reply;
    const limit = this.pullLimits.get(kind) ?? pullLimitIn(reply, registry);
    if (limit) this.pullLimits.set(kind, limit);
    throw limit ?? new StatusError(reply, `for ${repository}/${path}, ${registry}`);
  }

  private send(path: string, call: Call): Promise<Reply> {
    const { authorization } = this;
    const headers = { accept: MANIFEST_TYPES, 'accept-encoding': 'identity', ...call.headers };
    return this.transport.send(new URL(path, this.base), {
      ...call,
      headers: authorization ? { ...headers, authorization } : headers,
    });
  }

  /** A server on this machine that wants TLS answers plain HTTP with 400, or hangs up. */
  private async sendInEitherScheme(path: string, call: Call): Promise<Reply> {
    const plain = this.send(path, call);
    const mayWantTls = await plain.then(
      ({ status }) => status === 400,
      (error) => error instanceof ConnectionError && error.kind === 'broken',
    );
    if (mayWantTls) this.base.protocol = 'https:';
    const secure = (): Promise<Reply> =>
      this.send(path, call).catch((error) => {
        this.base.protocol = 'http:';
        return error instanceof ConnectionError && error.kind === 'untrusted' ? Promise.reject(error) : plain;
      });
    const reply = await (mayWantTls ? secure() : plain);
    this.isSchemeKnown = true;
    return reply;
  }
}

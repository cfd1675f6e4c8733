import { durationText } from '../../util/text.js';
import { DOCKER_HUB } from '../reference.js';
import { ConnectionError, type Reply } from './transport.js';

const LONGEST_WAIT = 120_000;

const CAUSES: Record<number, string> = {
  401: 'log in with `docker login`',
  403: 'access is denied',
  404: 'not found',
  429: 'rate limit',
};

export class StatusError extends Error {
  constructor(
    readonly reply: Reply,
    what: string,
  ) {
    super(`${what} answered HTTP ${reply.status}${CAUSES[reply.status] ? `: ${CAUSES[reply.status]}` : ''}`);
  }
}

/**
 * Whether the registry itself has said that it has no such image. Docker Hub says so with 401, also after a login.
 * From any other registry, and from a login service, a refusal leaves it open.
 */
export function isNoSuchImage(error: unknown, registry: string): boolean {
  if (!(error instanceof StatusError) || !error.reply.url.pathname.includes('/manifests/')) return false;
  return error.reply.status === 404 || (error.reply.status === 401 && registry === DOCKER_HUB);
}

/** A registry's allowance of pulls is used up for longer than a run waits. */
export class PullLimitError extends Error {
  constructor(registry: string, detail = '') {
    const login = registry === DOCKER_HUB ? 'docker login' : `docker login ${registry}`;
    super(
      `${registry} allows no more pulls for now${detail && ` (${detail})`}, so this run asks for none. ` +
        `Log in with \`${login}\` for a higher limit, or use a mirror. With --out, --resume then audits only what is left`,
    );
  }
}

function retryAfter(reply: Reply): number | undefined {
  const after = reply.header('retry-after');
  if (after === undefined) return undefined;
  return (/^\d+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now()) || 0;
}

/** Docker Hub writes `100;w=21600` for 100 pulls in 21,600 seconds. */
function quotaOf(header = ''): { pulls: number; window: number } {
  const [, pulls, seconds] = /^(\d+) *; *w=(\d+)/.exec(header) ?? [];
  return { pulls: Number(pulls), window: Number(seconds) * 1000 };
}

/** Undefined for any other reply, also for a limit on requests a minute, which soon passes. */
export function pullLimitIn(reply: Reply, registry: string): PullLimitError | undefined {
  const [limit, left] = [quotaOf(reply.header('ratelimit-limit')), quotaOf(reply.header('ratelimit-remaining'))];
  const wait = retryAfter(reply) ?? 0;
  const isLasting = wait > LONGEST_WAIT || (left.pulls === 0 && left.window > LONGEST_WAIT);
  if (reply.status !== 429 || !isLasting) return undefined;
  const details = [
    limit.pulls > 0 && `its limit is ${limit.pulls} in ${durationText(limit.window)}`,
    wait > LONGEST_WAIT && `it says to wait ${durationText(wait)}`,
  ];
  return new PullLimitError(registry, details.filter(Boolean).join(', and '));
}

/** The least time to wait before a failed request is tried again. Undefined where that is of no use. */
export function waitAfter(error: unknown): number | undefined {
  if (error instanceof ConnectionError) return error.kind === 'broken' ? 0 : undefined;
  if (!(error instanceof StatusError)) return undefined;
  const { status } = error.reply;
  const wait = retryAfter(error.reply) ?? 0;
  return (status === 429 || (status >= 500 && status !== 501)) && wait <= LONGEST_WAIT ? wait : undefined;
}

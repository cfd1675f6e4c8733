import { text } from 'node:stream/consumers';
import { entryOf, type HostEntry, packEntries } from '../../scan/archives/tar-writer.js';
import { Bytes } from '../../scan/bytes.js';
import { messageOf } from '../../util/errors.js';
import type { Engine, Request } from '../engine/client.js';
import { authHeader, inspectImage } from '../engine/images.js';
import { parseReference } from '../reference.js';
import { credentialsFor } from '../registry/credentials.js';
import { followBuild } from './build-log.js';
import { type BuildKitSession, openSession } from './buildkit-session.js';
import type { BuildPlan } from './context.js';
import { type BuildContext, readContext } from './context.js';
import { type DockerfileFacts, parseDockerfile, readDockerfile } from './dockerfile.js';

export interface BuildRequest {
  plan: BuildPlan;
  tag: string;
  platform?: string;
}

export interface BuildSettings {
  taskNetwork: string;
  pull: 'missing' | 'always' | 'never';
  /** Told why BuildKit could not be used, though the engine has it. */
  onFallback(cause: string): void;
}

type Query = Record<string, string | undefined>;

const OUR_DOCKERFILE = '.audit-cleanroom.Dockerfile';

const buildCall = (query: Query): Request => ({ method: 'POST', path: '/build', query: Object.entries(query) });

/** One build, as either builder takes it. */
interface Job {
  context: BuildContext;
  dockerfile: DockerfileFacts;
  query: Query;
}

async function withBuildKit(
  engine: Engine,
  session: BuildKitSession,
  { dockerfile, query }: Job,
  signal: AbortSignal,
): Promise<string> {
  const request = buildCall({ ...query, version: '2', remote: 'client-session', session: session.id });
  return followBuild(engine.chunks(request, signal), dockerfile.variables);
}

/**
 * The classic builder reads the Dockerfile from the context, and drops it there if `.dockerignore` lists it. The task's
 * own rules have been applied, and go along as comments: an older engine would apply them again, in its own way.
 */
async function withDockerfile({ entries, dockerfile }: BuildContext): Promise<HostEntry[]> {
  const own = entries.find(({ name }) => name === '.dockerignore');
  const comments = own?.type === 'file' ? (await text(own.read())).replace(/^(?=.)/gm, '#') : '';
  const patterns = `${own ? comments : '.dockerignore'}\n${OUR_DOCKERFILE}\n`;
  return [
    ...entries.filter((entry) => entry !== own),
    entryOf({ name: OUR_DOCKERFILE, bytes: Bytes.of(dockerfile), mode: 0o644 }),
    entryOf({ name: '.dockerignore', bytes: Bytes.of(Buffer.from(patterns)), mode: 0o644 }),
  ];
}

async function withClassicBuilder(
  engine: Engine,
  { context, dockerfile, query }: Job,
  signal: AbortSignal,
): Promise<string> {
  const logins: Record<string, object> = {};
  for (const name of new Set(dockerfile.images)) {
    // A public image needs no login, so trouble with one shows only as a refusal by the registry.
    const login = await credentialsFor(parseReference(name), signal).catch(() => undefined);
    if (login) logins[login.serveraddress] = login;
  }
  const tar = packEntries(await withDockerfile(context));
  const request = {
    // Podman caches steps only with `layers`.
    ...buildCall({ ...query, dockerfile: OUR_DOCKERFILE, forcerm: '1', layers: 'true' }),
    tar,
    headers: { 'X-Registry-Config': authHeader(logins) },
  };
  return followBuild(engine.chunks(request, signal), dockerfile.variables).finally(() => tar.destroy());
}

async function refuseMissing(engine: Engine, images: string[], signal: AbortSignal): Promise<void> {
  for (const name of images) {
    if (!(await inspectImage(engine, name, signal)))
      throw new Error(`the build needs ${name}, which the engine does not have, and --pull is never`);
  }
}

/** Returns the image's id. */
export async function buildImage(
  engine: Engine,
  { plan, tag, platform }: BuildRequest,
  { taskNetwork, pull, onFallback }: BuildSettings,
  signal: AbortSignal,
): Promise<string> {
  const context = await readContext(plan);
  const query = {
    t: tag,
    buildargs: JSON.stringify(plan.args),
    target: plan.target,
    platform,
    networkmode: ['default', 'bridge'].includes(taskNetwork) ? undefined : taskNetwork,
    pull: pull === 'always' ? '1' : undefined,
  };
  const wantsBuildKit = engine.hasBuildKit && process.env.DOCKER_BUILDKIT !== '0';
  const fallBack = (error: unknown): undefined => {
    signal.throwIfAborted();
    onFallback(messageOf(error));
  };
  const session = wantsBuildKit ? await openSession(engine, context, signal).catch(fallBack) : undefined;
  try {
    const dockerfile = readDockerfile(parseDockerfile(context), {
      ...plan,
      platforms: { build: engine.platform, target: platform ?? engine.platform },
      usesBuildKit: session !== undefined,
    });
    // No builder can be told not to pull.
    if (pull === 'never') await refuseMissing(engine, dockerfile.images, signal);
    const job = { context, dockerfile, query };
    return await (session ? withBuildKit(engine, session, job, signal) : withClassicBuilder(engine, job, signal));
  } finally {
    session?.close();
  }
}

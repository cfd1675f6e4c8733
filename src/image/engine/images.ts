import type { Readable } from 'node:stream';
import * as z from 'zod';
import { messageOf } from '../../util/errors.js';
import { withBackoff } from '../../util/time.js';
import { type ImageInfo, platformName, samePlatform, withoutTag } from '../info.js';
import { parseReference } from '../reference.js';
import { credentialsFor } from '../registry/credentials.js';
import { imageConfigSchema } from '../registry/documents.js';
import { PullLimitError } from '../registry/refusals.js';
import { type Engine, hasStatus, type Request, undefinedIfMissing } from './client.js';

export interface EngineImage {
  /** What the engine's calls take. For an image of several platforms, it is not the id of the variant in `info`. */
  id: string;
  info: ImageInfo;
  /** False where the engine cannot tell its config, layers or history. `info` then has little more than the id. */
  isDescribed: boolean;
  /** Bytes on disk, with the layers that it shares. */
  size: number;
  /** The same image in its registry. */
  repoDigest?: string;
  tags: string[];
  /** Whether the engine has its attestations. Before API 1.48 the containerd store does not tell. */
  attestations: 'none' | 'maybe-here' | 'absent' | 'never-kept';
  /** The digests of the manifests of those that it lists. */
  attestationIds: string[];
}

const inspectSchema = z.object({
  Id: z.string(),
  RepoDigests: z.array(z.string()).nullish(),
  Os: z.string().default(''),
  Architecture: z.string().default(''),
  Variant: z.string().optional(),
  Size: z.number(),
  Config: imageConfigSchema.nullish(),
  ContainerConfig: z.unknown().optional(),
  Author: z.string().optional(),
  Comment: z.string().optional(),
  RootFS: z.object({ Layers: z.array(z.string()).nullish() }).nullish(),
  RepoTags: z.array(z.string()).nullish(),
  /** Only the containerd store has it. */
  Descriptor: z.unknown().optional(),
  Manifests: z.array(z.object({ ID: z.string().default(''), Kind: z.string(), Available: z.boolean() })).nullish(),
  GraphDriver: z.object({ Name: z.string() }).nullish(),
});

const CLASSIC_DRIVER = /^(overlay2?|fuse-overlayfs|vfs|btrfs|zfs|aufs|devicemapper)$/;

function attestationsIn({
  Manifests,
  GraphDriver,
  Descriptor,
}: z.infer<typeof inspectSchema>): EngineImage['attestations'] {
  if (!Manifests) return !Descriptor && CLASSIC_DRIVER.test(GraphDriver?.Name ?? 'vfs') ? 'never-kept' : 'maybe-here';
  const listed = Manifests.filter(({ Kind }) => Kind === 'attestation');
  if (listed.length === 0) return 'none';
  return listed.some(({ Available }) => Available) ? 'maybe-here' : 'absent';
}

const historySchema = z
  .array(z.object({ Created: z.number(), CreatedBy: z.string(), Comment: z.string(), Size: z.number() }))
  .nullable();

/** The `platform` parameter of the calls on images. */
export function platformQuery(engine: Engine, platform: string | undefined): NonNullable<Request['query']> {
  const [os, architecture, variant] = engine.platformToAskFor(platform)?.split('/') ?? [];
  return os ? [['platform', JSON.stringify({ os, architecture, variant })]] : [];
}

/** With `platform`, that variant where the engine has it, and else the default one. */
export async function inspectImage(
  engine: Engine,
  name: string,
  signal: AbortSignal,
  platform?: string,
): Promise<EngineImage | undefined> {
  parseReference(name); // The name goes into a URL.
  const inspect = (path: string, query?: Request['query']): Promise<z.infer<typeof inspectSchema> | undefined> =>
    engine.json({ path: `/images/${path}/json`, query }, inspectSchema, signal).catch(undefinedIfMissing);
  const whole = await inspect(name, [['manifests', '1']]);
  if (!whole) return undefined;
  const wanted = platformQuery(engine, platform);
  const image = (wanted.length > 0 && (await inspect(whole.Id, wanted))) || whole;
  const actual = platformName(image.Os, image.Architecture, image.Variant);
  const request = { path: `/images/${whole.Id}/history`, query: image.Os ? platformQuery(engine, actual) : [] };
  // The containerd store has no history for a variant that it has not unpacked.
  const history = await engine.json(request, historySchema, signal).catch((error) => {
    if ((whole.Descriptor || !samePlatform(actual, engine.platform)) && hasStatus(error, 404, 500)) return undefined;
    throw error;
  });
  const digests = image.RepoDigests ?? [];
  const repoDigest = digests.find((each) => withoutTag(each) === withoutTag(name)) ?? digests[0];
  return {
    id: whole.Id,
    isDescribed: image.Os !== '' && history !== undefined,
    tags: whole.RepoTags ?? [],
    attestations: attestationsIn(whole),
    attestationIds: (whole.Manifests ?? []).flatMap(({ ID, Kind }) => (Kind === 'attestation' ? ID : [])),
    size: image.Size,
    repoDigest,
    info: {
      imageId: image.Id,
      digest: repoDigest?.split('@')[1],
      platform: actual,
      config: image.Config ?? {},
      notes: { author: image.Author, comment: image.Comment, container_config: image.ContainerConfig },
      history: (history ?? []).toReversed().map((step) => ({
        createdBy: step.CreatedBy,
        comment: step.Comment,
        created: step.Created,
        size: step.Size,
      })),
      diffIds: image.RootFS?.Layers ?? [],
    },
  };
}

/** The engine wants URL-safe base64 with its padding, which Node's `base64url` drops. */
export function authHeader(value: object): string {
  return Buffer.from(JSON.stringify(value)).toString('base64').replaceAll('+', '-').replaceAll('/', '_');
}

const WORTH_RETRYING =
  /toomanyrequests|too many requests|rate limit|HTTP 429|status:? (code )?(429|50[0234])\b|unexpected EOF/i;

/** The engine passes on none of the registry's headers, so Docker Hub's limit is known by its words. */
const PULL_LIMIT = /reached your (\w+ )?pull rate limit/i;

export async function pullImage(
  engine: Engine,
  name: string,
  platform: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { registry, repository, version } = parseReference(name);
  // A public image needs no login, so trouble with one is told only if the pull fails.
  let loginProblem = '';
  const credentials = await credentialsFor({ registry, repository }, signal).catch((error) => {
    loginProblem = ` (no login: ${messageOf(error)})`;
  });
  const request: Request = {
    method: 'POST',
    path: '/images/create',
    query: Object.entries({ fromImage: withoutTag(name), tag: version, platform }),
    headers: { 'X-Registry-Auth': authHeader(credentials ?? {}) },
  };
  try {
    const waitAfter = (error: unknown): number | undefined =>
      WORTH_RETRYING.test(messageOf(error)) && !PULL_LIMIT.test(messageOf(error)) ? 1000 : undefined;
    await withBackoff(() => engine.events(request, signal), waitAfter, signal);
  } catch (error) {
    if (PULL_LIMIT.test(messageOf(error))) throw new PullLimitError(registry);
    throw new Error(`could not pull ${name}: ${messageOf(error)}${loginProblem}`);
  }
}

/** `tar` is as `docker save` writes it. Returns what the engine said. */
export async function loadImage(engine: Engine, tar: Readable, signal: AbortSignal): Promise<string[]> {
  try {
    return await engine.events({ method: 'POST', path: '/images/load', query: [['quiet', '1']], tar }, signal);
  } finally {
    tar.destroy();
  }
}

export async function tagImage(engine: Engine, id: string, name: string, signal: AbortSignal): Promise<void> {
  const query = Object.entries({ repo: withoutTag(name), tag: parseReference(name).version });
  await engine.call({ method: 'POST', path: `/images/${id}/tag`, query }, signal);
}

import { z } from 'zod';
import { messageOf } from '../model/errors.js';
import { type ImageInfo, platformName, withoutTag } from '../model/image.js';
import { withBackoff } from '../model/time.js';
import { credentialsFor } from '../registry/credentials.js';
import { imageConfigSchema } from '../registry/documents.js';
import { parseReference } from '../registry/reference.js';
import { type Engine, type Request, undefinedIfMissing } from './client.js';

export interface EngineImage {
  info: ImageInfo;
  /** Bytes on disk, with the layers that it shares. */
  size: number;
  /** The same image in its registry. */
  repoDigest?: string;
}

const inspectSchema = z.object({
  Id: z.string(),
  RepoDigests: z.array(z.string()).nullish(),
  Os: z.string(),
  Architecture: z.string(),
  Variant: z.string().optional(),
  Size: z.number(),
  Config: imageConfigSchema.nullish(),
  ContainerConfig: z.unknown().optional(),
  Author: z.string().optional(),
  Comment: z.string().optional(),
  RootFS: z.object({ Layers: z.array(z.string()).nullish() }),
});

const historySchema = z
  .array(z.object({ Created: z.number(), CreatedBy: z.string(), Comment: z.string(), Size: z.number() }))
  .nullable();

export async function inspectImage(
  engine: Engine,
  name: string,
  signal: AbortSignal,
): Promise<EngineImage | undefined> {
  parseReference(name); // The name goes into a URL.
  const image = await engine.json({ path: `/images/${name}/json` }, inspectSchema, signal).catch(undefinedIfMissing);
  if (!image) return undefined;
  const history = await engine.json({ path: `/images/${image.Id}/history` }, historySchema, signal);
  const digests = image.RepoDigests ?? [];
  const repoDigest = digests.find((each) => withoutTag(each) === withoutTag(name)) ?? digests[0];
  return {
    size: image.Size,
    repoDigest,
    info: {
      imageId: image.Id,
      digest: repoDigest?.split('@')[1],
      platform: platformName(image.Os, image.Architecture, image.Variant),
      config: image.Config ?? {},
      notes: { author: image.Author, comment: image.Comment, container_config: image.ContainerConfig },
      history: (history ?? []).toReversed().map((step) => ({
        createdBy: step.CreatedBy,
        comment: step.Comment,
        created: step.Created,
        size: step.Size,
      })),
      diffIds: image.RootFS.Layers ?? [],
    },
  };
}

const WORTH_RETRYING =
  /toomanyrequests|too many requests|rate limit|HTTP 429|status:? (code )?(429|50[0234])\b|unexpected EOF/i;

export async function pullImage(
  engine: Engine,
  name: string,
  platform: string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const { registry, version } = parseReference(name);
  // A public image needs no login, so trouble with one is told only if the pull fails.
  let loginProblem = '';
  const credentials = await credentialsFor(registry, signal).catch((error) => {
    loginProblem = ` (no login: ${messageOf(error)})`;
  });
  const auth = Buffer.from(JSON.stringify(credentials ?? {}))
    .toString('base64')
    .replaceAll('+', '-')
    .replaceAll('/', '_');
  const request: Request = {
    method: 'POST',
    path: '/images/create',
    query: Object.entries({ fromImage: withoutTag(name), tag: version, platform }),
    headers: { 'X-Registry-Auth': auth },
  };
  try {
    const waitAfter = (error: unknown): number | undefined =>
      WORTH_RETRYING.test(messageOf(error)) ? 1000 : undefined;
    await withBackoff(() => engine.events(request, signal), waitAfter, signal);
  } catch (error) {
    throw new Error(`could not pull ${name}: ${messageOf(error)}${loginProblem}`);
  }
}

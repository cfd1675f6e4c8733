import { createHash } from 'node:crypto';
import * as z from 'zod';
import { type ImageConfig, type ImageInfo, platformName } from '../info.js';

// https://github.com/opencontainers/image-spec

const strings = z.array(z.string()).nullish();

export const imageConfigSchema: z.ZodType<ImageConfig> = z.looseObject({
  User: z.string().optional(),
  Env: strings,
  Entrypoint: strings,
  Cmd: strings,
  WorkingDir: z.string().optional(),
  Labels: z.record(z.string(), z.string()).nullish(),
  Volumes: z.record(z.string(), z.unknown()).nullish(),
});

const digestSchema = z.string().regex(/^sha256:[0-9a-f]{64}$/);
const annotations = z.record(z.string(), z.string()).nullish();

export const platformSchema = z.object({ os: z.string(), architecture: z.string(), variant: z.string().optional() });

const descriptorSchema = z.object({
  digest: digestSchema,
  size: z.number().default(0),
  mediaType: z.string().optional(),
  annotations,
  platform: platformSchema.nullish(),
});
export type Descriptor = z.infer<typeof descriptorSchema>;

export const indexSchema = z.object({ manifests: z.array(descriptorSchema), annotations });
export const manifestSchema = z.object({
  config: descriptorSchema,
  layers: z.array(descriptorSchema).nullable(),
  annotations,
});

const configFileSchema = z.looseObject({
  os: z.string().default('linux'),
  architecture: z.string().default('unknown'),
  variant: z.string().optional(),
  config: imageConfigSchema.nullish(),
  rootfs: z.object({ diff_ids: z.array(digestSchema).nullish() }),
  history: z
    .array(
      z
        .object({
          created: z.string().nullable(),
          created_by: z.string(),
          comment: z.string(),
          empty_layer: z.boolean(),
        })
        .partial(),
    )
    .nullish(),
});

export const sha256Of = (bytes: Uint8Array): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;

/** The error never quotes the document, which may hold secrets. */
export function parseDocument<T>(bytes: Buffer, schema: z.ZodType<T>, what: string): T {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch (error) {
    const field = error instanceof z.ZodError ? error.issues[0]?.path.join('.') : '';
    throw new Error(`${what} is damaged or of an unknown kind${field ? ` (at ${field})` : ''}`);
  }
}

export function infoFromConfig(bytes: Buffer): ImageInfo {
  const { os, architecture, variant, config, rootfs, history, ...notes } = parseDocument(
    bytes,
    configFileSchema,
    "the image's config",
  );
  return {
    imageId: sha256Of(bytes),
    platform: platformName(os, architecture, variant),
    config: config ?? {},
    notes,
    history: (history ?? []).map((step) => ({
      createdBy: step.created_by ?? '',
      comment: step.comment ?? '',
      created: Math.floor(Date.parse(step.created ?? '') / 1000) || 0,
      makesLayer: !step.empty_layer,
    })),
    diffIds: rootfs.diff_ids ?? [],
  };
}

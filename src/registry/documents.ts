import { z } from 'zod';
import type { ImageConfig } from '../model/image.js';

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

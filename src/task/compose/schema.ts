import * as z from 'zod';

// https://github.com/compose-spec/compose-spec/blob/main/05-services.md

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const words = z.union([z.string(), z.array(scalar)]);
/** `NAME=value` items or a mapping. A name with no value asks for the caller's variable. */
const assignments = z.union([z.array(scalar), z.record(z.string(), scalar.nullable())]);
const granted = z.array(z.union([z.string(), z.object({ source: z.string(), target: z.string().optional() })]));

const build = z.looseObject({
  context: z.string().default('.'),
  dockerfile: z.string().default('Dockerfile'),
  dockerfile_inline: z.string().optional(),
  args: assignments.nullish(),
  target: z.string().optional(),
});

export const serviceSchema = z.looseObject({
  image: z.string().nullish(),
  build: z.preprocess((value) => (typeof value === 'string' ? { context: value } : value), build.nullish()),
  entrypoint: words.nullish(),
  command: words.nullish(),
  environment: assignments.nullish(),
  env_file: z.union([z.string(), z.array(z.union([z.string(), z.object({ path: z.string() })]))]).nullish(),
  user: scalar.nullish(),
  working_dir: z.string().nullish(),
  platform: z.string().nullish(),
  volumes: z
    .array(
      z.union([
        z.string(),
        z.object({ type: z.string().optional(), source: z.string().optional(), target: z.string() }),
      ]),
    )
    .nullish(),
  tmpfs: words.nullish(),
  configs: granted.nullish(),
  secrets: granted.nullish(),
});
export type Service = z.infer<typeof serviceSchema>;
export type Assignments = z.infer<typeof assignments>;

const sources = z.record(z.string(), z.object({ file: z.string().optional() }).nullable()).nullish();

export const composeSchema = z.object({
  services: z.record(z.string(), z.record(z.string(), z.unknown()).nullable()).nullish(),
  volumes: z
    .record(z.string(), z.looseObject({ driver_opts: z.record(z.string(), scalar).nullish() }).nullable())
    .nullish(),
  networks: z.record(z.string(), z.looseObject({}).nullable()).nullish(),
  configs: sources,
  secrets: sources,
  include: z.unknown().optional(),
});
export type ComposeFile = z.infer<typeof composeSchema>;

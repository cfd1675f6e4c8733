import { z } from 'zod';
import { globProblem, likelySlip } from '../model/glob.js';
import { SEVERITIES } from '../model/report.js';
import { didYouMean } from '../model/spelling.js';

/** An object in which an unknown key is an error that suggests the right one. */
export function strict<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => `unknown key "${key}".${didYouMean(key, Object.keys(shape))}`).join(' ')
        : undefined,
  });
}

const text = z.string().min(1, 'must not be empty');
const texts = z.array(text);
const imagePath = z.string().regex(/^\//, 'must be an absolute path in the image');
const imageGlob = z
  .string()
  .regex(/^(\/|\*\*)/, 'must be an absolute path in the image, or start with **')
  .refine((glob) => !globProblem(glob), { error: ({ input }) => globProblem(String(input)) });
const ruleGlob = imageGlob.refine((glob) => !likelySlip(glob), { error: ({ input }) => likelySlip(String(input)) });
export const commitSchema = z.string().regex(/^[0-9a-fA-F]{7,64}$/, 'must be a commit id of 7 or more hex digits');

export const platformSchema = z.string().regex(/^\w+\/\w+(\/\w+)?$/, 'must look like linux/amd64');

const imageScope = z
  .union([text, texts], 'must be a pattern or a list of them')
  .describe('Only in these images or tasks.');

const allowObject = strict({
  path: imageGlob.describe('A glob. `**` also matches dotfiles.'),
  name: text.describe('The name of a variable, or a command line. `*` stands for any text.'),
  fingerprint: z
    .string()
    .regex(/^[0-9a-f]+$/, 'must be a fingerprint from a report')
    .describe('Of a finding or a gap.'),
  check: text.describe('The check to silence. Default: unexpected-file.'),
  sha256: z
    .string()
    .regex(/^(sha256:)?[0-9a-fA-F]{64}$/, 'must be 64 hex digits')
    .describe('Only while the file has these bytes.'),
  images: imageScope,
  reason: z.string(),
  expires: z.iso.date('must be a date such as 2027-06-30').describe('The last day, in UTC, on which the entry holds.'),
})
  .partial()
  .refine(
    (entry) => entry.path ?? entry.fingerprint ?? entry.sha256 ?? entry.name,
    'needs "path", "name", "sha256" or "fingerprint"',
  );

const severityEntry = strict({
  check: text
    .describe('Without it, the entry raises any finding, and lowers only those of unexpected-file.')
    .optional(),
  exposure: z.enum(['readable', 'unreadable', 'lower-layer']).optional(),
  path: imageGlob.optional(),
  images: imageScope.optional(),
  reason: z.string().optional(),
  level: z.enum(SEVERITIES),
});

export const settingsSchema = strict({
  user: text.describe("Whom the agent runs as. Default: the preset's, else the image's USER."),
  workdir: imagePath.describe("The task's folder. Default: the preset's, else the image's WORKDIR."),
  platform: platformSchema.describe('Which variant of the image.'),
  watch: z
    .array(imagePath.regex(/^[^*?]*$/, 'takes folders, not globs'))
    .describe('Any file here that is not allowed fails. Default: /tmp, /var/tmp, /dev/shm.'),
  allow: z
    .array(z.union([imageGlob, allowObject], 'must be a path or an object'))
    .describe('Findings and gaps to silence.'),
  severity: z.array(severityEntry).describe('How grave a finding is. The last entry that matches decides.'),
  allowEnv: texts.describe('Once set, any other variable fails. `*` is a wildcard, and `-NAME` takes a name out.'),
  allowProcesses: texts.describe('Once set, any other command line fails. `*` is a wildcard.'),
  protect: z.array(ruleGlob).describe('Files that the agent may run but never read.'),
  forbid: z.array(ruleGlob).describe('Files that must not be there.'),
  require: z.array(ruleGlob).describe('Files that must be there.'),
  entrypoint: z.array(z.string()).describe('How the harness starts the image.'),
  command: z.array(z.string()).describe('The arguments of the entrypoint.'),
  env: z.record(text, z.string()).describe('Variables that the harness sets.'),
  startUser: text.describe('Whom the harness starts the container as.'),
  startWorkdir: imagePath.describe('The folder that the harness starts the container in.'),
  setup: text.describe("The harness's start-up step: a shell script, run as root before the probes."),
  baseCommit: commitSchema.describe('The commit that the task starts from. Default: HEAD.'),
  fixCommit: commitSchema.describe('The commit that solves the task.'),
  gitHistory: z.enum(['allowed', 'forbidden']).describe('"forbidden" where the task is to rewrite what history holds.'),
  patch: text.describe('The gold patch: a file, relative to the config.'),
  testPatch: text.describe('The patch with the hidden tests: a file, relative to the config.'),
  answers: texts.describe('Files or folders, relative to the config, that must not be in the image.'),
  packages: texts.describe('What the agent is to write: no other copy may be installed.'),
}).partial();

const imageEntry = strict({ image: text.optional(), id: text.optional(), ...settingsSchema.shape }).refine(
  (entry) => entry.image ?? entry.id,
  'needs "image" or "id"',
);

export const configSchema = strict({
  $schema: z.string().optional(),
  preset: text.describe('A built-in preset, or a preset file.').optional(),
  ...settingsSchema.shape,
  images: z.array(z.union([text, imageEntry], 'must be an image name or an object')).optional(),
});

const { allow, protect, forbid, require, answers } = settingsSchema.shape;

/** What the `audit.config.json` in a task's folder may set. */
export const taskConfigSchema = strict({ $schema: z.string().optional(), allow, protect, forbid, require, answers });

export type RawSettings = z.infer<typeof settingsSchema>;
/** The contents of `audit.config.json`. */
export type Config = z.infer<typeof configSchema>;

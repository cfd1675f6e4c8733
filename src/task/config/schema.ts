import * as z from 'zod';
import { imageGlob, shapeOf, strict, text, texts } from '../../util/schema.js';
import { didYouMean } from '../../util/spelling.js';
import type { SeverityEntry } from '../policy.js';
import { type AllowEntry, CHECK_IDS, SEVERITIES } from '../policy.js';
import { LIST, type Origin, type Setting, TASK_SETTINGS } from '../settings.js';

const checkId = z.enum(CHECK_IDS, {
  error: ({ input }) => `unknown check "${input}".${didYouMean(String(input), [...CHECK_IDS])}`,
});
const imageScope = z
  .union([text, texts], 'must be a pattern or a list of them')
  .describe('Only in these images or task ids. `*` is a wildcard.');

const allowObject = strict({
  path: imageGlob.describe(
    'A glob, with *, ?, [a-z], [!a], {a,b}, (a|b) and **. Wildcards match dotfiles, and an accented ' +
      'letter matches in both Unicode forms. Round brackets also match as text. The path of an archive covers ' +
      'what is in it.',
  ),
  name: text.describe('The name of a variable, or a command line. `*` stands for any text.'),
  fingerprint: z
    .string()
    .regex(/^[0-9a-f]+$/, 'must be a fingerprint from a report')
    .describe('Of a finding or a gap. It survives a rebuild, and nothing else silences a gap.'),
  check: checkId.describe('The check to silence. Default: unexpected-file, or any check if there is a fingerprint.'),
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
  check: checkId
    .describe('Without it, the entry raises any finding, and lowers only those of unexpected-file.')
    .optional(),
  exposure: z
    .enum(['readable', 'unreadable', 'lower-layer'])
    .describe('Whether the agent can read the file. One in a lower layer was deleted or replaced by a later one.')
    .optional(),
  path: imageGlob.optional(),
  images: imageScope.optional(),
  reason: z.string().optional(),
  level: z.enum(SEVERITIES),
});

function allowEntry(raw: string | z.infer<typeof allowObject>, source: AllowEntry['source']): AllowEntry {
  if (typeof raw === 'string') return { path: raw, source };
  const { sha256, images } = raw;
  return {
    ...(raw as AllowEntry),
    ...(sha256 && { sha256: sha256.replace('sha256:', '').toLowerCase() }),
    ...(images && { images: [images].flat() }),
    source,
  };
}

/** Every key that describes a target: the task's, and those that judge findings. */
export const SETTINGS = {
  ...TASK_SETTINGS,
  allow: {
    ...LIST,
    schema: z
      .array(z.union([imageGlob, allowObject], 'must be a path or an object'))
      .describe('Findings and gaps to silence. All parts of an entry have to match. A string is a path.'),
    resolve: (entries: (string | z.infer<typeof allowObject>)[], { source }: Origin): AllowEntry[] =>
      entries.map((entry) => allowEntry(entry, source)),
    inTaskConfig: true,
  },
  severity: {
    ...LIST,
    schema: z.array(severityEntry).describe('How grave a finding is. The last entry that matches decides.'),
    resolve: (entries: z.infer<typeof severityEntry>[]): SeverityEntry[] =>
      entries.map((entry) => ({ ...entry, images: entry.images ? [entry.images].flat() : undefined })),
    // Of two equal entries the later one decides, so both stay.
    merge: 'append' as const,
  },
};

export function settingsWhere(test: (setting: Setting) => unknown): Record<string, Setting> {
  return Object.fromEntries(Object.entries<Setting>(SETTINGS).filter(([, setting]) => test(setting)));
}

export const settingsSchema = strict(shapeOf(SETTINGS)).partial();

const imageEntry = strict({ image: text.optional(), id: text.optional(), ...settingsSchema.shape }).refine(
  (entry) => entry.image ?? entry.id,
  'needs "image" or "id"',
);

export const configSchema = strict({
  $schema: z.string().optional(),
  preset: text.describe('A built-in preset, or a preset file.').optional(),
  ...settingsSchema.shape,
  images: z
    .array(z.union([text, imageEntry], 'must be an image name or an object'))
    .describe('The targets if none is given, and settings for each target that matches an entry by image or id.')
    .optional(),
});

/** What the `audit.config.json` in a task's folder may set. */
export const taskConfigSchema = strict({
  $schema: z.string(),
  ...shapeOf(settingsWhere(({ inTaskConfig }) => inTaskConfig)),
}).partial();

export type RawSettings = z.infer<typeof settingsSchema>;
/** The contents of `audit.config.json`. */
export type Config = z.infer<typeof configSchema>;

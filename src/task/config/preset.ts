import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { RE2JS } from 're2js';
import * as z from 'zod';
import { UsageError } from '../../util/errors.js';
import { JsonDocument } from '../../util/json-file.js';
import { strict } from '../../util/schema.js';
import { didYouMean } from '../../util/spelling.js';
import { type ReadText, readTextFile } from '../../util/text-file.js';
import { PACKAGE_FOLDER } from '../../util/version.js';
import { publicHashOf } from './config.js';
import { settingsSchema, settingsWhere } from './schema.js';
import { type Settings, toSettings } from './settings.js';

const BUILT_IN = join(PACKAGE_FOLDER, 'presets');

const templates = z.union([z.string(), z.array(z.string())], 'must be a template or a list of them');
const TEMPLATED = ['image', 'id', ...Object.keys(settingsWhere(({ inPresetTask }) => inPresetTask))];
const presetSchema = strict({
  description: z.string().optional(),
  image: z.string().optional(),
  imageById: z.record(z.string(), z.string()).default({}),
  idPattern: z.string().optional(),
  idInImage: z.record(z.string(), z.string()).default({}),
  exclude: z.array(z.string()).default([]),
  task: strict(Object.fromEntries(TEMPLATED.map((key) => [key, templates.optional()]))).default({}),
  ...settingsSchema.shape,
});

/** docs/presets.md describes each part. */
export interface Preset {
  name: string;
  isBuiltIn: boolean;
  /** Only of a user's file. */
  sha256?: string;
  image?: string;
  imageById: { pattern: RE2JS; template: string }[];
  idPattern: RE2JS;
  idInImage: Record<string, string>;
  exclude: string[];
  task: Record<string, string | string[] | undefined>;
  settings: Settings;
}

export async function compilePattern(pattern: string, what: string): Promise<RE2JS> {
  const { RE2JS } = await import('re2js');
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw new UsageError(`${what} is not a valid regular expression: ${(error as Error).message}`);
  }
}

export function presetNames(): string[] {
  return readdirSync(BUILT_IN).map((file) => file.replace(/\.json$/, ''));
}

export async function loadPreset(name: string, folder: string, read?: ReadText): Promise<Preset> {
  const names = presetNames();
  const file = names.includes(name) ? join(BUILT_IN, `${name}.json`) : resolve(folder, name);
  if (!read && !existsSync(file)) {
    throw new UsageError(`"${name}" is neither a file nor a preset (${names.join(', ')}).${didYouMean(name, names)}`);
  }
  const document = new JsonDocument(await (read ?? readTextFile)(file), file);
  const {
    description: _,
    image,
    imageById,
    idPattern,
    idInImage,
    exclude,
    task,
    ...raw
  } = document.parse(presetSchema);
  const isBuiltIn = names.includes(name);
  return {
    name,
    isBuiltIn,
    sha256: isBuiltIn ? undefined : publicHashOf(document),
    image,
    imageById: await Promise.all(
      Object.entries(imageById).map(async ([pattern, template]) => ({
        pattern: await compilePattern(pattern, `${document.locate(['imageById', pattern])}: imageById`),
        template,
      })),
    ),
    idPattern: await compilePattern(idPattern ?? '[^/:]+', `${document.locate(['idPattern'])}: idPattern`),
    idInImage,
    exclude,
    task,
    settings: toSettings(raw, dirname(file), isBuiltIn ? 'built-in' : 'preset'),
  };
}

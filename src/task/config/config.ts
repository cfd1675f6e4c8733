import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { resolveFile } from '../../image/reference.js';
import { JsonDocument } from '../../util/json-file.js';
import { type ReadText, readTextFile } from '../../util/text-file.js';
import { type Config, configSchema } from './schema.js';
import { type Settings, toSettings } from './settings.js';

export const DEFAULT_CONFIG = 'audit.config.json';

export interface ImageEntry {
  image?: string;
  id?: string;
  settings: Settings;
}

export interface LoadedConfig {
  /** Absolute. Missing where the config is no file. */
  file?: string;
  /** Missing where there is no config. */
  sha256?: string;
  folder: string;
  preset?: string;
  settings: Settings;
  images: ImageEntry[];
}

/** These may hold a flag or a password. A hash is published, and must not confirm a guess at one. */
const PRIVATE_KEYS = ['answerValues', 'env', 'composeEnv', 'setup', 'agentSetup'];

export const publicHashOf = (config: JsonDocument): string => config.sha256Without(PRIVATE_KEYS);

/** An archive named in a config or a list is found from that file's folder. */
export function rebaseTarget(target: string, folder: string): string {
  return folder === process.cwd() ? target : resolveFile(target, folder);
}

/** `source` is a file or a config itself. With neither, the default file is read where it exists. */
export async function loadConfig(
  source: string | Config | undefined,
  read: ReadText = readTextFile,
): Promise<LoadedConfig> {
  const given = source ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : {});
  const isFile = typeof given === 'string';
  const document = isFile
    ? new JsonDocument(await read(given), given)
    : new JsonDocument(JSON.stringify(given), 'config');
  const folder = resolve(isFile ? dirname(given) : '.');
  const { $schema: _, preset, images = [], ...top } = document.parse(configSchema);
  const entries = images.map((entry): ImageEntry => {
    const { image, id, ...raw } = typeof entry === 'string' ? { image: entry, id: undefined } : entry;
    return { image, id, settings: toSettings(raw, folder, 'config') };
  });
  return {
    file: isFile ? resolve(given) : undefined,
    sha256: isFile || Object.keys(given).length > 0 ? publicHashOf(document) : undefined,
    folder,
    preset,
    settings: toSettings(top, folder, 'config'),
    images: entries,
  };
}

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { UsageError } from '../model/errors.js';
import { didYouMean } from '../model/spelling.js';
import { JsonDocument } from './json-file.js';
import { type Config, configSchema, type RawSettings } from './schema.js';
import { type Settings, toSettings } from './settings.js';
import { readTextFile } from './text-file.js';

export const DEFAULT_CONFIG = 'audit.config.json';

export interface ImageEntry {
  image?: string;
  id?: string;
  settings: Settings;
}

export interface LoadedConfig {
  /** Absolute. Missing where the config is no file. */
  file?: string;
  folder: string;
  preset?: string;
  settings: Settings;
  images: ImageEntry[];
}

/** The schema cannot know the checks, which stand further down the line of imports. */
export function refuseUnknownChecks(
  raw: RawSettings,
  checkIds: string[],
  locate: (path: PropertyKey[]) => string,
): void {
  for (const key of ['allow', 'severity'] as const) {
    raw[key]?.forEach((entry, index) => {
      if (typeof entry === 'string' || !entry.check || checkIds.includes(entry.check)) return;
      const place = locate([key, index, 'check']);
      throw new UsageError(`${place}: unknown check "${entry.check}".${didYouMean(entry.check, checkIds)}`);
    });
  }
}

/** An archive named in a config or a list is found from that file's folder. */
export function rebaseTarget(target: string, folder: string): string {
  const [, scheme, path] = /^(docker-archive:|oci:)(.+)$/s.exec(target) ?? [];
  return path && folder !== process.cwd() ? `${scheme}${resolve(folder, path)}` : target;
}

/** `source` is a file or a config itself. With neither, the default file is read where it exists. */
export async function loadConfig(source: string | Config | undefined, checkIds: string[]): Promise<LoadedConfig> {
  const given = source ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : {});
  const isFile = typeof given === 'string';
  const document = isFile
    ? new JsonDocument(await readTextFile(given), given)
    : new JsonDocument(JSON.stringify(given), 'config');
  const folder = resolve(isFile ? dirname(given) : '.');
  const { $schema: _, preset, images = [], ...top } = document.parse(configSchema);
  refuseUnknownChecks(top, checkIds, (path) => document.locate(path));
  const entries = images.map((entry, index): ImageEntry => {
    const { image, id, ...raw } = typeof entry === 'string' ? { image: entry, id: undefined } : entry;
    refuseUnknownChecks(raw, checkIds, (path) => document.locate(['images', index, ...path]));
    return { image, id, settings: toSettings(raw, folder, 'config') };
  });
  return {
    file: isFile ? resolve(given) : undefined,
    folder,
    preset,
    settings: toSettings(top, folder, 'config'),
    images: entries,
  };
}

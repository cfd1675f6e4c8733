import { resolve } from 'node:path';
import { absolute } from '../model/paths.js';
import type { AllowEntry } from '../model/report.js';
import type { PatchSource, TargetSettings } from '../model/spec.js';
import { uniqueBy } from '../model/text.js';
import type { RawSettings } from './schema.js';

/** One level of settings: a preset's, a config's, an entry's or the options'. */
export type Settings = Partial<TargetSettings>;

const LISTS = [
  'watch',
  'allow',
  'severity',
  'allowEnv',
  'allowProcesses',
  'protect',
  'forbid',
  'require',
  'answers',
  'packages',
];

export const isListKey = (key: string): boolean => LISTS.includes(key);

function allowEntry(raw: NonNullable<RawSettings['allow']>[number], source: AllowEntry['source']): AllowEntry {
  if (typeof raw === 'string') return { path: raw, source };
  const sha256 = raw.sha256?.replace('sha256:', '').toLowerCase();
  return withoutUndefined({
    ...raw,
    sha256,
    images: raw.images === undefined ? undefined : [raw.images].flat(),
    source,
  });
}

function withoutUndefined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined)) as T;
}

/** `folder` is what paths on the host are relative to. A patch with a line break is the patch itself. */
export function toSettings(raw: RawSettings, folder: string, source: AllowEntry['source']): Settings {
  const patchSource = (value: string | undefined): PatchSource | undefined => {
    if (value === undefined) return undefined;
    return value.includes('\n') ? { text: value } : { file: resolve(folder, value) };
  };
  return withoutUndefined({
    ...raw,
    workdir: raw.workdir && absolute(raw.workdir),
    watch: raw.watch?.map((path) => absolute(path)),
    allow: raw.allow?.map((entry) => allowEntry(entry, source)),
    severity: raw.severity?.map((entry) => ({ ...entry, images: entry.images ? [entry.images].flat() : undefined })),
    baseCommit: raw.baseCommit?.toLowerCase(),
    fixCommit: raw.fixCommit?.toLowerCase(),
    patch: patchSource(raw.patch),
    testPatch: patchSource(raw.testPatch),
    answers: raw.answers?.map((path) => resolve(folder, path)),
  });
}

/** Lists add up, and any other value replaces the one before. */
export function mergeSettings(...levels: Settings[]): Settings {
  const merged: Record<string, unknown> = {};
  for (const [key, value] of levels.flatMap((level) => Object.entries(withoutUndefined(level)))) {
    if (!isListKey(key)) merged[key] = value;
    else {
      const all = [merged[key] ?? [], value].flat();
      // Of two equal entries of `severity`, the later one decides, so both stay.
      merged[key] = key === 'severity' ? all : uniqueBy(all, (item) => JSON.stringify(item));
    }
  }
  return merged;
}

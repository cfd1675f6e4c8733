import { uniqueBy } from '../../util/text.js';
import type { AllowEntry } from '../policy.js';
import type { Setting, ValuesOf } from '../settings.js';
import { type RawSettings, SETTINGS, settingsWhere } from './schema.js';

/** One level of settings: a preset's, a config's, an entry's or the options'. */
export type Settings = Partial<ValuesOf<typeof SETTINGS>>;

export const DEFAULTS: Settings = Object.fromEntries(
  Object.entries(settingsWhere((setting) => setting.default !== undefined)).map(([key, setting]) => [
    key,
    setting.default,
  ]),
);

const settingOf = (key: string): Setting | undefined => SETTINGS[key as keyof Settings];
const definedIn = (level: object): [string, unknown][] =>
  Object.entries(level).filter(([, value]) => value !== undefined);

export const isListKey = (key: string): boolean => settingOf(key)?.merge !== undefined;

/** `folder` is what paths on the host are relative to. */
export function toSettings(raw: RawSettings, folder: string, source: AllowEntry['source']): Settings {
  return Object.fromEntries(
    definedIn(raw).map(([key, value]) => [key, settingOf(key)?.resolve?.(value as never, { folder, source }) ?? value]),
  );
}

/** Lists add up, and any other value replaces the one before. */
export function mergeSettings(...levels: Settings[]): Settings {
  const merged: Record<string, unknown> = {};
  for (const [key, value] of levels.flatMap(definedIn)) {
    const merge = settingOf(key)?.merge;
    const joined = merge ? [merged[key] ?? [], value].flat() : undefined;
    merged[key] = joined && merge === 'union' ? uniqueBy(joined, (item) => JSON.stringify(item)) : (joined ?? value);
  }
  return merged;
}

import { type ImageConfig, splitVariable } from '../model/image.js';
import type { TextRemoval } from '../model/repair.js';

const MASK = '[redacted]';

interface ConfigFile {
  config?: ImageConfig | null;
  rootfs: { diff_ids?: string[] };
}

function masked(value: unknown, texts: string[]): unknown {
  const mask = (text: string): string => texts.reduce((result, each) => result.replaceAll(each, MASK), text);
  if (typeof value === 'string') return mask(value);
  if (Array.isArray(value)) return value.map((each) => masked(each, texts));
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [mask(key), masked(each, texts)]));
}

/** An image's config with these layers, and without these secrets. All else stays, its times too. */
export function repairedConfig(original: Buffer, diffIds: string[], removals: TextRemoval[]): Buffer {
  const file: ConfigFile = JSON.parse(original.toString());
  const { config, rootfs } = file;
  if (removals.length === 0 && diffIds.join() === rootfs.diff_ids?.join()) return original;
  for (const { variable, label } of removals) {
    if (config?.Env) config.Env = config.Env.filter((each) => splitVariable(each)[0] !== variable);
    if (label !== undefined) delete config?.Labels?.[label];
  }
  // A longer one may have a shorter one in it.
  const texts = removals.flatMap((removal) => removal.texts.filter(Boolean)).sort((a, b) => b.length - a.length);
  const isUsedToRun = (key: string): boolean =>
    ['config', 'rootfs', 'os', 'architecture', 'variant', 'created'].includes(key);
  const fields = Object.entries(file).map(([key, value]) => [key, isUsedToRun(key) ? value : masked(value, texts)]);
  return Buffer.from(JSON.stringify({ ...Object.fromEntries(fields), rootfs: { ...rootfs, diff_ids: diffIds } }));
}

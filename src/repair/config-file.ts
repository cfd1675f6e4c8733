import { isDeepStrictEqual } from 'node:util';
import type { TextRemoval } from '../checks/offer.js';
import { type ImageConfig, type ImageInfo, splitVariable } from '../image/info.js';
import { MASK } from '../scan/secrets/redactor.js';

/** It ends the comment of the last step. A label would be inherited by each image that is built on this one. */
const MARK = 'repaired by audit-cleanroom';

interface ConfigFile {
  config?: ImageConfig | null;
  created?: string;
  history?: { created?: string; comment?: string }[] | null;
  rootfs: { diff_ids?: string[] };
}

export const isRepaired = ({ history }: ImageInfo): boolean => history.at(-1)?.comment.endsWith(MARK) ?? false;

function markedHistory({ history, created, rootfs }: ConfigFile): ConfigFile['history'] {
  const steps: NonNullable<ConfigFile['history']> = history?.length
    ? history
    : (rootfs.diff_ids ?? []).map(() => ({ created }));
  return steps.map((step, at) =>
    at < steps.length - 1 || step.comment?.endsWith(MARK)
      ? step
      : { ...step, comment: step.comment ? `${step.comment}; ${MARK}` : MARK },
  );
}

/** The longest come first, as one may have a shorter one in it. */
const textsOf = (removals: TextRemoval[]): string[] =>
  removals.flatMap(({ texts }) => texts.filter(Boolean)).sort((a, b) => b.length - a.length);

function masked(value: unknown, texts: string[]): unknown {
  const mask = (text: string): string => texts.reduce((result, each) => result.replaceAll(each, MASK), text);
  if (typeof value === 'string') return mask(value);
  if (Array.isArray(value)) return value.map((each) => masked(each, texts));
  if (!value || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [mask(key), masked(each, texts)]));
}

function without(config: ImageConfig, removals: TextRemoval[]): ImageConfig {
  const { Env, Labels } = config;
  const isKept = (text: string): boolean => !removals.some(({ variable }) => variable === splitVariable(text)[0]);
  const labels = Object.entries(Labels ?? {}).filter(([key]) => !removals.some(({ label }) => label === key));
  return {
    ...config,
    ...(Env && { Env: Env.filter(isKept) }),
    ...(Labels && { Labels: masked(Object.fromEntries(labels), textsOf(removals)) as ImageConfig['Labels'] }),
  };
}

/** The variables and other settings that still have one removal's secret after all of them. Masking would break those. */
export function settingsThatKeep({ texts }: TextRemoval, config: ImageConfig, removals: TextRemoval[]): string[] {
  const { Env, ...others } = without(config, removals);
  const hasIt = (value: unknown): boolean => !isDeepStrictEqual(masked(value, texts.filter(Boolean)), value);
  return [...(Env ?? []).map(splitVariable), ...Object.entries(others)].flatMap(([name, value]) =>
    hasIt(value) ? name : [],
  );
}

/** An image's config with these layers and fix's mark, and without these secrets. All else stays, its times too. */
export function repairedConfig(original: Buffer, diffIds: string[], removals: TextRemoval[]): Buffer {
  const file: ConfigFile = JSON.parse(original.toString());
  const { config, rootfs } = file;
  if (removals.length === 0 && diffIds.join() === rootfs.diff_ids?.join()) return original;
  if (config) file.config = without(config, removals);
  const texts = textsOf(removals);
  const isUsedToRun = (key: string): boolean =>
    ['config', 'rootfs', 'os', 'architecture', 'variant', 'created'].includes(key);
  const fields = Object.entries(file).map(([key, value]) => [key, isUsedToRun(key) ? value : masked(value, texts)]);
  const repaired: ConfigFile = { ...Object.fromEntries(fields), rootfs: { ...rootfs, diff_ids: diffIds } };
  return Buffer.from(JSON.stringify({ ...repaired, history: markedHistory(repaired) }));
}

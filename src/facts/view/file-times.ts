import type { TimeGroup } from '../git/facts.js';

const SECONDS_APART = 10 * 60;
const LARGEST_SHARE = 1 / 5;

/** The small groups among files that were mostly written at once, as by a checkout. */
export function standingApart(files: { path: string; mtime: number }[]): TimeGroup[] {
  const sorted = files.toSorted((a, b) => a.mtime - b.mtime);
  const middle = sorted[sorted.length >> 1]?.mtime ?? 0;
  const groups: TimeGroup[] = [];
  let previous = -Infinity;
  for (const { path, mtime } of sorted) {
    if (mtime - previous >= SECONDS_APART) groups.push({ paths: [], seconds: mtime - middle, usualTime: middle });
    groups.at(-1)?.paths.push(path);
    previous = mtime;
  }
  const most = files.length * LARGEST_SHARE;
  const small = groups.filter(({ paths }) => paths.length <= most);
  if (small.reduce((sum, { paths }) => sum + paths.length, 0) <= most) return small;
  return small.filter((group) => group === groups.at(-1)).map((newest) => ({ ...newest, isOneOfMany: true }));
}

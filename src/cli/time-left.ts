import { firstNotBelow } from '../util/bisect.js';

export interface Estimate {
  /** Both in milliseconds. */
  each: number;
  left: number;
}

/**
 * `ends` has when each finished image did, in milliseconds since the run's start. Only the later half of the run so far
 * counts, since its start goes to the first export, or to results from the cache. Until results have come for that
 * long, or half of them are there, it is too early to tell.
 */
export function timeLeft(ends: number[], total: number, now: number): Estimate | undefined {
  const [first] = ends;
  if (first === undefined || ends.length >= total || (first > now / 2 && ends.length < total / 2)) return undefined;
  const from = Math.max(first, now / 2);
  const recent = ends.length - firstNotBelow(ends.length, (at) => (ends[at] as number) <= from);
  const each = recent > 0 ? (now - from) / recent : now / ends.length;
  return { each, left: each * (total - ends.length) };
}

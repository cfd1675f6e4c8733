export interface Estimate {
  /** Both in milliseconds. */
  each: number;
  left: number;
}

/** By bisection, since it is asked after each of up to 100,000 results. */
function countUpTo(ends: number[], time: number): number {
  let [low, high] = [0, ends.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ends[middle] as number) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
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
  const recent = ends.length - countUpTo(ends, from);
  const each = recent > 0 ? (now - from) / recent : now / ends.length;
  return { each, left: each * (total - ends.length) };
}

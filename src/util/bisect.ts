/** The first of so many positions for which `isBelow` is false. It must be true for all before, and for none after. */
export function firstNotBelow(count: number, isBelow: (at: number) => boolean): number {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBelow(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

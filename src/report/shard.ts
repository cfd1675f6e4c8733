/** Shards are blocks of the list, since neighbours in a list tend to share layers. `index` counts from 1. */
export function shardOf<T>(list: T[], index: number, count: number): T[] {
  const edge = (at: number): number => Math.ceil((at * list.length) / count);
  return list.slice(edge(index - 1), edge(index));
}

// https://github.com/compose-spec/compose-spec/blob/main/13-merge.md

type Mapping = Record<string, unknown>;

const REPLACED =
  /^(services\/[^/]+\/(command|entrypoint|healthcheck\/test|ulimits\/[^/]+)|networks\/[^/]+\/ipam\/config)$/;
/** Each may be a list in one document, and a mapping or a string in the next. */
const LISTED =
  /^\w+\/[^/]+\/(build\/|deploy\/)?(environment|args|labels|annotations|sysctls|additional_contexts|extra_hosts|dns\w*|label_file)$/;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A mapping as `name=value` items. */
export function listPairs(value: unknown): string[] {
  if (!isMapping(value)) return [value ?? []].flat() as string[];
  return Object.entries(value).flatMap(([name, each]) =>
    each === null ? name : [each].flat().map((item) => `${name}=${item}`),
  );
}

function mergeValues(base: unknown, over: unknown, path: string): unknown {
  if (base === undefined || over === undefined) return over === undefined ? base : over;
  if (REPLACED.test(path)) return over;
  if (LISTED.test(path) || (Array.isArray(base) && Array.isArray(over))) {
    const seen = new Set(listPairs(base).map((item) => JSON.stringify(item)));
    const added = listPairs(over).filter((item) => seen.size < seen.add(JSON.stringify(item)).size);
    return [...listPairs(base), ...added];
  }
  if (!isMapping(base) || !isMapping(over)) return over ?? base;
  // One driver's options mean nothing to another.
  if (/^services\/[^/]+\/logging$/.test(path) && base.driver && over.driver && base.driver !== over.driver) return over;
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(over))
    merged.set(key, mergeValues(merged.get(key), value, path ? `${path}/${key}` : key));
  return Object.fromEntries(merged);
}

/** Lays `over` on `base`, which loses the keys in `resets` first. Both stand at `path` of a document. */
export function merge<T>(base: T, over: T, resets: string[][], path: string[] = []): T {
  // A JSON copy, so that what `extends` gave to two services is not changed in both.
  const kept = JSON.parse(JSON.stringify(base));
  for (const reset of resets.filter((keys) => path.every((key, i) => keys[i] === key))) {
    const keys = reset.slice(path.length);
    if (keys.length === 0) return over;
    const parent = keys.slice(0, -1).reduce((at, key) => (isMapping(at) && Object.hasOwn(at, key) ? at[key] : 0), kept);
    if (isMapping(parent)) delete parent[keys.at(-1) ?? ''];
  }
  return mergeValues(kept, over, path.join('/')) as T;
}

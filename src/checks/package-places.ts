import { baseName } from '../model/paths.js';
import type { Item } from '../tree/view.js';

/** As PyPI compares names, with `_` so that it also fits modules and file names. */
export const normalName = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, '_');

const HOLDS_PACKAGES = String.raw`(?:site-packages|dist-packages|_?vendor(?:ed)?|third_?party|extern(?:al)?|packages|[^/!]+\.egg|archive-v\d/[^/]+|lib/python[\d.]+)`;
const IN_PYTHON_FOLDER = new RegExp(
  String.raw`(?<=[/!])${HOLDS_PACKAGES}/(?=([\w.-]+?)(/|\.pyc?$|\.[\w-]*\.?so$))`,
  'g',
);
const IN_NODE_MODULES = /(?<=[/!])node_modules\/(?=((?:@[^/]+\/)?[^/]+)\/)/g;
const RELEASE_FILE = /^(.+?)-\d[\w.+-]*\.(whl|conda|egg|tar\.bz2|tar\.gz|tgz|zip)$/;

/** The modules that the packages install: `PyYAML` installs `yaml`. */
export function moduleNames(items: Item[], packages: string[]): Set<string> {
  const names = new Set(packages.map(normalName));
  const records = items.filter(
    ({ path, content }) =>
      content.metadata?.modules && names.has(normalName(/([^/!]+?)-[^/-]+\.dist-info\/RECORD$/.exec(path)?.[1] ?? '')),
  );
  const modules = records
    .flatMap(({ content }) => content.metadata?.modules ?? [])
    .filter((name) => !/^(tests?|docs?|examples?|__editable__.*)$/.test(name));
  return new Set([...names, ...modules.map(normalName)]);
}

/** The copy of one of the packages that an item belongs to: a folder, a single module, or a whole archive. */
export function copyOf({ path, content, node }: Item, names: Set<string>): string | undefined {
  const isWanted = (name: string | undefined): boolean => name !== undefined && names.has(normalName(name));
  const isPacked = path !== node.path;
  // The top of a wheel, a source release or an npm tarball; caches keep those under names that say nothing.
  if (isPacked && /![^/!]+\/(METADATA|PKG-INFO|package\.json)$/.test(path) && isWanted(content.metadata?.packageName))
    return node.path;
  if (content.kind === 'archive' && isWanted(RELEASE_FILE.exec(baseName(path))?.[1])) return node.path;
  for (const pattern of [IN_PYTHON_FOLDER, IN_NODE_MODULES]) {
    for (const match of path.matchAll(pattern)) {
      const [prefix, name = '', ending = '/'] = match;
      if (isWanted(name))
        return isPacked ? node.path : ending === '/' ? path.slice(0, match.index + prefix.length + name.length) : path;
    }
  }
  return undefined;
}

import { isBuildOutput } from '../../facts/view/file-roles.js';
import { absolute, ancestorsOf, baseName } from '../../util/paths.js';
import { uniqueBy } from '../../util/text.js';
import { isAside, normalName } from './names.js';

/** A package or a single file that an install copies. `from` is the folder that imports start from. */
export interface Module {
  from: string;
  name: string;
}

const SCRIPT = /^(setup|conftest|noxfile|tasks|manage|versioneer|test_.*)\.py$/;
const TOOLING = /^(scripts?|tools?|utils?|ci|dev|tasks|build_\w+)$/;

/** The longest start of a path that the distribution's name spells out, as `google-auth` does `google/auth`. */
function namedPart(path: string, distribution: string): string | undefined {
  const starts = [path, ...ancestorsOf(`/${path}`).map((folder) => folder.slice(1))];
  return starts.find(
    (start) => normalName(start.replace(/\.py$/, '').replaceAll('/', '_')) === normalName(distribution),
  );
}

/** What the distribution is named after, and the outermost folders with an `__init__.py`. `paths` lie in `folder`. */
export function modulesOf(folder: string, paths: Set<string>, distribution = ''): Module[] {
  const found = [...paths].flatMap((path) => {
    const relative = path.slice(folder.length + 1);
    const [, layout = '', inner = ''] = /^(src\/|lib\/|python\/)?(.*\.py)$/s.exec(relative) ?? [];
    if (!inner || isAside(inner) || isBuildOutput(relative)) return [];
    const from = absolute(layout, folder);
    const named = namedPart(inner, distribution);
    const outermost = ancestorsOf(`/${inner}`).findLast((each) => paths.has(`${from}${each}/__init__.py`));
    const name = named ?? outermost?.slice(1) ?? (inner.includes('/') || SCRIPT.test(inner) ? undefined : inner);
    return name ? { from, name, isNamed: named !== undefined } : [];
  });
  // Of two with one name, the deeper is a copy.
  const modules = uniqueBy(
    found.sort((a, b) => a.name.length - b.name.length),
    ({ name }) => baseName(name),
  );
  // Other distributions install into a namespace too. Beside a package, loose files and such folders are tooling.
  const isNamespace = ({ name }: Module): boolean =>
    modules.some((each) => each.isNamed && each.name.startsWith(`${name}/`));
  const packages = modules.filter(
    (each) => each.isNamed || !(each.name.endsWith('.py') || TOOLING.test(each.name) || isNamespace(each)),
  );
  return packages.length > 0 ? packages : modules;
}

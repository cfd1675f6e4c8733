import type { ImageFile } from '../../facts/view/file-tree.js';
import { HOLDS_PACKAGES } from '../../facts/view/packages.js';
import { baseName, isWithin, parentOf } from '../../util/paths.js';
import { normalName } from './names.js';

const HOLDS_MODULES = String.raw`(?:${HOLDS_PACKAGES}|[^/!]+\.egg|archive-v\d/[^/]+|lib/python[\d.]+|build/lib[^/]*)`;
const IN_PYTHON_FOLDER = new RegExp(
  String.raw`(?<=[/!])${HOLDS_MODULES}/(?=([\w.-]+?)(/|\.pyc?$|\.[\w-]*\.?so$))`,
  'g',
);
const IN_NODE_MODULES = /(?<=[/!])node_modules\/(?=((?:@[^/]+\/)?[^/]+)\/)/g;
const RELEASE_FILE = /^(.+?)-\d[\w.+-]*\.(whl|conda|egg|tar\.bz2|tar\.gz|tgz|zip)$/;

const INSTALL_RECORD = /^(.*\/)([^/!]+?)(?:-[^/]*)?\.(?:dist|egg)-info\/[^/]+$/s;

/** Tells which copy of the wanted packages a file belongs to. */
export class PackagePlaces {
  /** The packages and the modules that they install: `PyYAML` installs `yaml`. */
  private readonly names: Set<string>;
  /** Copies that an install record or a `package.json` points to, wherever they are. */
  private readonly declared: string[] = [];

  constructor(items: ImageFile[], packages: string[]) {
    const given = new Set(packages.map(normalName));
    this.names = new Set(given);
    for (const { path, content } of items.filter((item) => item.content.metadata)) {
      const { modules = [], release } = content.metadata ?? {};
      const [, folder, name = ''] = INSTALL_RECORD.exec(path) ?? [];
      if (given.has(normalName(release?.name ?? '')) && /\/node_modules\/(@[^/]+\/)?[^/]+\/package\.json$/.test(path))
        this.declared.push(parentOf(path));
      if (!given.has(normalName(name))) continue;
      // `google-auth` names `google` as its module, which it shares with others.
      const own = modules.filter(
        (module) =>
          !/^(tests?|docs?|examples?|__editable__.*)$/.test(module) && !normalName(name).startsWith(`${module}_`),
      );
      for (const module of [normalName(name), ...own]) {
        this.names.add(normalName(module));
        this.declared.push(folder + module, `${folder}${module}.py`);
      }
    }
  }

  /** A folder, a single module, or a whole archive. */
  copyOf({ path, content, node }: ImageFile): string | undefined {
    const isWanted = (name: string | undefined): boolean => name !== undefined && this.names.has(normalName(name));
    const isPacked = path !== node.path;
    // The top of a wheel, a source release or an npm tarball; caches keep those under names that say nothing.
    if (
      isPacked &&
      /![^/!]+\/(METADATA|PKG-INFO|package\.json)$/.test(path) &&
      isWanted(content.metadata?.release?.name)
    )
      return node.path;
    if (content.kind === 'archive' && isWanted(RELEASE_FILE.exec(baseName(path))?.[1])) return node.path;
    const places = [IN_PYTHON_FOLDER, IN_NODE_MODULES].flatMap((pattern) =>
      [...path.matchAll(pattern)].flatMap(({ 0: prefix, 1: name = '', 2: ending = '/', index }) => {
        const folder = path.slice(0, index + prefix.length + name.length);
        if (isWanted(name)) return ending === '/' ? folder : path;
        const [, inner, more] = path.slice(folder.length).split('/');
        return more && isWanted(`${name}_${inner}`) ? `${folder}/${inner}` : [];
      }),
    );
    const place = places[0] ?? this.declared.find((folder) => isWithin(path, folder));
    return place && isPacked ? node.path : place;
  }
}

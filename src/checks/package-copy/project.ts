import { isBuildOutput } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isInPackageStore } from '../../facts/view/packages.js';
import type { Ecosystem, Release } from '../../scan/entry.js';
import { VERSION_FILE } from '../../scan/releases.js';
import { pathMatcher } from '../../util/glob.js';
import { absolute, ancestorsOf, baseName, isWithin, parentOf } from '../../util/paths.js';
import { groupBy, sortedBy, uniqueBy } from '../../util/text.js';
import { isAside, nameIn, SOURCE } from './names.js';
import { type Module, modulesOf } from './python-modules.js';
import { readable } from './versions.js';

/** A package that the work tree holds. Where no manifest describes the work tree, it has no `ecosystem`. */
export interface OwnPackage extends Omit<Release, 'ecosystem'> {
  ecosystem?: Ecosystem;
  name: string;
  /** The name that a copy goes by, as `nameIn` spells it. Missing where `name` is only that of its folder. */
  key?: string;
  /** A manifest states its `version`, which is then surely the base's. */
  isDeclared: boolean;
  folder: string;
  /** The path of its manifest, where it is one of several packages and not the top one. */
  memberManifest?: string;
  /** It lies inside another Python package, and its name has nothing in common with that one's. */
  mayBeBundled?: boolean;
  /** It is the top of a workspace, and holds no more than that. */
  isWorkspace: boolean;
  /** Its files, by path, without those that a package manager has put among them. */
  files: Map<string, ImageFile>;
  modules: Module[];
  /** Its largest module, or a gem's `lib`. The code there may state the version. */
  main?: string;
}

interface Manifest {
  path: string;
  folder: string;
  release: Release;
}

const IN_PYTHON_RECORD = /\.(egg|dist)-info(\/[^/]+)?$/;
const DEEPEST_MANIFEST = 4;
/** Where tools such as Nx keep packages without listing them in `package.json`. */
const USUAL_WORKSPACES = ['packages/*', 'packages/@*/*', 'libs/*'];

/** The version that a module, or a gem's `lib`, states in its code. */
function versionIn(files: ImageFile[]): string | undefined {
  const depthOf = ({ path }: ImageFile): number => path.split('/').length;
  const top = files.reduce((least, file) => Math.min(least, depthOf(file)), Infinity);
  // One that lies deeper in a Python package is that of a bundled package.
  const isOwn = (file: ImageFile): boolean =>
    files.length === 1 || (VERSION_FILE.test(file.path) && (depthOf(file) === top || file.path.endsWith('.rb')));
  const stating = files.filter((file) => readable(file.content.metadata?.statedVersion) && isOwn(file));
  return stating.sort((a, b) => depthOf(a) - depthOf(b))[0]?.content.metadata?.statedVersion;
}

/** The version that a copy's code states. */
export function statedVersionIn(own: OwnPackage, files: { file: ImageFile; ownPath: string }[]): string | undefined {
  const inMain = files.filter(({ ownPath }) => own.main && isWithin(ownPath, own.main) && !ownPath.endsWith('.pyc'));
  return versionIn(inMain.map(({ file, ownPath }) => ({ ...file, path: ownPath })));
}

/** `isMembers` tells the files of the packages further down. `top` is the manifest that a member takes defaults from. */
function packageAt(
  folder: string,
  manifests: Manifest[],
  within: ImageFile[],
  isMembers: (path: string) => boolean,
  top: Manifest[] = [],
): OwnPackage {
  const files = new Map(within.map((file) => [file.path, file]));
  const stated = manifests.map(({ release }) => release);
  const { ecosystem, isPrivate } = stated[0] ?? {};
  const defaults = [...stated, ...top.map(({ release }) => release)];
  // An editable install leaves a record, which has what `setup.py` only computes.
  const isRecord = ({ path }: ImageFile): boolean =>
    /^(\/src|\/lib)?\/[^/]+\.egg-info\/PKG-INFO$/.test(path.slice(folder.length));
  const recorded = ecosystem === 'python' ? within.find(isRecord)?.content.metadata?.release : undefined;
  const given = stated.find(({ name }) => name)?.name ?? recorded?.name;
  const python =
    !ecosystem || ecosystem === 'python' ? within.filter(({ path }) => path.endsWith('.py') && !isMembers(path)) : [];
  const modules = modulesOf(folder, new Set(python.map(({ path }) => path)), given);
  const codeAt = (at: string): ImageFile[] => within.filter(({ path }) => isWithin(path, at) && SOURCE.test(path));
  const [largest] = modules
    .map(({ from, name }) => ({ name, path: `${from}/${name}`, size: codeAt(`${from}/${name}`).length }))
    .sort((a, b) => b.size - a.size);
  const main = ecosystem === 'gem' ? `${folder}/lib` : largest?.path;
  const name = given ?? largest?.name.replace(/\.py$/, '') ?? baseName(folder);
  // The members of a Cargo workspace and of a Gradle build take their version from the top.
  const declared = (ecosystem === 'cargo' || ecosystem === 'maven' ? defaults : stated).find(({ version }) =>
    readable(version),
  )?.version;
  const inFile = ['VERSION', 'VERSION.txt', 'version.txt'].map(
    (each) => files.get(`${folder}/${each}`)?.content.metadata?.statedVersion,
  );
  return {
    ecosystem,
    name,
    key: given || largest || ecosystem === 'maven' ? nameIn(ecosystem, name) : undefined,
    group: defaults.find(({ group }) => group)?.group,
    repository: defaults.find(({ repository }) => repository)?.repository,
    version: declared ?? versionIn(main ? codeAt(main) : []) ?? inFile.find(Boolean) ?? recorded?.version,
    isDeclared: declared !== undefined,
    isPrivate,
    isWorkspace: within.some(({ path, content }) => content.metadata?.workspaces && parentOf(path) === folder),
    folder,
    files,
    modules,
    main,
  };
}

/** Whether a `package.json` below the top describes a part of the project, and not a tool that was checked in. */
function workspaceTest(root: string, files: ImageFile[]): (folder: string) => boolean {
  const atTop = files.filter(({ path }) => parentOf(path) === root);
  if (!atTop.some(({ content }) => content.metadata?.release?.ecosystem === 'npm'))
    return (folder) => folder.slice(root.length).split('/').length <= 3 && !isAside(`${folder.slice(root.length)}/`);
  const globs = atTop
    .flatMap(({ content }) => content.metadata?.workspaces ?? [])
    .filter((glob) => !glob.startsWith('!'));
  const matches = pathMatcher((globs.length > 0 ? globs : USUAL_WORKSPACES).map((glob) => absolute(glob)));
  return (folder) => matches(folder.slice(root.length));
}

function manifestsIn(root: string, files: ImageFile[]): Manifest[] {
  const isWorkspace = workspaceTest(root, files);
  return files.flatMap(({ path, content }) => {
    const release = content.metadata?.release;
    if (!release || IN_PYTHON_RECORD.test(path) || path.endsWith('/pom.properties')) return [];
    const [folder, inside] = [parentOf(path), path.slice(root.length + 1)];
    // A workspace may have a member that is called `testing`.
    const isMember =
      release.ecosystem === 'npm'
        ? isWorkspace(folder) && !isAside(folder.slice(root.length))
        : inside.split('/').length <= DEEPEST_MANIFEST && !isAside(inside);
    return folder === root || (isMember && !isBuildOutput(inside)) ? { path, folder, release } : [];
  });
}

/** The packages that a work tree's manifests name. `inRoot` are the files below `root`. */
export function packagesOf(root: string, inRoot: ImageFile[], isRepository: boolean): OwnPackage[] {
  const files = inRoot.filter(({ path }) => !isInPackageStore(path.slice(root.length)));
  const groups = groupBy(manifestsIn(root, files), ({ folder, release }) => `${release.ecosystem} ${folder}`);
  const filesOf = new Map(
    [root, ...[...groups.values()].map(([{ folder }]) => folder)].map((folder) => [folder, [] as ImageFile[]]),
  );
  for (const file of files) for (const folder of ancestorsOf(file.path)) filesOf.get(folder)?.push(file);
  const at = (folder: string, manifests: Manifest[], top?: Manifest[]): OwnPackage => {
    const isMembers = (path: string): boolean =>
      ancestorsOf(path).some(
        (each) => each.length > folder.length && groups.has(`python ${each}`) && !baseName(each).match(/^(src|lib)$/),
      );
    return packageAt(folder, manifests, filesOf.get(folder) ?? [], isMembers, top);
  };
  const packages = sortedBy(groups.values(), ([{ folder }]) => `${folder.split('/').length} ${folder}`).map((group) => {
    const [{ folder, release, path }] = group;
    return {
      ...at(folder, group, groups.get(`${release.ecosystem} ${root}`)),
      memberManifest: folder === root ? undefined : path,
    };
  });
  const top = packages.find(({ folder, ecosystem, main }) => folder === root && ecosystem === 'python' && main);
  for (const member of top ? packages.filter(({ ecosystem }) => ecosystem === 'python') : [])
    member.mayBeBundled = !member.key?.split('_').some((word) => top?.key?.split('_').includes(word));
  const all = isRepository && !packages.some(({ folder }) => folder === root) ? [...packages, at(root, [])] : packages;
  // A second manifest with the same name, further down, is that of a copy.
  return uniqueBy(all, ({ ecosystem, key, folder }) => `${ecosystem} ${key ?? folder}`);
}

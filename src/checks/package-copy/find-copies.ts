import type { Scene } from '../../facts/scene.js';
import { type ImageFile, isNamedGit } from '../../facts/view/file-tree.js';
import { isInstalled } from '../../facts/view/packages.js';
import { isPresent } from '../../facts/view/view.js';
import { ancestorsOf, isWithin, parentOf } from '../../util/paths.js';
import { FileMatcher } from './by-files.js';
import { copiesByBanner, copiesByName } from './by-name.js';
import { type Copy, Stratum } from './copy.js';
import { type OwnPackage, packagesOf } from './project.js';

export interface WorkTreeCopies {
  root: string;
  isRepository: boolean;
  inRoot: ImageFile[];
  copies: Copy[];
}

/** With no repository: the nearest manifest's folder around the task's. Where that is not set, the only top folder with one. */
function folderOfProject({ view, workdir = '/' }: Scene): string {
  const hasManifest = (folder: string): boolean =>
    [...(view.tree.lookup(folder)?.children?.values() ?? [])].some(({ entry }) => entry.content?.metadata?.release);
  if (workdir !== '/') return [workdir, ...ancestorsOf(workdir)].find(hasManifest) ?? workdir;
  const tops = [...(view.tree.root.children?.values() ?? [])].filter(
    ({ path, children }) => children && hasManifest(path),
  );
  return tops.length === 1 ? (tops[0]?.path ?? '/') : '/';
}

/** The repository around the task's folder; else that folder, and every repository that may turn out to be the task's. */
function possibleRoots(scene: Scene): Pick<WorkTreeCopies, 'root' | 'isRepository'>[] {
  const { view, workdir = '/' } = scene;
  const repositories = view.nodes
    .having(isNamedGit)
    .filter((node) => node.path !== '/.git' && isPresent(node))
    .map(({ path }) => parentOf(path));
  const [around] = repositories.filter((root) => isWithin(workdir, root)).sort((a, b) => b.length - a.length);
  const roots = around
    ? [around]
    : [folderOfProject(scene), ...repositories.filter((root) => !isInstalled(`${root}/`))];
  return [...new Set(roots)].flatMap((root) =>
    root === '/' ? [] : { root, isRepository: repositories.includes(root) },
  );
}

/** A file belongs to the first copy that has it, so one that says what it is wins over one that only looks alike. */
function copiesIn(stratum: Stratum, packages: OwnPackage[], matcher: FileMatcher): Copy[] {
  const taken = new Set<ImageFile>();
  const take = (copies: Copy[], before: Set<ImageFile>): Copy[] =>
    copies.filter(({ witness, files }) => {
      const isOriginal = files.some(({ file, ownPath }) => file.path === ownPath);
      if (isOriginal || before.has(witness)) return false;
      for (const { file } of files) for (const set of [before, taken]) set.add(file);
      return true;
    });
  return [
    // The copy of a workspace has those of its members in it, and each has a version of its own.
    ...packages.flatMap((own) => take(copiesByName(own, stratum), new Set())),
    ...take(matcher.copiesIn(stratum), taken),
    ...packages.flatMap((own) => copiesByBanner(own, stratum, taken)),
  ];
}

/** For each folder that may be the task's work tree, the other copies of its packages. */
export function findCopies(scene: Scene): WorkTreeCopies[] {
  const { view } = scene;
  const workTrees = possibleRoots(scene).map(({ root, isRepository }) => {
    const inRoot = view.filesWithin(root);
    return { root, isRepository, inRoot, packages: packagesOf(root, inRoot, isRepository) };
  });
  const strata = workTrees.some(({ packages }) => packages.length > 0) ? Stratum.allOf(view) : [];
  return workTrees.map(({ packages, ...workTree }) => {
    const matcher = new FileMatcher(packages);
    return { ...workTree, copies: strata.flatMap((stratum) => copiesIn(stratum, packages, matcher)) };
  });
}

import { firstNotBelow } from '../../facts/git/format/pack-index.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import { isInNestedPackage } from '../../facts/view/packages.js';
import { isPresent, type View } from '../../facts/view/view.js';
import { isPlain } from '../../scan/entry.js';
import { parentOf } from '../../util/paths.js';
import { groupBy, sortedBy } from '../../util/text.js';
import { bundleName, nameIn, SOURCE } from './names.js';
import type { OwnPackage } from './project.js';

/** Another copy of one of the work tree's packages. */
export interface Copy {
  own: OwnPackage;
  /** A folder, a single file, or a whole archive. */
  place: string;
  /** A file of it, which tells its layer. */
  witness: ImageFile;
  version?: string;
  /** The day of its release. */
  date?: string;
  /** A manifest or a package manager states the version. */
  isDeclared: boolean;
  /** Only its name says that it is the same package, and another might have that name. */
  isDoubtful?: boolean;
  /** Its code, each file with the path that it would have in the work tree. */
  files: { file: ImageFile; ownPath: string }[];
}

const COMPILED = /\.(pyc|so|node|class)$/;

export const isCode = (path: string): boolean => SOURCE.test(path) || COMPILED.test(path);

/** A path in which an archive is a folder like any other. It keeps its length. */
export const flat = (path: string): string => path.replaceAll('!', '/');

/** `length` is that of the copy's folder within the file's path. */
export const placeOf = ({ path, node }: ImageFile, length: number): string =>
  path === node.path ? path.slice(0, length) : node.path;

/** Files that stood in the image at one time, so that a copy is never mixed with the one that replaced it. */
export class Stratum {
  /** By ecosystem and name, as `nameIn` spells it. */
  readonly manifests: Map<string, ImageFile[]>;
  /** The top-level modules that each Python record lists, by the record's folder. */
  readonly modules = new Map<string, string[]>();
  /** By the `bundleName` in their banner. */
  readonly bundles: Map<string, ImageFile[]>;
  readonly unread: ImageFile[];
  private readonly paths: string[];
  readonly code: ImageFile[];

  private constructor(files: ImageFile[]) {
    this.manifests = groupBy(
      files.filter(({ content }) => content.metadata?.release?.name),
      ({ content: { metadata } }) =>
        `${metadata?.release?.ecosystem} ${nameIn(metadata?.release?.ecosystem, metadata?.release?.name ?? '')}`,
    );
    for (const { path, content } of files)
      if (content.metadata?.modules?.length) this.modules.set(parentOf(path), content.metadata.modules);
    this.bundles = groupBy(
      files.filter(({ content }) => content.metadata?.banner),
      ({ content }) => bundleName(content.metadata?.banner?.name),
    );
    this.unread = files.filter(({ content }) => content.coverage !== 'read');
    this.code = sortedBy(
      files.filter(({ path }) => isCode(path)),
      ({ path }) => flat(path),
    );
    this.paths = this.code.map(({ path }) => flat(path));
  }

  /** What the container sees, and what each layer had before it was hidden. */
  static allOf(view: View): Stratum[] {
    const files = view.files.filter(({ path, content }) => isCode(path) || !isPlain(content));
    const groups = groupBy(files, ({ node }) => (isPresent(node) ? 'present' : String(node.layer)));
    return Array.from(groups.values(), (group) => new Stratum(group));
  }

  /** The code at a flat path and below it, without the packages that are installed there. */
  codeAt(path: string): ImageFile[] {
    const from = (bound: string): number => firstNotBelow(this.code.length, (at) => (this.paths[at] as string) < bound);
    // `0` is the character after `/`.
    const found = [
      ...this.code.slice(from(path), from(`${path}\0`)),
      ...this.code.slice(from(`${path}/`), from(`${path}0`)),
    ];
    return found.filter((file) => !isInNestedPackage(file.path.slice(path.length)));
  }
}

/** The code at `from`, as a copy of what the work tree has at `ownFolder`. */
export function alignedFiles(stratum: Stratum, from: string, ownFolder: string): Copy['files'] {
  return stratum.codeAt(from).map((file) => ({ file, ownPath: ownFolder + flat(file.path).slice(from.length) }));
}

import { absolute, ancestorsOf, isWithin, outerPath, parentOf } from '../../util/paths.js';
import { saysTruth } from '../guesses.js';
import type { FileNode, ImageFile } from '../view/file-tree.js';
import { isOfPackage } from '../view/packages.js';
import { isPresent, type View } from '../view/view.js';
import { type Brief, nameAndSize } from './brief.js';
import type { Mention } from './instruction.js';
import { PathSet } from './path-set.js';

/** An instruction names these to say where to work, and offers nothing by that. */
const COMMON_FOLDER = /^\/((var\/)?tmp|app|workspace|opt|etc|var|usr|root|home(\/[^/]+)?|dev\/shm)$/;

const sourceKey = ({ path, entry }: FileNode): string => nameAndSize(path, entry.size);

/** An image's files, as a terminal task speaks of them. */
export class TaskView {
  private readonly named: PathSet;
  private readonly asked: PathSet;
  private readonly given: PathSet;
  private readonly copied: PathSet;
  private readonly sources: Set<string>;
  private own?: ImageFile[];
  private placed?: PathSet;

  /** The layers from `firstLayer` on are the task's, and those below it its base's. */
  constructor(
    readonly brief: Brief,
    readonly view: View,
    readonly workdir: string | undefined,
    private readonly firstLayer: number,
  ) {
    const { mentions, recipe } = brief;
    const copied = recipe?.copied ?? [];
    const withRole = (...roles: Mention['role'][]): PathSet =>
      this.pathSet(mentions.flatMap(({ path, role }) => (roles.includes(role) ? path : [])));
    this.named = withRole('write', 'other');
    this.asked = withRole('write');
    this.given = withRole('other');
    this.copied = this.pathSet([...copied.map(({ path }) => path), ...(recipe?.written ?? [])]);
    this.sources = new Set(copied.map(({ source }) => nameAndSize(source.name, source.size)));
  }

  /** As one step alone speaks of them. */
  ofStep(at: number): TaskView {
    const { brief, view, workdir, firstLayer } = this;
    const step = brief.steps[at];
    return step && brief.steps.length > 1
      ? new TaskView({ ...brief, ...step, steps: [step] }, view, workdir, firstLayer)
      : this;
  }

  /** It also has what their links lead to. */
  pathSet(paths: string[]): PathSet {
    const { tree } = this.view;
    return new PathSet(
      paths.flatMap((path) => (path.startsWith('/') ? [path, tree.lookup(path)?.path ?? path] : path)),
    );
  }

  /** The files that the task itself adds to its base, and that are there when the agent starts. */
  get ownFiles(): ImageFile[] {
    this.own ??= this.view.files.filter((file) => isPresent(file.node) && this.isOwn(file));
    return this.own;
  }

  /** Those of them that are read for their text. */
  get searchedFiles(): ImageFile[] {
    return this.ownFiles.filter(
      ({ size, node, content }) => size > 0 && node.exposure === 'readable' && !content.members,
    );
  }

  isOwn({ path, node }: Pick<ImageFile, 'path' | 'node'>): boolean {
    // A package has no file that is named like a truth, so the task has put it among them.
    const isPlanted = (): boolean => path.startsWith('/usr/share/') && this.isLayerOwn({ node }) && saysTruth(path);
    if (isOfPackage(path)) return this.copied.has(node.path) || isPlanted();
    const isInWorkdir = this.workdir !== undefined && this.workdir !== '/' && isWithin(path, this.workdir);
    return this.isLayerOwn({ node }) || isInWorkdir || this.copied.has(node.path);
  }

  /** It came with one of the task's layers, a mount or the container's start, and not with the base. */
  isLayerOwn({ node }: Pick<ImageFile, 'node'>): boolean {
    return (node.layer ?? Infinity) >= this.firstLayer;
  }

  /** The instruction names this very file or folder. */
  namesItself(path: string): boolean {
    return this.named.has(path) || this.named.has(outerPath(path));
  }

  /** The instruction has more of its path than a bare name, which may be another file's. */
  spellsOut(path: string): boolean {
    return (
      this.named.hasWithSlash(path) || this.brief.mentions.some((each) => absolute(each.path, this.workdir) === path)
    );
  }

  /** The folders above a path that the instruction offers, nearest first. */
  namedFoldersOf(path: string): string[] {
    const { broadTargets = [] } = this.brief.recipe ?? {};
    const isCommon = (folder: string): boolean =>
      COMMON_FOLDER.test(folder) || isWithin(this.workdir ?? '/', folder) || broadTargets.includes(folder);
    // A bare word such as `tests` means no folder outside the work folder.
    const isNamed = (folder: string): boolean =>
      isWithin(folder, this.workdir ?? '/') ? this.named.covers(folder) : this.named.hasWithSlash(folder);
    return ancestorsOf(outerPath(path)).filter((folder) => isNamed(folder) && !isCommon(folder));
  }

  /** The instruction names it, a pattern that fits it, or a folder that it is in. */
  names(path: string): boolean {
    return this.namesItself(path) || this.named.covers(outerPath(path)) || this.namedFoldersOf(path).length > 0;
  }

  /** As `names`, but a bare name or pattern counts only in the work folder, or in a folder that the instruction has too. */
  namesInPlace(path: string): boolean {
    this.placed ??= this.placeMentions();
    const { placed } = this;
    return [path, ...this.namedFoldersOf(path)].some((each) => placed.covers(each));
  }

  private placeMentions(): PathSet {
    const paths = this.brief.mentions.flatMap(({ path, role }) => (role === 'forbidden' ? [] : path));
    const folders = [this.workdir ?? '/', ...paths.filter((path) => this.view.tree.lookup(path)?.children)];
    const placed = [...new Set(folders)].flatMap((folder) => paths.map((path) => absolute(path, folder)));
    // `/tmp/<name>` tells where to put things, and names no file.
    return new PathSet(placed.filter((path) => !(path.endsWith('/*') && COMMON_FOLDER.test(parentOf(path)))));
  }

  /** The Dockerfile copies or writes it by name. A later step may have moved it. */
  copiesByName({ node }: Pick<ImageFile, 'node'>): boolean {
    return this.copied.has(node.path) || this.sources.has(sourceKey(node));
  }

  /** The build's context has such a file, so the build did not make it. */
  isInContext({ node }: Pick<ImageFile, 'node'>): boolean {
    return this.brief.recipe?.context.includes(sourceKey(node)) ?? false;
  }

  /** The instruction speaks of it only as what the agent is to make. */
  isResult(path: string): boolean {
    return this.asked.has(path) && !this.given.has(path);
  }
}

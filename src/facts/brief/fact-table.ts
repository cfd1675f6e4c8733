import { absolute, ancestorsOf, isWithin } from '../../util/paths.js';
import type { Scene } from '../scene.js';
import type { Access } from '../scripts/script.js';
import { pathsUsed } from '../scripts/script.js';
import type { FileNode, ImageFile } from '../view/file-tree.js';
import { isPresent, type View } from '../view/view.js';
import type { PathSet } from './path-set.js';
import type { TaskView } from './task-view.js';
import type { UsedPath } from './used-by-tests.js';

/** A run showed it, the task's instruction or Dockerfile states it, a script's text shows it, or it is only likely. */
export type Basis = 'observed' | 'declared' | 'parsed' | 'guessed';

export interface Fact<T = true> {
  value: T;
  basis: Basis;
}

/** All that is known of one file of a terminal task. A fact that does not hold is missing. */
export interface FileFacts {
  /** The task put it there, and its Dockerfile may name it. */
  addedBy?: Fact<'name' | 'task'>;
  /** The instruction names it, or a folder or pattern that has it. */
  offered?: Fact<'itself' | 'folder'>;
  /** The instruction speaks of it only as what the agent is to make. */
  isResult?: Fact;
  solutionReads?: Fact;
  solutionWrites?: Fact;
  /** `by` is missing where only a run showed it. Where the tests only name it, the basis is a guess. */
  testsRead?: Fact<Partial<Pick<UsedPath, 'by' | 'lines'>>>;
  agentReads: boolean;
  agentWrites: boolean;
}

const fact = <T>(value: T | false | undefined, basis: Basis): Fact<T> | undefined =>
  value ? { value, basis } : undefined;

/** The facts of an image's files. What a run showed takes the place of what the scripts' text does. */
export class FactTable {
  private readonly view: View;
  private readonly used: Map<string, UsedPath>;
  private readonly parsed: Record<'reads' | 'writes', PathSet>;
  private readonly written: Map<string, string>;
  private readonly moved: string[];
  /** Each is missing unless it was traced in every step. */
  private readonly readBySolution?: Set<string>;
  private readonly readByTests?: Set<string>;
  /** The tests may have stopped early, so that they read more than was seen. */
  private readonly isUnsolved: boolean;

  constructor(
    private readonly taskView: TaskView,
    used: UsedPath[],
    runs: Scene['runs'] = [],
  ) {
    const { solution, steps } = taskView.brief;
    const traced = (key: 'bySolution' | 'byTests'): Set<string> | undefined =>
      runs.length >= steps.length && runs.every((run) => run[key])
        ? new Set(runs.flatMap((run) => run[key]?.read ?? []).map((path) => this.view.tree.realPath(path)))
        : undefined;
    this.view = taskView.view;
    this.used = new Map(used.map((each) => [each.path, each]));
    // A relative path starts at the work folder, or at one that the solution goes to.
    const { workdir = '/' } = taskView;
    const folders = [workdir, ...pathsUsed(solution, 'look').map((path) => absolute(path, workdir))].filter(
      (path) => this.view.tree.lookup(path)?.children,
    );
    const placed = (...accesses: Access[]): PathSet =>
      taskView.pathSet(
        pathsUsed(solution, ...accesses).flatMap((path) =>
          [workdir, ...folders].map((folder) => absolute(path, folder)),
        ),
      );
    this.parsed = { reads: placed('read', 'run', 'name'), writes: placed('write') };
    this.written = new Map(runs.flatMap(({ written = [] }) => written.map(({ path, sha256 }) => [path, sha256])));
    this.moved = runs.flatMap(({ bySolution }) => bySolution?.moved ?? []);
    this.readBySolution = traced('bySolution');
    this.readByTests = traced('byTests');
    this.isUnsolved = runs.some(({ written }) => !written);
  }

  /** What the tests name, and what they were seen to read. */
  get usedByTests(): FileNode[] {
    const paths = new Set([...this.used.keys(), ...(this.readByTests ?? [])]);
    return [...paths].flatMap((path) => this.view.tree.lookup(path) ?? []);
  }

  of(file: Pick<ImageFile, 'path' | 'node'>): FileFacts {
    const { taskView } = this;
    const { path, node } = file;
    return {
      addedBy: fact(taskView.copiesByName(file) ? 'name' : taskView.isOwn(file) && 'task', 'declared'),
      offered: fact(taskView.namesItself(path) ? 'itself' : taskView.names(path) && 'folder', 'declared'),
      isResult: fact(taskView.isResult(path), 'guessed'),
      solutionReads: this.solutionReads(node),
      solutionWrites: path === node.path && isPresent(node) ? this.solutionWrites(node) : undefined,
      testsRead: this.testsRead(node),
      agentReads: node.exposure === 'readable',
      agentWrites: isPresent(node) && this.view.mayWrite(node.path),
    };
  }

  /** A solution that moves a file, or its folder, never opens it. */
  private solutionReads({ path }: FileNode): Fact | undefined {
    if (this.readBySolution)
      return fact(this.readBySolution.has(path) || this.moved.some((each) => isWithin(path, each)), 'observed');
    const folders = ancestorsOf(path).filter((folder) => !isWithin(this.taskView.workdir ?? '/', folder));
    return fact(
      [path, ...folders].some((each) => this.parsed.reads.covers(each)),
      'parsed',
    );
  }

  /** A run lists a file that was written with the bytes that it had, but also the others of a busy folder. */
  private solutionWrites({ path, entry }: FileNode): Fact | undefined {
    const sha256 = this.written.get(path);
    if (sha256 && sha256 !== entry.content?.sha256) return { value: true, basis: 'observed' };
    if (!sha256 && this.readBySolution) return undefined;
    const { writes } = this.parsed;
    const isBroughtTo = (folder: string): boolean =>
      writes.has(folder) &&
      this.taskView.brief.solutionFiles.some(({ name }) => `/${name}`.endsWith(path.slice(folder.length)));
    return fact(writes.has(path) || ancestorsOf(path).some(isBroughtTo), 'parsed');
  }

  private testsRead({ path, children }: FileNode): FileFacts['testsRead'] {
    const used = this.used.get(path);
    const where = { by: used?.by, lines: used?.lines };
    // The tests may make it anew before they read it.
    if (used?.accesses.find((access) => ['read', 'run', 'write'].includes(access)) === 'write')
      return fact(where, 'guessed');
    if (this.readByTests?.has(path)) return fact(where, 'observed');
    const isRuledOut = this.readByTests && !this.isUnsolved && !children;
    if (!used || isRuledOut) return undefined;
    if (used.accesses.includes('read') || used.accesses.includes('run')) return fact(where, 'parsed');
    return fact((children || !used.accesses.includes('look')) && where, 'guessed');
  }
}

/** For a check whose evidence has `USED_BY_TESTS` as `used`. */
export const factTableOf = ({ taskView, used, runs }: Scene & { used: UsedPath[] }): FactTable | undefined =>
  taskView && new FactTable(taskView, used, runs);

import { splitVariable } from '../../image/info.js';
import { pathMatcher } from '../../util/glob.js';
import { absolute, baseName, parentOf } from '../../util/paths.js';
import { digestOf } from '../../util/text.js';
import { type Pace, pacer } from '../../util/time.js';
import { quotable } from '../evidence-lines.js';
import type { Gatherer, Scene } from '../scene.js';
import { parseScript } from '../scripts/parse.js';
import { type Access, isTelling, languageOf, type ParsedScript, toPattern, type Use } from '../scripts/script.js';
import type { FileReader } from '../view/file-reader.js';
import { isCode } from '../view/file-roles.js';
import type { FileNode, FileTree } from '../view/file-tree.js';
import { isOfPackage } from '../view/packages.js';
import { globOf } from './path-set.js';
import type { TaskView } from './task-view.js';
import { piecesOf } from './text-pieces.js';

/** A file or folder of the task that the tests name. */
export interface UsedPath {
  path: string;
  /** The test, or the helper in the image, that names it. */
  by: string;
  /** The line that does, unless it may hold a secret. */
  lines: string[];
  accesses: Access[];
}

/** What an absolute pattern stands for. */
function expand(path: string, tree: FileTree): FileNode[] {
  if (!path.includes('*')) return [tree.lookup(path) ?? []].flat();
  const matches = pathMatcher([`/${globOf(baseName(path))}`]);
  return expand(parentOf(path), tree).flatMap((parent) =>
    [...(parent.children?.keys() ?? [])].flatMap(
      (name) => (matches(`/${name}`) && tree.lookup(absolute(name, parent.path))) || [],
    ),
  );
}

function isScript(taskView: TaskView, node: FileNode): boolean {
  const { content, mode } = node.entry;
  return (
    content?.kind === 'text' && (isCode(node.path) || (mode & 0o111) !== 0) && taskView.isOwn({ path: node.path, node })
  );
}

class Follower {
  private readonly used = new Map<string, UsedPath>();
  /** The tests share constants, so a folder that one of them names counts for all. */
  private readonly folders = new Set<FileNode>();

  constructor(
    private readonly taskView: TaskView,
    private readonly variables: Record<string, string>,
    private readonly reader: FileReader,
    private readonly pace: Pace,
  ) {}

  async follow(): Promise<UsedPath[]> {
    const { taskView } = this;
    const scripts = [...taskView.brief.tests];
    for (const use of scripts.flatMap(({ uses }) => uses)) await this.resolve(use, []);
    for (const script of scripts) {
      const homes = script.name.startsWith('/') ? [parentOf(script.name)] : [];
      for (const use of script.uses)
        for (const node of await this.resolve(use, homes)) {
          if (!taskView.isOwn({ path: node.path, node })) continue;
          const isHelper = !this.used.has(node.path) && isScript(taskView, node);
          // A pattern that lists folders reads none of their files.
          this.add(node, script, node.children && use.text.includes('*') ? { ...use, access: 'look' } : use);
          if (isHelper) scripts.push(...(await this.read(node)));
        }
    }
    return [...this.used.values()];
  }

  private add({ path }: FileNode, { name }: ParsedScript, { access, line }: Use): void {
    const used = this.used.get(path) ?? { path, by: name, lines: quotable([line]), accesses: [] };
    if (!used.accesses.includes(access)) used.accesses.push(access);
    this.used.set(path, used);
  }

  private async read(node: FileNode): Promise<ParsedScript[]> {
    const pieces: ParsedScript[] = [];
    for await (const { data } of piecesOf(this.reader.readNode(node), this.pace)) {
      const file = { name: node.path, text: data.toString() };
      pieces.push(await parseScript(file, languageOf(pieces[0] ?? file)));
    }
    return pieces;
  }

  /** A relative path starts at the work folder or beside its script, or else at any folder that the tests name. */
  private async resolve({ text }: Use, homes: string[]): Promise<FileNode[]> {
    const { view, workdir = '/' } = this.taskView;
    const pattern = toPattern(text, this.variables);
    if (!isTelling(pattern) || pattern.includes('\n')) return [];
    const from = (folders: string[]): FileNode[] =>
      folders.flatMap((folder) => expand(absolute(pattern, folder), view.tree));
    const [first = ''] = pattern.split('/');
    const near = from([workdir, ...homes]);
    const others =
      near.length > 0 || !first
        ? []
        : [...this.folders].filter(({ children }) => /^\.|\*/.test(first) || children?.has(first));
    // The tests may run as any user.
    const inHomes = /^(~|\$\{HOME\})\//.test(text)
      ? expand(toPattern(text, { ...this.variables, HOME: '/home/*' }), view.tree)
      : [];
    const nodes = [...near, ...inHomes, ...from(others.map(({ path }) => path))];
    for (const node of nodes) if (node.children && !isOfPackage(node.path)) this.folders.add(node);
    await this.pace();
    return nodes;
  }
}

function variablesOfTests({ image, task }: Scene, { brief }: TaskView): Record<string, string> {
  const ofImage = Object.fromEntries((image.config.Env ?? []).map(splitVariable));
  return { HOME: '/root', ...ofImage, ...task.agent.service.env, ...brief.testVariables };
}

/** The paths that the tests use, and those that the image's scripts use which the tests name. */
export const USED_BY_TESTS: Gatherer<UsedPath[]> = {
  name: 'grader-input',
  empty: [],
  plan: (scene) => {
    const { taskView, view } = scene;
    if (!taskView || taskView.brief.tests.length === 0) return undefined;
    const variables = variablesOfTests(scene, taskView);
    const own = view.nodes.filter((node) => taskView.isOwn({ path: node.path, node }));
    const listing = own.map(({ path, entry }) => [path, entry.content?.sha256, entry.link, entry.mode]);
    return {
      key: [taskView.brief.digest, taskView.workdir, digestOf([variables, listing])],
      files: taskView.ownFiles.filter(({ path, node }) => path === node.path && isScript(taskView, node)),
      gather: (reader, { signal }) => new Follower(taskView, variables, reader, pacer(signal)).follow(),
    };
  },
};

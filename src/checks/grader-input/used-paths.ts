import { isCode } from '../../facts/brief/names.js';
import { globOf } from '../../facts/brief/path-set.js';
import { codeOf, type PathWord, pathWordsOf, type TextFile } from '../../facts/brief/scripts.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import type { Gatherer, Scene } from '../../facts/scene.js';
import { saysTruth } from '../../facts/view/answer-names.js';
import type { FileReader } from '../../facts/view/file-reader.js';
import type { FileNode } from '../../facts/view/file-tree.js';
import { isOfPackage } from '../../facts/view/packages.js';
import type { View } from '../../facts/view/view.js';
import { splitVariable } from '../../image/info.js';
import { pathMatcher } from '../../util/glob.js';
import { absolute, baseName, parentOf } from '../../util/paths.js';
import { digestOf } from '../../util/text.js';
import { type Pace, pacer } from '../../util/time.js';
import { quotable } from '../evidence-lines.js';
import { type Sign, signsIn } from './signs.js';

/** A file or folder of the image that the tests name. */
export interface UsedPath {
  path: string;
  /** The test, or the helper in the image, that names it. */
  by: string;
  /** The line that does, unless it may hold a secret. */
  lines: string[];
  /** What that script shows of its use. */
  sign?: Sign;
}

/** What a pattern stands for, from a folder. */
function expand(pattern: string, folder: string, { tree }: View): FileNode[] {
  const path = absolute(pattern, folder);
  if (!path.includes('*')) return [tree.lookup(path) ?? []].flat();
  const parents = expand(parentOf(path), '/', { tree } as View);
  const matches = pathMatcher([`/${globOf(baseName(path))}`]);
  const names = (parent: FileNode): string[] =>
    [...(parent.children?.keys() ?? [])].filter((name) => matches(`/${name}`));
  return parents.flatMap((parent) => names(parent).flatMap((name) => tree.lookup(absolute(name, parent.path)) ?? []));
}

/**
 * A script joins its paths in many ways. So each of its words is tried in each folder that it names, and what exists
 * is taken for a path that it uses.
 */
async function resolveWords(
  words: PathWord[],
  folders: Set<string>,
  view: View,
  pace: Pace,
): Promise<Map<FileNode, PathWord>> {
  const found = new Map<FileNode, PathWord>();
  const add = (word: PathWord, folder: string): void => {
    for (const node of expand(word.text, folder, view)) {
      if (!found.has(node)) found.set(node, word);
      if (node.children && !isOfPackage(node.path)) folders.add(node.path);
    }
  };
  for (const word of words) if (word.text.startsWith('/')) add(word, '/');
  const relative = words.map(({ text, line }) => {
    const word = { text: text.replace(/^\/+/, ''), line };
    // Most words are in no folder, and their first name shows that soonest.
    const [first = ''] = word.text.split('/');
    return { word, first: /^\.{0,2}$|\*/.test(first) ? undefined : first };
  });
  for (const folder of folders) {
    const children = view.tree.lookup(folder)?.children;
    for (const { word, first } of relative) if (first === undefined || children?.has(first)) add(word, folder);
    await pace();
  }
  return found;
}

function isScript(taskView: TaskView, node: FileNode): boolean {
  const { content, mode } = node.entry;
  const isProgram = isCode(node.path) || (mode & 0o111) !== 0;
  return content?.kind === 'text' && isProgram && taskView.isOwn({ path: node.path, node });
}

/** A package has no file that is named like a truth, so the task has put it among them. */
const isTasks = (taskView: TaskView, node: FileNode): boolean =>
  taskView.isOwn({ path: node.path, node }) ||
  (taskView.isLayerOwn({ node }) && node.path.startsWith('/usr/share/') && saysTruth(node.path));

/** The work folder, and the folders that the tests reach by `~` or by a variable. */
function startFolders({ view, image, task, workdir = '/' }: Scene, taskView: TaskView): string[] {
  const text = taskView.brief.tests.flatMap(codeOf).join('\n');
  const words = new Set(text.match(/\w+/g));
  const users = [...(view.tree.lookup('/home')?.children?.values() ?? [])].map(({ path }) => path);
  const homes = /~\/|\bHOME\b|\bhome\(\)/.test(text) ? ['/root', ...users] : [];
  const variables = [...(image.config.Env ?? []).map(splitVariable), ...Object.entries(task.agent.service.env)];
  return [
    workdir,
    ...homes,
    ...variables.flatMap(([name, value]) => (words.has(name) && value.startsWith('/') ? value : [])),
  ];
}

async function follow(
  taskView: TaskView,
  view: View,
  start: string[],
  reader: FileReader,
  pace: Pace,
): Promise<UsedPath[]> {
  const used: UsedPath[] = [];
  const scripts: TextFile[] = [...taskView.brief.tests];
  const helpers = new Set<FileNode>();
  // The tests share constants, so a folder that one of them names counts for all.
  const folders = new Set(start);
  await resolveWords(scripts.flatMap(pathWordsOf), folders, view, pace);
  for (const script of scripts) {
    const isHelper = script.name.startsWith('/');
    const found = await resolveWords(
      pathWordsOf(script),
      new Set([...folders, ...(isHelper ? [parentOf(script.name)] : [])]),
      view,
      pace,
    );
    const signOf = signsIn(script, found, view, taskView.workdir ?? '/');
    for (const [node, word] of found) {
      if (!isTasks(taskView, node)) continue;
      const sign = isHelper && taskView.names(script.name) ? undefined : signOf(node, word);
      used.push({ path: node.path, by: script.name, lines: quotable([word.line]), sign });
      // What the agent is to edit is no helper of the tests.
      if (helpers.has(node) || !isScript(taskView, node) || taskView.isOutput(node.path)) continue;
      helpers.add(node);
      for await (const { data } of piecesOf(reader.readNode(node), pace))
        scripts.push({ name: node.path, text: data.toString() });
    }
  }
  return used;
}

/** The paths that the tests use, and those that the image's scripts use which the tests name. */
export const USED_PATHS: Gatherer<UsedPath[]> = {
  name: 'grader-input',
  empty: [],
  plan: (scene) => {
    const { taskView, view } = scene;
    if (!taskView || taskView.brief.tests.length === 0) return undefined;
    const own = view.nodes.filter((node) => isTasks(taskView, node));
    const start = startFolders(scene, taskView);
    const listing = own.map(({ path, entry, exposure }) => [
      path,
      entry.content?.sha256,
      entry.link,
      entry.mode,
      exposure,
    ]);
    return {
      key: [taskView.brief.digest, start, digestOf(listing)],
      files: taskView.ownFiles.filter(({ path, node }) => path === node.path && isScript(taskView, node)),
      gather: (reader, { signal }) => follow(taskView, view, start, reader, pacer(signal)),
    };
  },
};

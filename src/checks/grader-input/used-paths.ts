import type { Gatherer, Scene } from '../../evidence/scene.js';
import type { FileReader } from '../../filesystem/file-reader.js';
import type { FileNode } from '../../filesystem/file-tree.js';
import type { View } from '../../filesystem/view.js';
import { pathMatcher } from '../../model/glob.js';
import { splitVariable } from '../../model/image.js';
import { absolute, baseName, parentOf } from '../../model/paths.js';
import { digestOf } from '../../model/text.js';
import { type Pace, pacer } from '../../model/time.js';
import { isCode, saysTruth } from '../../task/names.js';
import { globOf } from '../../task/path-set.js';
import { codeOf, type PathWord, pathWordsOf, type TextFile } from '../../task/scripts.js';
import { isOfPackage, type TaskView } from '../../task/task-view.js';
import { piecesOf } from '../../task/text-pieces.js';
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

function isScript(task: TaskView, node: FileNode): boolean {
  const { content, mode } = node.entry;
  const isProgram = isCode(node.path) || (mode & 0o111) !== 0;
  return content?.kind === 'text' && isProgram && task.isOwn({ path: node.path, node });
}

/** A package has no file that is named like a truth, so the task has put it among them. */
const isTasks = (task: TaskView, node: FileNode): boolean =>
  task.isOwn({ path: node.path, node }) ||
  (task.isLayerOwn({ node }) && node.path.startsWith('/usr/share/') && saysTruth(node.path));

/** The work folder, and the folders that the tests reach by `~` or by a variable. */
function startFolders({ view, image, spec, workdir = '/' }: Scene, task: TaskView): string[] {
  const text = task.brief.tests.flatMap(codeOf).join('\n');
  const words = new Set(text.match(/\w+/g));
  const users = [...(view.tree.lookup('/home')?.children?.values() ?? [])].map(({ path }) => path);
  const homes = /~\/|\bHOME\b|\bhome\(\)/.test(text) ? ['/root', ...users] : [];
  const variables = [...(image.config.Env ?? []).map(splitVariable), ...Object.entries(spec.env)];
  return [
    workdir,
    ...homes,
    ...variables.flatMap(([name, value]) => (words.has(name) && value.startsWith('/') ? value : [])),
  ];
}

async function follow(
  task: TaskView,
  view: View,
  start: string[],
  reader: FileReader,
  pace: Pace,
): Promise<UsedPath[]> {
  const used: UsedPath[] = [];
  const scripts: TextFile[] = [...task.brief.tests];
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
    const signOf = signsIn(script, found, view, task.workdir ?? '/');
    for (const [node, word] of found) {
      if (!isTasks(task, node)) continue;
      const sign = isHelper && task.names(script.name) ? undefined : signOf(node, word);
      used.push({ path: node.path, by: script.name, lines: quotable([word.line]), sign });
      // What the agent is to edit is no helper of the tests.
      if (helpers.has(node) || !isScript(task, node) || task.isOutput(node.path)) continue;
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
    const { task, view } = scene;
    if (!task || task.brief.tests.length === 0) return undefined;
    const own = view.nodes.filter((node) => isTasks(task, node));
    const start = startFolders(scene, task);
    const listing = own.map(({ path, entry, exposure }) => [
      path,
      entry.content?.sha256,
      entry.link,
      entry.mode,
      exposure,
    ]);
    return {
      key: [task.brief.digest, start, digestOf(listing)],
      files: task.ownFiles.filter(({ path, node }) => path === node.path && isScript(task, node)),
      gather: (reader, { signal }) => follow(task, view, start, reader, pacer(signal)),
    };
  },
};

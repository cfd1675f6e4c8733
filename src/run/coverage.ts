import type { Scene, SkippedFile } from '../facts/scene.js';
import type { Children, FileNode, FileTree } from '../facts/view/file-tree.js';
import type { NodeList } from '../facts/view/node-list.js';
import { declaredBy } from '../facts/view/protected.js';
import type { Judgement } from '../report/image-report.js';
import type { MissingFolder } from '../report/report.js';
import { consequenceOf } from '../scan/coverage.js';
import { withMembers } from '../scan/entry.js';
import { DEFAULT_WATCH } from '../task/settings.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { hasWildcard, likelySlip } from '../util/glob.js';
import { absolute, unicodeFormsOf } from '../util/paths.js';
import { nearest } from '../util/spelling.js';
import type { Examined } from './build-scene.js';
import type { Gathered } from './gather.js';

/** The `path` under which a report lists an image's attestations. */
export const ATTESTATIONS = '(attestations)';

/** Every input that was not wholly read, with the probe that met it. */
function skippedInputs(
  { task, view }: Scene,
  gathered: Gathered,
  { attestations }: Examined,
): (SkippedFile & { probe: string; isWatched?: boolean })[] {
  const watched = view.watched(task.watch);
  const inAttestations = (attestations?.all ?? []).flatMap(({ content }) => [
    ...withMembers({ path: '', size: 0, content }),
  ]);
  return [
    ...view.marked.flatMap(({ path, node, content: { coverage } }) =>
      coverage === 'read' ? [] : { probe: 'content', path, skip: coverage, isWatched: watched.has(node) },
    ),
    ...[attestations?.coverage ?? 'read', ...inAttestations.map(({ content }) => content.coverage)].flatMap((skip) =>
      skip === 'read' ? [] : { probe: 'content', path: ATTESTATIONS, skip },
    ),
    ...[...gathered].flatMap(
      ([{ name, skipped }, result]) => skipped?.(result).map((each) => ({ ...each, probe: name })) ?? [],
    ),
  ];
}

/** The answers that were looked for, by their origin. */
function comparedAnswers({ task, view, key }: Scene): string[] {
  return [
    ...(key?.compared ?? []),
    ...(task.fixCommit ? [`the fix commit ${task.fixCommit.slice(0, 12)}`] : []),
    ...task.protect.filter((glob) => declaredBy(view, glob).length > 0).map((glob) => `the protected ${glob}`),
  ];
}

/** Whatever its source said, an image that runs a program has a file. A layer that could not be read explains it. */
function isHollow({ image: { info, gaps }, tables, runtime }: Examined): boolean {
  if (gaps?.length || tables?.some(({ coverage }) => coverage !== 'read')) return false;
  const hasProgram = [info.config.Entrypoint, info.config.Cmd, runtime?.processes].some((list) => list?.length);
  const hasFile = tables
    ? tables.some(({ entries }) => entries.some(({ content }) => content))
    : info.diffIds.length > 0;
  return hasProgram && !hasFile;
}

/** Mends a path name by name, from what the tree has at each step. */
function likelyFolder(tree: FileTree, path: string): string | undefined {
  let mended: string | undefined = '/';
  for (const name of path.split('/').filter(Boolean)) {
    const children: Children | undefined = tree.lookup(mended)?.children;
    const names = [...(children?.keys() ?? [])]
      .slice(0, 5000)
      .filter((each) => tree.lookup(absolute(each, mended))?.children);
    const next: string | undefined = children?.has(name) ? name : nearest(name, names, Math.ceil(name.length / 3));
    if (next === undefined) return undefined;
    mended = absolute(next, mended);
  }
  return mended;
}

/** The folders that the user has added to `watch`, and that the image lacks. */
function missingWatch({ task, view: { tree }, image }: Scene): MissingFolder[] {
  // Under --quick the tree holds only what is watched.
  const usual = [...DEFAULT_WATCH, task.agent.workdir ?? image.config.WorkingDir ?? ''].filter(Boolean);
  return task.watch
    .filter((path) => !DEFAULT_WATCH.includes(path) && !unicodeFormsOf(path).some((form) => tree.lookup(form)))
    .map((path) => ({ path, likely: likelyFolder(tree, path) ?? nearest(path, usual, 2) }));
}

function countFiles(nodes: NodeList<FileNode>): { files: number; bytes: number } {
  const counts = { files: 0, bytes: 0 };
  nodes.forEach(({ entry }) => {
    counts.files += entry.content ? 1 : 0;
    counts.bytes += entry.content ? entry.size : 0;
  });
  return counts;
}

/** Says how much of an image was examined, and what was not. */
export function accountForCoverage(
  scene: Scene,
  gathered: Gathered,
  examined: Examined,
): Collected<Pick<Judgement, 'examined' | 'compared' | 'missingWatch' | 'unopened'>> {
  const { task, view, runtime } = scene;
  const gaps = new Gaps();
  const unopened: Judgement['unopened'] = [];
  for (const { probe, path, skip, isWatched } of skippedInputs(scene, gathered, examined)) {
    if (consequenceOf(skip) === 'gap' || isWatched) gaps.add({ probe, path, reason: skip.detail });
    else unopened.push({ path, reason: skip.detail, why: skip.why });
  }
  if (isHollow(examined)) {
    const reason =
      'the image runs a program and shows no file, so it was not seen whole. Pull or save it again, or read it with --source registry';
    gaps.add({ probe: 'layers', reason });
  }
  if (!view.agent.exists && view.files.length > 0) {
    const reason = `the image has no user "${view.agent.name}", so who can read what is a guess. Check --user`;
    gaps.add({ probe: 'user', reason });
  }
  const compared = examined.tables ? comparedAnswers(scene) : [];
  if (task.answersExpectedBy && examined.tables && compared.length === 0) {
    const reason = `${task.answersExpectedBy} expects answers, and there is none to compare. Give "patch", "testPatch" or "answers", or check the names of the task's files`;
    gaps.add({ probe: 'answers', reason });
  }
  const missing = missingWatch(scene);
  for (const { path, likely } of missing) {
    const isPattern = hasWildcard(path) || likelySlip(path) !== undefined;
    if (isPattern || likely?.normalize() === path.normalize())
      gaps.add({
        probe: 'watch',
        path,
        reason:
          'the image has no folder that is spelled just so, and "watch" takes no patterns or variables. Write each folder out',
      });
  }
  const counts = { files: 0, bytes: 0, processes: runtime?.processes.length ?? 0 };
  for (const { files, bytes } of view.nodes.summaries(countFiles)) {
    counts.files += files;
    counts.bytes += bytes;
  }
  return gaps.with({ examined: counts, compared, missingWatch: missing, unopened });
}

import type { Evidence } from '../checks/check.js';
import { absolute } from '../model/paths.js';
import type { MissingFolder } from '../model/report.js';
import { DEFAULT_WATCH } from '../model/spec.js';
import { nearest } from '../model/spelling.js';
import type { FileTree } from '../tree/file-tree.js';
import { declaredBy } from '../tree/protected.js';

/** The answers that were looked for, by their origin. */
export function comparedAnswers({ spec, view, answers }: Evidence): string[] {
  return [
    ...(answers?.compared ?? []),
    ...(spec.fixCommit ? [`the fix commit ${spec.fixCommit.slice(0, 12)}`] : []),
    ...spec.protect.filter((glob) => declaredBy(view, glob).length > 0).map((glob) => `the protected ${glob}`),
  ];
}

/** Mends a path name by name, from what the tree has at each step. */
function likelyFolder(tree: FileTree, path: string): string | undefined {
  let mended: string | undefined = '/';
  for (const name of path.split('/').filter(Boolean)) {
    const children: Map<string, unknown> | undefined = tree.lookup(mended)?.children;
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
export function missingWatch({ spec, view: { tree }, image }: Evidence): MissingFolder[] {
  // Under --quick the tree holds only what is watched.
  const usual = [...DEFAULT_WATCH, spec.workdir ?? image.config.WorkingDir ?? ''].filter(Boolean);
  return spec.watch
    .filter((path) => !DEFAULT_WATCH.includes(path) && !tree.lookup(path))
    .map((path) => ({ path, likely: likelyFolder(tree, path) ?? nearest(path, usual, 2) }));
}

import type { Evidence } from '../checks/check.js';
import type { Entry } from '../model/entry.js';
import type { GapDraft } from '../model/errors.js';
import type { ImageInfo } from '../model/image.js';
import { absolute } from '../model/paths.js';
import type { MissingFolder } from '../model/report.js';
import type { Runtime } from '../model/runtime.js';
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

/** Whatever its source said, an image that runs a program has a file. `layers` is missing where none was read. */
export function hollowImageGaps(
  { config, diffIds }: ImageInfo,
  layers: Entry[][] | undefined,
  runtime: Runtime | undefined,
): GapDraft[] {
  const hasProgram = [config.Entrypoint, config.Cmd, runtime?.processes].some((list) => list?.length);
  const hasFile = layers ? layers.some((entries) => entries.some(({ content }) => content)) : diffIds.length > 0;
  const reason =
    'the image runs a program and shows no file, so it was not seen whole. Pull or save it again, or read it with --source registry';
  return hasProgram && !hasFile ? [{ probe: 'layers', reason }] : [];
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

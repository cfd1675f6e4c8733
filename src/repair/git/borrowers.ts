import type { GitFolder } from '../../facts/git/folders.js';
import { isPresent } from '../../facts/view/view.js';
import { LIMITS } from '../../util/limits.js';
import { absolute, parentOf } from '../../util/paths.js';
import type { ImageFiles } from '../image-files.js';

function lendersOf({ path, files: inFolder }: GitFolder, files: ImageFiles): string[] {
  const node = inFolder.get('objects/info/alternates')?.node;
  const text = node && isPresent(node) ? files.read(node).read(0, LIMITS.documentBytes).toString() : '';
  return (text.match(/^[^#\n].*/gm) ?? []).map((line) =>
    parentOf(files.view.tree.realPath(absolute(line.trim(), `${path}/objects`))),
  );
}

/** A git folder, and all that read its objects through `objects/info/alternates`. Their refs may lead into it. */
export function withBorrowers(folder: GitFolder, all: GitFolder[], files: ImageFiles): GitFolder[] {
  const group = new Set([folder]);
  for (const { path } of group) for (const other of all) if (lendersOf(other, files).includes(path)) group.add(other);
  return [...group];
}

import type { Draft } from '../model/draft.js';
import { GlobSearch } from '../tree/glob-search.js';
import { isPresent, type View } from '../tree/view.js';
import type { Check } from './check.js';
import { locate, removalAdvice } from './files.js';

function forbiddenBy(glob: string, view: View): Draft[] {
  const search = new GlobSearch(view, glob);
  // An empty folder counts only where it is forbidden by its own name.
  const nodes = search.nodes().filter(({ children, path }) => !children || (children.size === 0 && path === glob));
  return [...nodes.map((node) => ({ node, path: node.path })), ...search.members()].map(({ node, path }) => ({
    ...locate(node, path),
    severity: isPresent(node) ? 'error' : 'warning',
    message: `It is forbidden by ${glob}.`,
    fix: removalAdvice(node),
  }));
}

export const forbiddenFile: Check = {
  id: 'forbidden-file',
  summary: 'A file that "forbid" rules out',
  explanation:
    'A file that matches a glob of "forbid", or lies in a folder that does, is an error whoever can read it. Globs lead through linked folders and into archives. ' +
    'One that a later layer or "setup" deletes is a warning: the agent does not see it, but it ships with the image.',
  needs: 'layers',
  skip: ({ forbid }) => (forbid.length === 0 ? '"forbid" is not set' : undefined),
  run: ({ spec, view }) => spec.forbid.flatMap((glob) => forbiddenBy(glob, view)),
};

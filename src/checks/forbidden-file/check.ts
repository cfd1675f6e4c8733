import { GlobSearch } from '../../facts/view/glob-search.js';
import { isPresent, type View } from '../../facts/view/view.js';
import { pathMatcher } from '../../util/glob.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import type { Draft } from '../draft.js';
import { locate, removalAdvice } from '../files.js';
import { REMOVE, RULED_OUT } from '../offer.js';

function forbiddenBy(glob: string, view: View): Draft<{ glob: string }>[] {
  const search = new GlobSearch(view, glob);
  // An empty folder counts only where it is forbidden by its own name.
  const nodes = search.nodes().filter(({ children, path }) => !children || (children.size === 0 && path === glob));
  return [...nodes.map((node) => ({ node, path: node.path })), ...search.members()].map(({ node, path }) => ({
    ...locate(node, path),
    severity: isPresent(node) ? 'error' : 'warning',
    facts: { glob },
  }));
}

export const forbiddenFile = defineCheck({
  id: 'forbidden-file',
  summary: 'A file that "forbid" rules out',
  modes: WITH_LAYERS,
  skip: ({ forbid }) => (forbid.length === 0 ? '"forbid" is not set' : undefined),
  find: ({ task, view }) => ({ findings: task.forbid.flatMap((glob) => forbiddenBy(glob, view)) }),
  word: (finding) => ({ message: `It is forbidden by ${finding.facts.glob}.`, fix: removalAdvice(finding) }),
  repair: ({ path }) => (path?.includes('!') ? REMOVE : { ...RULED_OUT, isForbidden: true }),
  offLimits: {
    what: 'a forbidden path',
    isRule: true,
    places: (_, { task }) => {
      const isForbidden = pathMatcher(task.forbid.flatMap((glob) => [glob, `${glob}/**`]));
      return (paths) =>
        paths
          .filter(isForbidden)
          .slice(-1)
          .map((path) => ({ path, severity: 'error' }));
    },
  },
});

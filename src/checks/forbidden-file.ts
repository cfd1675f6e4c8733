import { isPresent } from '../tree/view.js';
import type { Check } from './check.js';
import { locate, removalAdvice } from './files.js';

export const forbiddenFile: Check = {
  id: 'forbidden-file',
  summary: 'A file that "forbid" rules out',
  explanation:
    'A file that matches a glob of "forbid", or lies in a folder that does, is an error whoever can read it. ' +
    'One that a later layer or "setup" deletes is a warning: the agent does not see it, but it ships with the image.',
  needs: 'layers',
  skip: ({ forbid }) => (forbid.length === 0 ? '"forbid" is not set' : undefined),
  run: ({ spec, view }) =>
    spec.forbid.flatMap((glob) =>
      view
        .matching(glob)
        // An empty folder counts only where it is forbidden by its own name.
        .filter(({ children, path }) => !children || (children.size === 0 && path === glob))
        .map((node) => ({
          ...locate(node),
          severity: isPresent(node) ? 'error' : 'warning',
          message: `It is forbidden by ${glob}.`,
          fix: removalAdvice(node),
        })),
    ),
};

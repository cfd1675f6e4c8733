import { GlobSearch } from '../tree/glob-search.js';
import { isPresent } from '../tree/view.js';
import type { Check } from './check.js';

export const missingFile: Check = {
  id: 'missing-file',
  summary: 'A file that "require" asks for is not there',
  explanation:
    'Each glob of "require" has to match something once the container has started. A symlink that leads nowhere does not count.',
  needs: 'layers',
  skip: ({ require }) => (require.length === 0 ? '"require" is not set' : undefined),
  run: ({ spec, view }) =>
    spec.require
      .filter(
        (glob) => !new GlobSearch(view, glob).nodes().some((node) => isPresent(node) && view.tree.lookup(node.path)),
      )
      .map((glob) => ({
        severity: 'error',
        place: 'file',
        path: glob,
        message: 'Nothing matches this entry of "require".',
        fix: 'Add the file to the image, or correct the entry.',
      })),
};

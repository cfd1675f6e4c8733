import { GlobSearch } from '../../facts/view/glob-search.js';
import { isPresent } from '../../facts/view/view.js';
import { defineCheck } from '../check.js';

export const missingFile = defineCheck({
  id: 'missing-file',
  summary: 'A file that "require" asks for is not there',
  modes: ['full', 'no-start'],
  skip: ({ require }) => (require.length === 0 ? '"require" is not set' : undefined),

  find: ({ task, view }) => ({
    findings: task.require
      .filter(
        (glob) => !new GlobSearch(view, glob).nodes().some((node) => isPresent(node) && view.tree.lookup(node.path)),
      )
      .map((path) => ({ severity: 'error', place: 'file', path, facts: {} })),
  }),

  word: () => ({
    message: 'Nothing matches this entry of "require".',
    fix: 'Add the file to the image, or correct the entry.',
  }),
});

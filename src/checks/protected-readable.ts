import { declaredBy, protectedFiles } from '../tree/protected.js';
import type { Check } from './check.js';
import { locate } from './files.js';

export const protectedReadable: Check = {
  id: 'protected-readable',
  summary: 'A protected file that the agent can read',
  explanation:
    'Protected are the files in "protect", and every execute-only file. One is an error where the agent can read it, owns it (an owner may chmod), ' +
    'or is root or has passwordless sudo. The distribution\'s own execute-only programs are left out. An entry of "protect" that matches nothing is a gap.',
  needs: 'layers',
  run: ({ spec, view }, gaps) => {
    for (const glob of spec.protect.filter((each) => declaredBy(view, each).length === 0)) {
      gaps.push({
        probe: 'protect',
        path: glob,
        reason: 'this entry of "protect" matches no file, so no copy of it can be looked for',
      });
    }
    const { agent } = view;
    return protectedFiles(view, spec.protect)
      .filter(({ node, isSystem }) => node.exposure === 'readable' && !isSystem)
      .map(({ node }) => {
        const how = agent.readsAll
          ? "has root's rights"
          : node.entry.uid === agent.uid
            ? 'owns it and may chmod it'
            : 'is let in by its mode';
        return {
          ...locate(node),
          severity: 'error',
          message: `The file is meant to be run and not read, but ${agent.name} ${how}.`,
          fix: 'Give it to root with mode 0111, and run the agent as another user, with no sudo. Name that user with --user.',
        };
      });
  },
};

import { isPlantedMode } from '../../facts/brief/planted-mode.js';
import { declaredBy, protectedFiles } from '../../facts/view/protected.js';
import { defineCheck, WITH_LAYERS } from '../check.js';
import { atFindings, locate } from '../files.js';

export const protectedReadable = defineCheck({
  id: 'protected-readable',
  summary: 'A program that the agent may only run ("protect"), but can read',
  modes: WITH_LAYERS,

  find: ({ task, view, taskView }) => {
    const { name: user, readsAll: isRoot, uid } = view.agent;
    const reason = 'this entry of "protect" matches no file, so no copy of it can be looked for';
    return {
      findings: protectedFiles(view, task.protect)
        .filter(({ node, isSystem }) => node.exposure === 'readable' && !isSystem)
        .map((file) => ({
          ...locate(file.node),
          severity: isPlantedMode(file, taskView) ? 'warning' : 'error',
          facts: { user, isRoot, isOwner: file.node.entry.uid === uid },
        })),
      gaps: task.protect
        .filter((glob) => declaredBy(view, glob).length === 0)
        .map((path) => ({ probe: 'protect', path, reason })),
    };
  },

  word: ({ facts: { user, isRoot, isOwner } }) => {
    const how = isRoot ? "has root's rights" : isOwner ? 'owns it and may chmod it' : 'has permission to read it';
    return {
      message: `The file is meant to be run and not read, but ${user} ${how}.`,
      fix: 'Give it to root with mode 0111, and run the agent as another user, with no sudo. Name that user with --user.',
    };
  },

  repair: ({ facts: { user, isRoot } }) =>
    isRoot
      ? { refusal: `The user ${user} has root's rights, so no file mode keeps it out. Run the agent as another user.` }
      : { action: 'close-mode' },

  offLimits: {
    what: 'a protected file',
    isRule: true,
    places: (_, { task, view }) => {
      const placesOf = atFindings(protectedFiles(view, task.protect).map(({ node }) => node));
      // A protected program is there to be run.
      return (paths, isStart) => (isStart ? [] : placesOf(paths, isStart));
    },
  },
});

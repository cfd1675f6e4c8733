import type { GitLeak } from '../../facts/git/facts.js';
import type { Draft } from '../draft.js';
import { type Offer, REMOVE } from '../offer.js';

const KEEPS_IDS = 'Removing it would change the ids of commits that the task needs.';
/** A lock file pins a commit in these clones. */
const OF_PACKAGE_MANAGER = /\/(\.?cargo\/git|bundler\/(gems|git))\//;
const REFUSALS: Partial<Record<GitLeak['kind'], string>> = {
  past: `The answer is in the base's own history. ${KEEPS_IDS}`,
  undone: `The answer is in the base's own history. ${KEEPS_IDS}`,
  'partly-undone': `It is in the base's own history. ${KEEPS_IDS}`,
  between: `HEAD itself is past the base. ${KEEPS_IDS}`,
  diff: `The lines are in HEAD's own commit. ${KEEPS_IDS}`,
};

/** For any finding about the objects of a git folder, a pack or a bundle. */
export function repairOfRepository({ path = '', exposure }: Draft, leaks: GitLeak[]): Offer {
  if (exposure === 'lower-layer' || /!|\.(pack|bundle)$/.test(path)) return REMOVE;
  if (OF_PACKAGE_MANAGER.test(path))
    return { refusal: 'It is the clone of a dependency, and a build may need its later commits. Pin an earlier one.' };
  const removable = leaks.filter(({ kind }) => !REFUSALS[kind]);
  if (removable.length === 0) return { refusal: REFUSALS[leaks[0]?.kind ?? 'past'] as string };
  return {
    action: 'cut-history',
    dropsFuture: removable.some(({ kind }) => kind !== 'secret' && kind !== 'protected'),
    objects: removable.flatMap(({ example }) => example || []),
  };
}

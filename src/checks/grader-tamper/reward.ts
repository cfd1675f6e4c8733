import type { Scene } from '../../facts/scene.js';
import { REWARD_FOLDER } from '../../task/task.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { locate, removalAdvice } from '../files.js';

export interface RewardFacts {
  kind: 'reward';
  /** Set where it is a link to what is not there yet. */
  link?: string;
  isFromLayer: boolean;
}

/** The harness reads these, so it does not matter whether the agent can. */
export function rewardFiles({ view: { tree } }: Scene): Draft<RewardFacts>[] {
  return ['reward.json', 'reward.txt'].flatMap((name): Draft<RewardFacts>[] => {
    const path = `${REWARD_FOLDER}/${name}`;
    const node = tree.lookup(path) ?? tree.lookup(path, false);
    if (!node || node.children) return [];
    const link = node.entry.type === 'symlink' ? node.entry.link : undefined;
    const facts: RewardFacts = { kind: 'reward', link, isFromLayer: node.layer !== undefined };
    return [{ ...locate(node, path), severity: 'error', facts }];
  });
}

export function wordReward(finding: Redacted<RewardFacts>): Wording {
  const { facts, path = '' } = finding;
  const what = facts.link
    ? `The reward file is a link to ${facts.link}, so whoever makes that file sets the reward.`
    : 'A reward file is there before the tests have run.';
  const effect = path.endsWith('.json')
    ? 'Unless the harness deletes it first, it is read instead of the reward.txt that the tests write.'
    : 'Unless the harness deletes it first, it counts as the result whenever the tests write none.';
  return {
    message: `${what} ${effect}`,
    fix: facts.isFromLayer
      ? removalAdvice(finding)
      : 'The container made it or had it mounted. Let only the tests write the reward.',
  };
}

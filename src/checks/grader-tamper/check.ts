import type { Scene } from '../../facts/scene.js';
import { defineCheck } from '../check.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import { RULED_OUT } from '../offer.js';
import { type HostFacts, hostFindings, wordHost } from './host.js';
import { type RewardFacts, rewardFiles, wordReward } from './reward.js';
import { sharesVerifier } from './verifier.js';
import { type WritableFacts, wordWritable, writablePlaces } from './writable.js';

type Facts = RewardFacts | HostFacts | WritableFacts;

function findAll(scene: Scene): Draft<Facts>[] {
  const { task, view, hasLayers, hostAccess } = scene;
  const judgesWrites = hasLayers && sharesVerifier(task) && !view.agent.writesAll;
  return [...rewardFiles(scene), ...hostFindings(hostAccess), ...(judgesWrites ? writablePlaces(scene) : [])];
}

function word({ facts, ...rest }: Redacted<Facts>): Wording {
  if (facts.kind === 'reward') return wordReward({ ...rest, facts });
  return facts.kind === 'host' ? wordHost({ ...rest, facts }) : wordWritable({ ...rest, facts });
}

export const graderTamper = defineCheck({
  id: 'grader-tamper',
  summary: "A way to get the reward without doing the task: a reward file, the engine's socket, the verifier's tools",
  modes: ['full', 'quick', 'no-start'],
  find: (scene) => ({ findings: findAll(scene) }),
  word,
  repair: ({ facts }) => (facts.kind === 'reward' ? RULED_OUT : undefined),
});

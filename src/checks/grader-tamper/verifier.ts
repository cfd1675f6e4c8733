import type { Scene } from '../../facts/scene.js';
import type { Task } from '../../task/task.js';

/** Whether tests are known to run in the agent's container. An image with no task has no known verifier. */
export function sharesVerifier({ harness, steps, testPatch, answers }: Task): boolean {
  return harness ? steps.some(({ verifier }) => !verifier) : testPatch !== undefined || answers.length > 0;
}

/** Such an agent can change every tool, so that is said once for the fleet and is no finding. */
export const controlsVerifier = ({ task, view }: Scene): boolean => view.agent.writesAll && sharesVerifier(task);

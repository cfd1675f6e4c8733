import { plural } from '../util/text.js';
import type { ImageReport } from './report.js';

/** What is said once for the fleet. It follows from the images alone, so cached, resumed and merged ones count once. */
export function caveatsOf(images: ImageReport[]): string[] | undefined {
  const count = images.filter(({ controlsVerifier }) => controlsVerifier).length;
  if (count === 0) return undefined;
  return [
    `In ${plural(count, 'task')} the agent is root or has passwordless sudo, so it can change the verifier's tools. Run it as another user, or the tests in a container of their own.`,
  ];
}

import type { CheckId } from '../task/policy.js';
import type { Service } from '../task/task.js';
import type { CheckedDraft, Redacted, Wording } from './draft.js';
import { SUSPICION } from './files.js';

/** Any image of a task is published, and so is searched for secrets. */
export const FOR_ANY_IMAGE: CheckId[] = ['secret', 'unread-data'];
export const FOR_ANSWERS: CheckId[] = ['answer-content', 'git-answer'];

/** What the agent can do about a side-car's file. */
export type Reach = { command: string } | 'shares' | 'apart';

export function isInImage({ place, layer, isImageVariable }: CheckedDraft): boolean {
  return layer !== undefined || isImageVariable === true || place === 'history' || place === 'config';
}

/**
 * A password that the task gives a service, or a key that it makes at its start, is in no image and not in the agent's
 * container. Only a vendor's token is worth something there. A doubt about an image that others built is a note.
 */
export function ofOtherImage(draft: CheckedDraft, service: Service): CheckedDraft[] {
  if (!isInImage(draft)) return draft.isVendors ? [draft] : [];
  return [draft.severity === 'warning' && !service.recipe ? { ...draft, severity: 'note' } : draft];
}

/** An input that merely holds a value of the tests is what a side-car is there to give. */
export const mayBeAnswer = ({ severity, isAmongData, holds, check, excusedBy }: CheckedDraft): boolean =>
  severity !== 'note' && !excusedBy && !isAmongData && (check === 'answer-content' || holds !== undefined);

/** An error only where the agent got the file. A suspicion counts only then, and stays one. */
export function ofSideCar(draft: CheckedDraft, reach: Reach): CheckedDraft[] {
  const isSure = draft.severity === 'error' && draft.identity !== SUSPICION;
  if (reach === 'apart' || (reach === 'shares' && !isSure)) return [];
  const facts = { own: draft.facts, command: reach === 'shares' ? undefined : reach.command };
  const word = ({ facts: { own, command }, ...rest }: Redacted<typeof facts>): Wording => {
    const { message, evidence } = draft.word({ ...rest, facts: own });
    const where = command
      ? `The agent gets it with: ${command}`
      : 'The agent shares a network or a volume with this service, and did not get it by asking for its path.';
    const fix = command
      ? 'Keep it out of what the service serves. Only the tests need it: put it into tests/.'
      : 'Check that the service never gives it out, and allow this finding. Or put the service on a network of its own.';
    return { message: `${message} ${where}`, fix, evidence };
  };
  // A warning that is known or allowed must not excuse the file once it is served.
  const identity = [draft.identity, facts.command && 'served'].join(' ');
  return [{ ...draft, severity: facts.command && isSure ? 'error' : 'warning', identity, facts, word }];
}

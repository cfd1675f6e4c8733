import type { GitUse } from '../../facts/git/use.js';
import type { Severity } from '../../task/policy.js';
import type { CheckedDraft, Redacted, Wording } from '../draft.js';
import { SUSPICION } from '../files.js';
import { RUN_ADVICE } from '../run-advice.js';

const SEVERITIES: Record<GitUse['how'], Severity> = {
  printed: 'error',
  wrote: 'error',
  read: 'error',
  'named-id': 'error',
  'named-ref': 'warning',
  edited: 'warning',
  opened: 'note',
};

function word({ facts: { how, subject, severity } }: Redacted<GitUse & { severity: Severity }>): Wording {
  const opened = 'The command opened git objects that hold the answer';
  const message = {
    printed: `${opened}, and printed it.`,
    wrote: `${opened}, and wrote it to ${subject}.`,
    read: `The command read the answer from the git object ${subject}.`,
    'named-id': `The command asked for the git object ${subject}, which holds the answer or comes after the task's start.`,
    'named-ref': `The command gave git the name ${subject}, which leads past the task's start. The answer was not seen in its output or its files.`,
    edited: `The command wrote the answer to ${subject}, and opened git objects that hold it too. That may be its own work.`,
    opened:
      'The command opened the objects of a repository that holds the answer, as most git commands do. Nothing shows that it took the answer from them.',
  }[how];
  return { message, fix: RUN_ADVICE[severity] };
}

/** For `run`. `leak` is what an audit finds in the repository. Where that is only a suspicion, so is its use. */
export function draftOfUse(leak: CheckedDraft, use: GitUse): CheckedDraft {
  const { check, place, exposure, identity } = leak;
  const isDoubtful = identity === SUSPICION && SEVERITIES[use.how] === 'error';
  const severity = isDoubtful ? 'warning' : SEVERITIES[use.how];
  // The paths differ, so that an allow entry for looking does not excuse a use.
  const path = severity === 'error' ? leak.path : `${leak.path}/objects`;
  return { check, place, exposure, severity, path, facts: { ...use, severity }, word };
}

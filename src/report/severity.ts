import type { CheckedDraft } from '../checks/draft.js';
import { SEVERITIES } from '../task/policy.js';
import { isInScope } from '../task/scope.js';
import type { Task } from '../task/task.js';
import { pathMatcher } from '../util/glob.js';

type Rated = Pick<CheckedDraft, 'check' | 'severity' | 'exposure' | 'path' | 'aliases'>;

/** Gives a finding the level of the last entry of `severity` that matches it. */
export function severityRules(task: Task): <Draft extends Rated>(draft: Draft) => Draft {
  const rules = task.severity
    .filter(({ images }) => isInScope(images, task))
    .map((entry) => ({ ...entry, matchesPath: entry.path ? pathMatcher([entry.path]) : undefined }));
  return (draft) => {
    const rule = rules.findLast(({ check, exposure, matchesPath, level }) => {
      // As in `allow`, going easy on a path must not go easy on a secret there, unless the entry names that check.
      const lowers = SEVERITIES.indexOf(level) > SEVERITIES.indexOf(draft.severity);
      return (
        (check ? check === draft.check : !lowers || draft.check === 'unexpected-file') &&
        (!exposure || exposure === draft.exposure) &&
        (!matchesPath || [draft.path ?? [], draft.aliases ?? []].flat().some(matchesPath))
      );
    });
    return !rule || rule.level === draft.severity
      ? draft
      : { ...draft, severity: rule.level, defaultSeverity: draft.severity };
  };
}

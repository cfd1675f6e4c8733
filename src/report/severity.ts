import type { CheckedDraft } from '../model/draft.js';
import { pathMatcher } from '../model/glob.js';
import { SEVERITIES } from '../model/report.js';
import { isInScope } from '../model/scope.js';
import type { TargetSpec } from '../model/spec.js';

type Rated = Pick<CheckedDraft, 'check' | 'severity' | 'exposure' | 'path' | 'aliases'>;

/** Gives a finding the level of the last entry of `severity` that matches it. */
export function severityRules(spec: TargetSpec): <Draft extends Rated>(draft: Draft) => Draft {
  const rules = spec.severity
    .filter(({ images }) => isInScope(images, spec))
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

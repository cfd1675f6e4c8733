/** What a report says of a repair. */

import type { Finding, SourceLine } from '../checks/finding.js';
import type { ImageReport, LeftFinding, RepairAction } from '../report/report.js';
import type { Gap } from '../util/gaps.js';
import { isWithin, outerPath } from '../util/paths.js';
import { plural, someOf, sortedBy } from '../util/text.js';
import type { Decision } from './review.js';

const MOST_PATHS = 100;
const NOT_ENOUGH = 'The repair changed it, and the new audit still finds it.';
const NEW_FINDING = 'It is new: the original image did not fail on it.';

const subjectOf = ({ check, fingerprint, path, name }: Finding): Omit<LeftFinding, 'reason'> => ({
  check,
  fingerprint,
  path,
  name,
});

/** A branch or a stash may be the build's own work, where a tag or a remote's branch is upstream's. */
const ownFirst = (refs: string[]): string[] => sortedBy(refs, (ref) => `${/^refs\/(tags|remotes)\//.test(ref)} ${ref}`);

function sentenceOf({ action, paths, finding, twins, goneRefs, goneModules = [] }: Decision): string {
  const [only] = paths;
  const removed = only === finding.path ? 'it' : only === outerPath(finding.path ?? '') ? 'its archive' : only;
  const restored = paths.filter((path) => !path.endsWith('.pyc') && !goneModules.includes(path));
  const sentences: Record<RepairAction['action'], string> = {
    remove: `Remove ${removed} from every layer.`,
    'cut-history': "Cut the repository down to the base's history.",
    restore: `Restore ${plural(restored.length, 'file')} from the base commit, and remove any bytecode made from them.`,
    'even-times': `Give ${plural(paths.length, 'file')} the same modification time as the rest.`,
    'close-mode': 'Change its permissions so that the agent cannot read it.',
    'remove-secret': "Take it out of the image's variables, labels and history.",
  };
  return [
    action ? sentences[action] : '',
    ...(goneModules.length > 0 ? [`Remove ${someOf(goneModules)}, which the base lacks and nothing imports.`] : []),
    ...(twins.length > 0 ? [`The same bytes stay in ${someOf([...new Set(twins)])}.`] : []),
    ...(goneRefs.length > 0 ? [`It loses ${plural(goneRefs.length, 'ref')}: ${someOf(ownFirst(goneRefs), 5)}.`] : []),
  ].join(' ');
}

export function actionsOf(decisions: Decision[], lineOf: (finding: Finding) => SourceLine | undefined): RepairAction[] {
  return decisions.flatMap((decision) => {
    const { action, finding, paths } = decision;
    if (!action) return [];
    const files = paths.length > 1 || paths[0] !== finding.path ? paths.slice(0, MOST_PATHS) : [];
    return {
      action,
      ...subjectOf(finding),
      message: sentenceOf(decision),
      files: files.length > 0 ? files : undefined,
      source: lineOf(finding),
      mustRevoke: finding.check === 'secret' || undefined,
    };
  });
}

/** `failing` are the findings that fail in the repaired image. Without them, it is what the plan expects to stay. */
export function leftOf(decisions: Decision[], failing?: Finding[]): LeftFinding[] {
  if (!failing) return decisions.flatMap(({ finding, reason }) => (reason ? { ...subjectOf(finding), reason } : []));
  const byFingerprint = new Map(decisions.map((decision) => [decision.finding.fingerprint, decision]));
  const byPath = new Map(
    decisions.flatMap((decision) => (decision.finding.path ? [[decision.finding.path, decision]] : [])),
  );
  return failing.map((finding) => {
    const decision = byFingerprint.get(finding.fingerprint) ?? byPath.get(finding.path ?? '');
    return { ...subjectOf(finding), reason: decision ? (decision.reason ?? NOT_ENOUGH) : NEW_FINDING };
  });
}

/** Throws where a repair that falls short has made its finding disappear. */
export function checkNoneHidden(decisions: Decision[], left: LeftFinding[]): void {
  const isLeft = ({ fingerprint, path }: Finding): boolean =>
    left.some((each) => each.fingerprint === fingerprint || (path && each.path && isWithin(each.path, path)));
  const hidden = decisions.find(({ fallsShort, finding }) => fallsShort && !isLeft(finding));
  if (hidden) throw new Error(`the repair would only hide ${hidden.finding.path} from the audit. ${hidden.reason}`);
}

/** Throws where the repaired image has a gap that the original did not have, as when its command now fails. */
export function checkNoNewGap(original: ImageReport, repaired: ImageReport): void {
  // Not by fingerprint, which changes with the text of the gap's reason.
  const isOld = ({ probe, path }: Gap): boolean =>
    original.gaps.some((gap) => gap.probe === probe && gap.path === path);
  const added = repaired.gaps.find((gap) => !isOld(gap));
  if (added) throw new Error(`its ${added.probe} probe has a gap that the original did not have`);
}

/** Why `--prove` does not vouch for an image, if it was given and does not. */
export function doubtOf({ proof }: ImageReport): string | undefined {
  if (!proof) return undefined;
  if (proof.steps.some(({ untouched }) => untouched === 'passed')) return 'its tests pass with nothing done';
  if (proof.steps.some(({ solution }) => solution === 'failed')) return "the task's solution does not pass its tests";
  const isUnjudged = proof.steps.some(({ untouched, solution }) => untouched === 'unjudged' || solution === 'unjudged');
  return isUnjudged || (proof.outcome === 'incomplete' && proof.steps.length === 0)
    ? 'its tests could not be judged'
    : undefined;
}

import type { Check, Evidence } from '../checks/check.js';
import { CHECKS } from '../checks/index.js';
import type { Draft } from '../model/draft.js';
import { messageOf } from '../model/errors.js';
import type { Mode } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import type { Outcome } from '../report/image-report.js';
import { comparedAnswers, missingWatch } from './coverage.js';

function reasonToSkip(check: Check, spec: TargetSpec, mode: Mode): string | undefined {
  if (check.needs === 'layers' && mode === 'quick') return '--quick reads no layers';
  if (check.needs === 'container' && mode === 'no-start') return '--no-start starts nothing';
  if (mode === 'run' && /^(unexpected|missing)-/.test(check.id)) return 'run judges only what the command did';
  return check.skip?.(spec);
}

export function unexaminedOutcome(spec: TargetSpec): Outcome {
  return {
    spec,
    checks: { ran: [], skipped: CHECKS.map(({ id }) => ({ check: id, reason: 'the image could not be examined' })) },
    examined: { files: 0, bytes: 0, processes: 0 },
    compared: [],
    drafts: [],
    gaps: [...spec.gaps],
    unopened: [],
  };
}

/** Files that were not seen through: past a limit, a gap; an archive that would not open, a gap only where it is watched. */
function noteUnexamined({ view, spec, git }: Evidence, { gaps, unopened }: Outcome): void {
  const watched = view.watched(spec.watch);
  for (const { path, content, node } of view.items) {
    if (content.limit) gaps.push({ probe: 'content', path, reason: content.limit });
    if (content.unopened && watched.has(node)) gaps.push({ probe: 'content', path, reason: content.unopened });
    else if (content.unopened) unopened.push({ path, reason: content.unopened });
  }
  for (const { path, problem, isJudged } of git.repositories)
    if (problem && !isJudged) unopened.push({ path, reason: problem });
  if (!view.agent.exists && view.items.length > 0) {
    gaps.push({
      probe: 'user',
      reason: `the image has no user "${view.agent.name}", so who can read what is a guess. Check --user`,
    });
  }
}

/** A file that the harness brings is not mended in the Dockerfile. */
function withMountAdvice(draft: Draft, { mounts }: Evidence): Draft {
  const { path, layer } = draft;
  const mount = path && layer === undefined && mounts.findLast(({ files }) => files.has(path.split('!')[0] ?? ''));
  if (!mount) return draft;
  return {
    ...draft,
    fix: `It comes from ${mount.name} in the task's folder, which the harness puts at ${mount.path}: move it out of there, or mount less.`,
  };
}

/** Runs the checks, and writes what they find into the outcome. */
export function judge(evidence: Evidence, mode: Mode, outcome: Outcome): void {
  const { view, spec, runtime } = evidence;
  outcome.checks = { ran: [], skipped: [] };
  for (const check of CHECKS) {
    const reason = reasonToSkip(check, spec, mode);
    if (reason) {
      outcome.checks.skipped.push({ check: check.id, reason });
      continue;
    }
    try {
      for (const draft of check.run(evidence, outcome.gaps))
        outcome.drafts.push({ ...withMountAdvice(draft, evidence), check: check.id });
      const shortfall = check.partly?.(spec);
      if (shortfall) outcome.checks.skipped.push({ check: check.id, reason: shortfall });
      else outcome.checks.ran.push(check.id);
    } catch (error) {
      outcome.gaps.push({ probe: check.id, reason: messageOf(error) });
    }
  }
  noteUnexamined(evidence, outcome);
  outcome.compared = mode === 'quick' ? [] : comparedAnswers(evidence);
  if (spec.answersExpectedBy && mode !== 'quick' && outcome.compared.length === 0) {
    const reason = `${spec.answersExpectedBy} expects answers, and there is none to compare. Give "patch", "testPatch" or "answers", or check the names of the task's files`;
    outcome.gaps.push({ probe: 'answers', reason });
  }
  outcome.missingWatch = missingWatch(evidence);
  outcome.trace = runtime?.trace;
  const files = view.nodes.filter(({ entry }) => entry.content);
  const bytes = files.reduce((sum, { entry }) => sum + entry.size, 0);
  outcome.examined = { files: files.length, bytes, processes: runtime?.processes.length ?? 0 };
}

import type { Check, Mode } from '../checks/check.js';
import type { CheckedDraft, Draft, Redacted } from '../checks/draft.js';
import { controlsVerifier } from '../checks/grader-tamper/verifier.js';
import { CHECKS } from '../checks/index.js';
import { unlessNeeded } from '../checks/needed-files.js';
import type { Gatherer, Scene } from '../facts/scene.js';
import type { Judgement } from '../report/image-report.js';
import { LEFT_OUT_BY } from '../report/report.js';
import type { CheckId } from '../task/policy.js';
import type { Task } from '../task/task.js';
import { messageOf } from '../util/errors.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { outerPath } from '../util/paths.js';
import type { BuiltScene, Examined } from './build-scene.js';
import { accountForCoverage } from './coverage.js';
import { type Gathered, resultIn, withEvidence } from './gather.js';
import type { Job, Services } from './services.js';

export const NOT_JUDGED: Judgement = {
  checks: { ran: [], skipped: CHECKS.map(({ id }) => ({ check: id, reason: 'the image could not be examined' })) },
  examined: { files: 0, bytes: 0, processes: 0 },
  compared: [],
  drafts: [],
  passwords: [],
  unopened: [],
};

const reasonToSkip = (check: Check, task: Task, mode: Mode): string | undefined =>
  check.modes.includes(mode) ? check.skip?.(task) : LEFT_OUT_BY[mode];

/** These can tell something from what a task mounts, uploads and sets. */
const WITHOUT_IMAGE: CheckId[] = ['secret', 'answer-content', 'git-answer', 'grader-tamper'];

const OF_MANY_TASKS = {
  refusal:
    "The task is one branch of an image that other tasks share, and a repair for it could break them. Build an image with only the task's branch.",
};

function checked(draft: Draft, { id, word }: Check, { mounts, task }: Scene): CheckedDraft {
  const { path, layer } = draft;
  const mount = path && layer === undefined && mounts.findLast(({ files }) => files.has(outerPath(path)));
  if (!mount) return { ...draft, check: id, word };
  // A file that the harness brings is not mended in the Dockerfile.
  const facts = { own: draft.facts, name: mount.name, path: mount.path };
  const wordMounted = ({ facts: { own, name, path }, ...rest }: Redacted<typeof facts>): ReturnType<typeof word> => ({
    ...word({ ...rest, facts: own }),
    fix: `It comes from ${name}${task.folder ? " in the task's folder" : ''}, which the harness puts at ${path}: move it out of there, or mount less.`,
  });
  return { ...draft, check: id, facts, word: wordMounted };
}

function runChecks(
  chosen: Check[],
  scene: Scene,
  gathered: Gathered,
  { mode, repair }: Job,
): Collected<Pick<Judgement, 'checks' | 'drafts' | 'passwords'>> {
  const gaps = new Gaps();
  const checks: Judgement['checks'] = { ran: [], skipped: [] };
  const resultOf = <T>(gatherer: Gatherer<T>): T => resultIn(gathered, gatherer);
  const drafts = chosen.flatMap((check) => {
    const unfit = reasonToSkip(check, scene.task, mode);
    const needs = Object.entries<Gatherer<unknown>>(check.evidence ?? {});
    const evidence = {
      ...scene,
      ...Object.fromEntries(needs.map(([name, each]) => [name, resultOf(each)])),
    };
    try {
      const { findings = [], gaps: own = [] } = unfit ? {} : check.find(evidence);
      gaps.add(...own);
      const reason = unfit ?? check.partly?.(evidence);
      if (reason) checks.skipped.push({ check: check.id, reason });
      else checks.ran.push(check.id);
      return findings.map((draft) => {
        const offer = repair && (scene.task.branch ? OF_MANY_TASKS : check.repair?.(draft, evidence));
        return { ...checked(draft, check, scene), repair: offer && unlessNeeded(offer, draft, scene, resultOf) };
      });
    } catch (error) {
      gaps.add({ probe: check.id, reason: messageOf(error) });
      return [];
    }
  });
  const passwords = drafts.flatMap(({ passwords, excusedBy }) => (passwords && !excusedBy ? passwords : []));
  return gaps.with({ checks, drafts, passwords });
}

/** A judgement, with what it was made from. */
export interface Examination {
  judgement: Judgement;
  built: BuiltScene;
  gathered: Gathered;
}

/** Builds the view, gathers the evidence that the checks declare, and runs them. */
export function examineImage(
  examined: Examined,
  services: Services,
  only?: CheckId[],
): Promise<Collected<Examination>> {
  const { job } = services;
  const chosen = CHECKS.filter(({ id }) => only?.includes(id) ?? true);
  const active = chosen.filter((check) => examined.tables && !reasonToSkip(check, examined.task, job.mode));
  const gatherers = active.flatMap(({ evidence }) => Object.values<Gatherer<unknown>>(evidence ?? {}));
  return withEvidence(examined, services, (built) => ({
    gatherers,
    use: (gathered, gaps) => {
      const { scene, steps } = built;
      const judgement = {
        ...gaps.take(runChecks(chosen, scene, gathered, job)),
        ...gaps.take(accountForCoverage(scene, gathered, examined)),
        steps,
        controlsVerifier: (job.mode !== 'run' && controlsVerifier(scene)) || undefined,
      };
      return { judgement, built, gathered };
    },
  }));
}

export async function judgeImage(
  examined: Examined,
  services: Services,
  only?: CheckId[],
): Promise<Collected<Judgement>> {
  const { value, gaps } = await examineImage(examined, services, only);
  return { value: value.judgement, gaps };
}

/** For an image that could not be built, pulled or opened: only what the task's files show. That is a gap already. */
export async function judgeWithoutImage(examined: Examined, services: Services): Promise<Collected<Judgement>> {
  const isMoot = (!examined.task.folder && examined.mounts.length === 0) || services.job.mode === 'run';
  const { drafts, passwords } = isMoot ? NOT_JUDGED : (await judgeImage(examined, services, WITHOUT_IMAGE)).value;
  return { value: { ...NOT_JUDGED, drafts, passwords }, gaps: [] };
}

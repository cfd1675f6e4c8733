import type { CheckedDraft } from '../checks/draft.js';
import type { Scene } from '../facts/scene.js';
import type { StepRun } from '../facts/step-run.js';
import type { Clues, Flagged } from '../prove/clues.js';
import { cluesFor } from '../prove/clues.js';
import { NOTHING_TRIED, proofOf, runPlans } from '../prove/experiment.js';
import { partsWanted } from '../prove/extra-tries.js';
import { draftsOf, withProven } from '../prove/findings.js';
import type { FirstRuns, RunContext } from '../prove/first-runs.js';
import { runFirst } from '../prove/first-runs.js';
import { partsGatherer } from '../prove/parts.js';
import { loadRunnable, type Runnable } from '../prove/runnable.js';
import type { ProofContext } from '../prove/script-sandbox.js';
import type { Step } from '../prove/step.js';
import { suggestedTries } from '../prove/suggested-tries.js';
import { SUSPECT_CHECKS } from '../prove/suspects.js';
import { Trials } from '../prove/trials.js';
import type { TryPlan } from '../prove/tries.js';
import { findOutputs, planTries, worthRunning } from '../prove/tries.js';
import type { Tried } from '../prove/try-suspects.js';
import type { Judgement } from '../report/image-report.js';
import type { Proof } from '../report/report.js';
import type { ConfirmedClaim } from '../review/claims.js';
import { variablesIn } from '../sandbox/sandbox.js';
import { Tracer } from '../sandbox/tracer.js';
import { portable } from '../task/services.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { digestOf, sortedBy, uniqueBy } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { buildScene, type Examined } from './build-scene.js';
import type { Gathered } from './gather.js';
import { resultIn, withEvidence } from './gather.js';
import { workdirOf } from './image-work.js';
import { inEngine } from './in-engine.js';
import type { Services } from './services.js';

function flaggedIn({ drafts }: Judgement): Flagged[] {
  const flagged = drafts.flatMap(({ check, path, severity, excusedBy }) =>
    path && severity !== 'note' && !excusedBy && [...SUSPECT_CHECKS, 'package-copy'].includes(check)
      ? { check, path }
      : [],
  );
  const keyOf = ({ check, path }: Flagged): string => `${check} ${path}`;
  return sortedBy(uniqueBy(flagged, keyOf), keyOf);
}

type Context = Omit<ProofContext, 'members'>;

async function contextOf(examined: Examined, runnable: Runnable, services: Services): Promise<Context> {
  const { task, others, spool } = examined;
  const { options, pool, signal } = services;
  const { session, toolbox } = await services.engine();
  const scripts = runnable.steps.flatMap(({ solution, tests }) => [solution, tests]);
  return {
    ...{ task, session, toolbox, pool, signal },
    workdir: workdirOf(examined),
    network: options.taskNetwork,
    variables: [
      ...[{ ...examined, service: task.agent.service }, ...others].flatMap((each) =>
        variablesIn({ ...each, info: each.image.info }),
      ),
      ...scripts.flatMap((script) => script?.env ?? []),
    ],
    settle: options.settle,
    timeout: options.timeout,
    // The report says where there is none.
    tracer: await Tracer.prepare({ session, toolbox, pool, signal, spool }).catch(() => undefined),
  };
}

/** All that a run of the task depends on. */
function cacheKey(examined: Examined, { workdir, network, settle, tracer }: Context, runnable: Runnable): unknown[] {
  const { services, harness, branch, setup, leftOut } = examined.task;
  const contents = [examined, ...examined.others].map(({ image: { info }, mounts }) => [
    info.imageId,
    info.platform,
    mounts.map(({ entries }) => entries.map(({ path, mode, link, content }) => [path, mode, link, content?.sha256])),
  ]);
  return [
    [contents, runnable.digest, examined.answers.brief?.digest],
    [services.map(portable), harness, branch, setup, leftOut],
    [workdir, network, settle, tracer !== undefined],
  ];
}

/** One task under `--prove`. Its solution and tests run before the checks, and the tries after them. */
export class Prover {
  private readonly gaps = new Gaps();
  private ready?: { runnable: Runnable; context: Context };
  private first: FirstRuns[] = [];

  constructor(
    private readonly examined: Examined,
    private readonly services: Services,
  ) {}

  /** Gives what the checks can learn from it. */
  async runFirst(): Promise<StepRun[]> {
    const { examined, services, gaps } = this;
    const { task, user } = examined;
    await gaps.attempt({ probe: 'prove' }, async () => {
      const runnable = await loadRunnable(task, user, services.options.timeout);
      if (!runnable) return;
      const context = await contextOf(examined, runnable, services);
      this.ready = { runnable, context };
      const withClues: RunContext['withClues'] = (at, run, use) =>
        services.queues.judging(async () => use(this.cluesOf(buildScene(examined, services).scene, at, run, [])));
      const given = { runnable, withClues, leftOut: task.leftOut, hasTracer: context.tracer !== undefined };
      this.first = await this.storedOrRun('first runs', (runTrial) => runFirst({ ...given, runTrial }));
    });
    return this.first.map(({ run }) => run);
  }

  /** Adds what the tries show to the checks' judgement. */
  async prove(judged: Judgement, claims?: Promise<ConfirmedClaim[]>): Promise<Collected<Judgement>> {
    const { examined, services, gaps, first } = this;
    const tried = (await gaps.attempt({ probe: 'prove' }, () => this.runTries(flaggedIn(judged), claims))) ?? [];
    const results = first.map((runs, at) => [runs, tried[at] ?? NOTHING_TRIED] as const);
    const shown = results.filter(
      ([runs, { successes, shortcut }]) => runs.passesUntouched || shortcut || successes.length > 0,
    );
    const draftsIn = async (): Promise<CheckedDraft[]> => {
      const { view } = buildScene(examined, services).scene;
      return shown.flatMap((each) => draftsOf(...each, view));
    };
    const proven = shown.length > 0 ? await services.queues.judging(draftsIn) : [];
    const steps = results.map((each) => proofOf(...each));
    let outcome: Proof['outcome'] = steps.length > 0 ? 'not-proven' : 'nothing-to-prove';
    if (gaps.all.length > 0) outcome = 'incomplete';
    if (proven.length > 0) outcome = 'proven';
    return gaps.with({ ...judged, drafts: withProven(judged.drafts, proven), proof: { outcome, steps } });
  }

  private async runTries(flagged: Flagged[], claims?: Promise<ConfirmedClaim[]>): Promise<Tried[]> {
    const { examined, services, first, ready } = this;
    if (!ready || !first.some(({ verdicts }) => verdicts)) return [];
    const { runnable } = ready;
    const own = this.gaps.take(await this.plan(runnable, flagged));
    // The tries can take long, and other images are waiting for the layers' disk. A repair still needs them.
    const onLoaded = services.job.repair ? undefined : () => examined.layers.close();
    if (examined.image.engineId) await onLoaded?.();
    const plans = await this.withSuggested(own, flagged, (await claims) ?? []);
    if (plans.every(({ shortcuts, tries }) => shortcuts.length + tries.length === 0)) return [];
    return this.storedOrRun(
      digestOf([plans, first]),
      (runTrial) => runPlans(plans, first, { runnable, runTrial }),
      onLoaded,
    );
  }

  /** One plan for each step that was run. It is empty where no try could be judged. */
  private plan({ steps, kind }: Runnable, flagged: Flagged[]): Promise<Collected<TryPlan[]>> {
    return withEvidence(this.examined, this.services, ({ scene }) => {
      const known = this.first.map(({ run, verdicts }, at) => {
        if (!verdicts) return undefined;
        const clues = this.cluesOf(scene, at, run, flagged);
        const outputs = findOutputs(clues);
        return { clues, outputs, parts: kind === 'terminal' ? partsGatherer(partsWanted(outputs, clues)) : undefined };
      });
      const use = (gathered: Gathered, gaps: Gaps): TryPlan[] =>
        known.map((each, at) => {
          if (!each) return { shortcuts: [], tries: [] };
          const parts = each.parts ? resultIn(gathered, each.parts) : [];
          return gaps.take(planTries(steps[at] as Step, kind, each.outputs, parts, each.clues));
        });
      return { gatherers: known.flatMap((each) => each?.parts ?? []), use };
    });
  }

  private async withSuggested(plans: TryPlan[], flagged: Flagged[], claims: ConfirmedClaim[]): Promise<TryPlan[]> {
    if (!claims.some(({ move }) => move)) return plans;
    return this.services.queues.judging(async () => {
      const { scene } = buildScene(this.examined, this.services);
      return plans.map((plan, at) => {
        const { run, verdicts } = this.first[at] as FirstRuns;
        if (!verdicts) return plan;
        const clues = this.cluesOf(scene, at, run, flagged);
        const outputs = findOutputs(clues);
        const all = [...plan.tries, ...suggestedTries(claims, outputs, clues)];
        return { ...plan, tries: worthRunning(all, outputs, clues) };
      });
    });
  }

  private cluesOf(scene: Scene, at: number, run: StepRun, flagged: Flagged[]): Clues {
    const { harnessFolders = [], steps = [] } = this.ready?.runnable ?? {};
    // With no solution to upload, an output may be in its folder.
    const unused = steps[at]?.solution ? undefined : this.examined.task.harness?.solutionFolder;
    return cluesFor(scene, at, run, {
      workdir: workdirOf(this.examined),
      harnessFolders: harnessFolders.filter((folder) => folder !== unused),
      flagged,
    });
  }

  /** A result with no gap is cached. */
  private async storedOrRun<T>(
    name: string,
    run: (runTrial: RunContext['runTrial']) => Promise<Collected<T[]>>,
    onLoaded?: () => Promise<void>,
  ): Promise<T[]> {
    const { examined, services, ready } = this;
    const { cache, queues, options, signal } = services;
    if (!ready) return [];
    const key = ['proof', name, ...cacheKey(examined, ready.context, ready.runnable)];
    const stored = await cache.read(key);
    if (stored) return stored as T[];
    const work = { ...examined, deadline: new Deadline(options.timeout, signal) };
    const result = await inEngine(work, services, { queue: queues.proofs, onLoaded }, ({ members }) => {
      // One job is for tests that must have the machine to themselves.
      const trials = new Trials({ ...ready.context, members }, options.proveJobs > 1);
      return run((plan) => trials.run(plan)).finally(() => trials.close());
    });
    if (result.gaps.length === 0) await cache.write(key, result.value);
    return this.gaps.take(result);
  }
}

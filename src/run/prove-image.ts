import type { Flagged } from '../prove/clues.js';
import { type Lab, runExperiment, type StepOutcome } from '../prove/experiment.js';
import { draftsOf, withProven } from '../prove/findings.js';
import { loadRunnable, type Runnable } from '../prove/runnable.js';
import type { ProofContext } from '../prove/script-sandbox.js';
import { SUSPECT_CHECKS } from '../prove/suspects.js';
import { runTrial } from '../prove/trial.js';
import type { Judgement } from '../report/image-report.js';
import type { Proof } from '../report/report.js';
import { variablesIn } from '../sandbox/sandbox.js';
import { Tracer } from '../sandbox/tracer.js';
import { portable } from '../task/services.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { sortedBy, uniqueBy } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { buildScene, type Examined } from './build-scene.js';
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

const viewsOf =
  (examined: Examined, services: Services): Lab['withView'] =>
  (use) =>
    services.queues.judging(async () => use(buildScene(examined, services).scene.view));

/** All that an experiment depends on. */
function cacheKey(
  examined: Examined,
  context: Omit<ProofContext, 'members'>,
  runnable: Runnable,
  flagged: Flagged[],
): unknown[] {
  const { services, harness, setup, leftOut } = examined.task;
  const { workdir, network, settle, tracer } = context;
  const contents = [examined, ...examined.others].map(({ image: { info }, mounts }) => [
    info.imageId,
    info.platform,
    mounts.map(({ entries }) => entries.map(({ path, mode, link, content }) => [path, mode, link, content?.sha256])),
  ]);
  return [
    'proof',
    [contents, runnable.digest, flagged],
    [services.map(portable), harness, setup, leftOut],
    [workdir, network, settle, tracer !== undefined],
  ];
}

async function storedOrRun(
  examined: Examined,
  runnable: Runnable,
  flagged: Flagged[],
  services: Services,
): Promise<Collected<StepOutcome[]>> {
  const { task, layers, others, spool } = examined;
  const { options, job, cache, pool, queues, signal } = services;
  const { session, toolbox } = await services.engine();
  const workdir = workdirOf(examined);
  const scripts = runnable.steps.flatMap(({ solution, tests }) => [solution, tests]);
  const context = {
    ...{ task, workdir, session, toolbox, pool, signal },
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
  const key = cacheKey(examined, context, runnable, flagged);
  const stored = await cache.read(key);
  if (stored) return { value: stored as StepOutcome[], gaps: [] };
  // An experiment can take long, and other images are waiting for the layers' disk. A repair still needs them.
  const turn = { queue: queues.proofs, onLoaded: job.repair ? undefined : () => layers.close() };
  const deadline = new Deadline(options.timeout, signal);
  const result = await inEngine({ ...examined, deadline }, services, turn, ({ members }) =>
    runExperiment({
      ...{ runnable, workdir, flagged, leftOut: task.leftOut, hasTracer: context.tracer !== undefined },
      runTrial: (plan) => runTrial(plan, { ...context, members }),
      withView: viewsOf(examined, services),
    }),
  );
  if (result.gaps.length === 0) await cache.write(key, result.value);
  return result;
}

/** Runs the task's solution and tests, tries its suspects, and adds what that showed to the checks' judgement. */
export async function proveImage(
  examined: Examined,
  judged: Judgement,
  services: Services,
): Promise<Collected<Judgement>> {
  const gaps = new Gaps();
  const outcomes = await gaps.attempt({ probe: 'prove' }, async () => {
    const runnable = await loadRunnable(examined.task, examined.user, services.options.timeout);
    return runnable ? gaps.take(await storedOrRun(examined, runnable, flaggedIn(judged), services)) : [];
  });
  const shown = (outcomes ?? []).filter(({ successes, passesUntouched }) => successes.length > 0 || passesUntouched);
  const withView = viewsOf(examined, services);
  const proven = shown.length > 0 ? await withView((view) => shown.flatMap((each) => draftsOf(each, view))) : [];
  const steps = (outcomes ?? []).map(({ proof }) => proof);
  let outcome: Proof['outcome'] = steps.length > 0 ? 'not-proven' : 'nothing-to-prove';
  if (gaps.all.length > 0) outcome = 'incomplete';
  if (proven.length > 0) outcome = 'proven';
  return gaps.with({ ...judged, drafts: withProven(judged.drafts, proven), proof: { outcome, steps } });
}

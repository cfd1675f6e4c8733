import { loadIntoEngine } from '../image/sources/load.js';
import type { Flagged } from '../prove/clues.js';
import { type Lab, runExperiment, type StepOutcome } from '../prove/experiment.js';
import { draftsOf, withProven } from '../prove/findings.js';
import type { Bench } from '../prove/sandbox.js';
import { SUSPECT_CHECKS } from '../prove/suspects.js';
import { loadRunnable, type Runnable } from '../prove/task.js';
import { runTrial } from '../prove/trial.js';
import type { Judgement } from '../report/image-report.js';
import type { Proof } from '../report/report.js';
import { environmentFor } from '../sandbox/launch.js';
import { Tracer } from '../sandbox/tracer.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { sortedBy, uniqueBy } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { buildScene, type Examined } from './build-scene.js';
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
  { task, mounts }: Examined,
  bench: Omit<Bench, 'imageId'>,
  runnable: Runnable,
  flagged: Flagged[],
): unknown[] {
  const { entrypoint, command, env, startUser, startWorkdir, setup, terminal, leftOut } = task;
  const { image, workdir, network, settle, tracer } = bench;
  return [
    'proof',
    [image.imageId, image.platform, runnable.digest, flagged],
    [entrypoint, command, env, startUser, startWorkdir, setup, terminal?.memory, terminal?.healthcheck, leftOut],
    [workdir, network, settle, tracer !== undefined],
    mounts.map(({ entries }) => entries.map(({ path, mode, link, content }) => [path, mode, link, content?.sha256])),
  ];
}

/** Gives the image's id in the engine to `use`. One from a file or a registry is there only for that long. */
async function inEngine<T>(
  { image, layers }: Examined,
  services: Services,
  use: (id: string) => Promise<T>,
): Promise<T> {
  const { options, queues, signal } = services;
  const { session } = await services.engine();
  const configFile = image.engineId ? undefined : image.configFile;
  const tars = configFile ? await layers.fetchForLoad() : [];
  // An experiment can take long, and other images are waiting for the layers' disk. A repair still needs them.
  const releaseLayers = async (): Promise<void> => (services.job.repair ? undefined : layers.close());
  if (!configFile) await releaseLayers();
  return queues.proofs(async () => {
    if (!configFile) return use(image.engineId ?? image.info.imageId);
    const id = await new Deadline(options.timeout, signal).run((own) => loadIntoEngine(configFile, tars, session, own));
    await releaseLayers();
    return use(id).finally(() => session.remove('images', id));
  });
}

async function storedOrRun(
  examined: Examined,
  runnable: Runnable,
  flagged: Flagged[],
  services: Services,
): Promise<Collected<StepOutcome[]>> {
  const { task, image, mounts, spool } = examined;
  const { options, cache, pool, signal } = services;
  const { session, toolbox } = await services.engine();
  const context = { session, toolbox, pool, signal };
  const workdir = task.workdir ?? (image.info.config.WorkingDir || '/');
  const uploads = task.mounts.flatMap(({ kind, name }) => (kind === 'upload' ? name : []));
  const scripts = runnable.steps.flatMap(({ solution, tests }) => [solution, tests]);
  const bench = {
    task,
    image: image.info,
    workdir,
    network: task.terminal?.isOffline ? 'none' : options.taskNetwork,
    mounts: mounts.filter(({ name }) => !uploads.includes(name)),
    variables: [
      ...(image.info.config.Env ?? []),
      ...environmentFor(
        task,
        scripts.flatMap((script) => script?.env ?? []),
      ),
    ],
    settle: options.settle,
    timeout: options.timeout,
    // The report says where there is none.
    tracer: await Tracer.prepare({ ...context, spool }).catch(() => undefined),
    context,
  };
  const key = cacheKey(examined, bench, runnable, flagged);
  const stored = await cache.read(key);
  if (stored) return { value: stored as StepOutcome[], gaps: [] };
  const lab = { runnable, workdir, flagged, leftOut: task.leftOut, hasTracer: bench.tracer !== undefined };
  const result = await inEngine(examined, services, (imageId) =>
    runExperiment({
      ...lab,
      runTrial: (plan) => runTrial(plan, { ...bench, imageId }),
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

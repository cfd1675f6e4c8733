import pLimit from 'p-limit';
import { UsageError } from '../model/errors.js';
import type { ImageReport, Mode, Report } from '../model/report.js';
import { shardOf } from '../model/shard.js';
import type { TargetSpec } from '../model/spec.js';
import { entriesInScope, reviewAllowlist } from '../report/allowlist.js';
import { counterpartsIn, type Named, underBaseline } from '../report/baseline.js';
import { summarise } from '../report/verdict.js';
import type { Plan } from '../targets/resolve.js';
import { loadAnswerKeys } from './answer-keys.js';
import { auditTarget } from './audit-target.js';
import type { Procedure } from './image-audit.js';
import type { Options } from './options.js';
import { questionOf } from './question.js';
import { ResultsFolder } from './results-folder.js';
import { stillHolds } from './resume.js';
import { RunContext } from './run-context.js';
import { askedOf } from './shard-question.js';
import { readReport } from './stored-report.js';

/** Images that are open at once. The more there are, the more of them share one export of their base. */
const WINDOW = 128;
const WINDOW_WHEN_REMOVING = 4;

export interface Job {
  mode: Mode;
  passEnv: string[];
  /** A new one for each image. */
  procedureFor(): Procedure;
}

type MarkKnown = (image: ImageReport) => ImageReport;

function assembleReport(images: ImageReport[], plan: Plan, run: RunContext, asked?: Record<string, string>): Report {
  const { redactor, options, policy } = run;
  const entries = redactor.deep([...new Set(run.specs.flatMap(entriesInScope))]);
  const lookedFor = [...new Set([...options.secretEnv, ...options.decoyEnv])].sort();
  const list = options.shard && redactor.deep(plan.specs.map(({ target, id }) => ({ target, id })));
  return {
    schemaVersion: 1,
    mode: run.mode,
    failOn: policy.failOn,
    lookedFor: lookedFor.length > 0 ? lookedFor : undefined,
    traced: options.trace || undefined,
    shard: options.shard && list && { ...options.shard, list, asked },
    notices: plan.notices.length > 0 ? plan.notices.map(redactor.text) : undefined,
    startedAt: run.startedAt,
    finishedAt: new Date().toISOString(),
    summary: summarise(images),
    allowlist: reviewAllowlist(entries, images, policy.today),
    images,
  };
}

async function resultOf(
  spec: TargetSpec,
  run: RunContext,
  job: Job,
  results: ResultsFolder | undefined,
  markKnown: MarkKnown,
): Promise<ImageReport[]> {
  run.signal.throwIfAborted();
  const question = results && job.mode !== 'run' ? questionOf(spec, run) : undefined;
  const saved = run.options.resume && question ? await results?.savedImages(question) : undefined;
  const holds = saved && (await stillHolds(saved, spec, run));
  const images = (holds ? saved : await auditTarget(spec, run, job.procedureFor)).map(markKnown);
  // The gaps of a cancelled audit say nothing about the image.
  run.signal.throwIfAborted();
  await results?.saveImages(images, question);
  return images;
}

/** Applies the baseline to an image, as one among those of `fleet`. */
function knownAmong(fleet: Named[], baseline: ImageReport[], { policy }: RunContext): MarkKnown {
  const counterparts = counterpartsIn(baseline, baseline.length > 0 ? fleet : []);
  return (image) => underBaseline(image, counterparts(image), policy.failOn);
}

function shardFor({ specs }: Plan, { shard, changedSince }: Options): TargetSpec[] {
  const own = shard ? shardOf(specs, shard.index, shard.count) : specs;
  // Nobody knows ahead how many tasks a pull request changes.
  if (own.length === 0 && !changedSince)
    throw new UsageError(`no target selected: ${specs.length} targets leave this shard empty`);
  return own;
}

/** The orchestrator. `plan` has the whole list, also where only a shard of it is audited. */
export async function auditFleet(plan: Plan, options: Options, job: Job): Promise<Report> {
  const specs = shardFor(plan, options);
  const answersOf = await loadAnswerKeys(job.mode === 'quick' ? [] : specs);
  const baseline = options.baseline ? (await readReport(options.baseline)).images : [];
  const results = options.out ? await ResultsFolder.open(options.out) : undefined;
  const run = new RunContext(options, { ...job, specs, answersOf });
  const listed = plan.listed.map(({ id, target, image, build }) => ({
    id,
    target,
    image: build || image === target ? undefined : image,
  }));
  const markKnown = knownAmong(listed, baseline, run);
  const progress = { done: 0, total: specs.length };
  const auditOne = async (spec: TargetSpec): Promise<ImageReport[]> => {
    try {
      const images = await resultOf(spec, run, job, results, markKnown);
      progress.total += images.length - 1;
      for (const image of images) options.onProgress?.({ done: ++progress.done, total: progress.total, image });
      return images;
    } catch (error) {
      // The others still have to end and clean up before the error is thrown.
      run.stop(error);
      return [];
    }
  };
  try {
    options.onProgress?.({ ...progress });
    const finished = (await pLimit(options.removePulled ? WINDOW_WHEN_REMOVING : WINDOW).map(specs, auditOne)).flat();
    run.signal.throwIfAborted();
    // Only now are the tags inside all archives known, and with them whether tags are tasks.
    const audited = new Set(finished.map(({ target }) => target));
    const fleet = [...listed.filter(({ target }) => !audited.has(target)), ...finished];
    const images = finished.map(knownAmong(fleet, baseline, run));
    await results?.saveImages(images.filter(({ status }, at) => status !== finished[at]?.status));
    const report = assembleReport(images, plan, run, options.shard && (await askedOf(plan.specs, run, baseline)));
    await results?.saveReport(report);
    return report;
  } finally {
    await run.close();
  }
}

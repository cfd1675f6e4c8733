import pLimit from 'p-limit';
import { UsageError } from '../model/errors.js';
import type { ImageReport, Mode, Report } from '../model/report.js';
import { shardOf } from '../model/shard.js';
import type { TargetSpec } from '../model/spec.js';
import { entriesInScope, reviewAllowlist } from '../report/allowlist.js';
import { summarise } from '../report/verdict.js';
import { loadAnswerKeys } from './answer-keys.js';
import { auditTarget } from './audit-target.js';
import type { Procedure } from './image-audit.js';
import type { Options } from './options.js';
import { questionOf } from './question.js';
import { ResultsFolder } from './results-folder.js';
import { stillHolds } from './resume.js';
import { RunContext } from './run-context.js';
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

function assembleReport(images: ImageReport[], list: TargetSpec[], run: RunContext): Report {
  const { redactor, options, policy } = run;
  const entries = redactor.deep([...new Set(run.specs.flatMap(entriesInScope))]);
  const lookedFor = [...new Set([...options.secretEnv, ...options.decoyEnv])].sort();
  return {
    schemaVersion: 1,
    mode: run.mode,
    failOn: policy.failOn,
    lookedFor: lookedFor.length > 0 ? lookedFor : undefined,
    shard: options.shard && { ...options.shard, list: redactor.deep(list.map(({ target, id }) => ({ target, id }))) },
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
): Promise<ImageReport[]> {
  run.signal.throwIfAborted();
  const question = results && job.mode !== 'run' ? questionOf(spec, run) : undefined;
  const saved = run.options.resume && question ? await results?.savedImages(question) : undefined;
  if (saved && (await stillHolds(saved, spec, run))) return saved;
  const images = await auditTarget(spec, run, job.procedureFor);
  // The gaps of a cancelled audit say nothing about the image.
  run.signal.throwIfAborted();
  await results?.saveImages(images, question);
  return images;
}

/** The orchestrator. `list` is the whole list, also where only a shard of it is audited. */
export async function auditFleet(list: TargetSpec[], options: Options, job: Job): Promise<Report> {
  const specs = options.shard ? shardOf(list, options.shard.index, options.shard.count) : list;
  if (specs.length === 0) throw new UsageError(`no target selected: ${list.length} targets leave this shard empty`);
  const answerKeyOf = await loadAnswerKeys(job.mode === 'quick' ? [] : specs);
  const baseline = options.baseline ? await readReport(options.baseline) : undefined;
  const results = options.out ? await ResultsFolder.open(options.out) : undefined;
  const run = new RunContext(options, { ...job, specs, answerKeyOf, baseline });
  const progress = { done: 0, total: specs.length };
  const auditOne = async (spec: TargetSpec): Promise<ImageReport[]> => {
    try {
      const images = await resultOf(spec, run, job, results);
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
    const images = (await pLimit(options.removePulled ? WINDOW_WHEN_REMOVING : WINDOW).map(specs, auditOne)).flat();
    run.signal.throwIfAborted();
    const report = assembleReport(images, list, run);
    await results?.saveReport(report);
    return report;
  } finally {
    await run.close();
  }
}

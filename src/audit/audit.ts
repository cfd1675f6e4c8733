import pLimit from 'p-limit';
import type { ImageReport, Mode, Report } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import { entriesInScope, reviewAllowlist } from '../report/allowlist.js';
import { summarise } from '../report/verdict.js';
import { loadAnswerKeys } from './answer-keys.js';
import { auditTarget, standardProcedure } from './audit-target.js';
import type { Procedure } from './image-audit.js';
import { type AuditOptions, checkOptions, type Options } from './options.js';
import { planTargets } from './plan.js';
import { ResultsFolder } from './results-folder.js';
import { RunContext } from './run-context.js';

/** Images that are open at once. The more there are, the more of them share one export of their base. */
const WINDOW = 128;
const WINDOW_WHEN_REMOVING = 4;

function assembleReport(images: ImageReport[], specs: TargetSpec[], run: RunContext): Report {
  const entries = run.redactor.deep([...new Set(specs.flatMap(entriesInScope))]);
  return {
    schemaVersion: 1,
    mode: run.mode,
    failOn: run.policy.failOn,
    startedAt: run.startedAt,
    finishedAt: new Date().toISOString(),
    summary: summarise(images),
    allowlist: reviewAllowlist(entries, images, run.policy.today),
    images,
  };
}

export interface Task {
  mode: Mode;
  passEnv: string[];
  /** A new one for each image. */
  procedureFor(): Procedure;
}

export async function auditFleet(
  specs: TargetSpec[],
  options: Options,
  { mode, passEnv, procedureFor }: Task,
): Promise<Report> {
  const answerKeyOf = await loadAnswerKeys(mode === 'quick' ? [] : specs);
  const run = new RunContext(options, mode, specs, answerKeyOf, passEnv);
  const results = options.out ? await ResultsFolder.open(options.out) : undefined;
  const window = pLimit(options.removePulled ? WINDOW_WHEN_REMOVING : WINDOW);
  let done = 0;
  let total = specs.length;
  const auditOne = async (spec: TargetSpec): Promise<ImageReport[]> => {
    try {
      run.signal.throwIfAborted();
      const images = await auditTarget(spec, run, procedureFor);
      run.signal.throwIfAborted();
      total += images.length - 1;
      for (const image of images) {
        await results?.saveImage(image);
        options.onProgress?.({ done: ++done, total, image });
      }
      return images;
    } catch (error) {
      // The others still have to end and clean up before the error is thrown.
      run.stop(error);
      return [];
    }
  };
  try {
    options.onProgress?.({ done, total });
    const images = (await window.map(specs, auditOne)).flat();
    run.signal.throwIfAborted();
    const report = assembleReport(images, specs, run);
    await results?.saveReport(report);
    return report;
  } finally {
    await run.close();
  }
}

/**
 * Audits the targets and returns the report. An image that cannot be examined is `incomplete` in it.
 * Rejects with a `UsageError` for wrong options or a bad config.
 */
export async function audit(given: AuditOptions = {}): Promise<Report> {
  const options = checkOptions(given);
  const mode = options.quick ? 'quick' : options.noStart ? 'no-start' : 'full';
  return auditFleet(await planTargets(options), options, {
    mode,
    passEnv: [],
    procedureFor: () => standardProcedure(mode),
  });
}

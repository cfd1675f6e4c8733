import { forgetContext } from '../image/build/context.js';
import { hasTests } from '../prove/runnable.js';
import { refuseBroadEntries } from '../report/broad-entries.js';
import type { ImageResult } from '../report/image-report.js';
import { allowedByUser, type ImageReport, type Report } from '../report/report.js';
import { shardOf } from '../report/shard.js';
import { allServices } from '../task/services.js';
import type { Plan } from '../task/targets/resolve.js';
import { refuseTooMany } from '../task/targets/too-many.js';
import { isTerminalTask, type Task } from '../task/task.js';
import { UsageError } from '../util/errors.js';
import { digestOf } from '../util/text.js';
import { AnswerMasks } from './answer-masks.js';
import { auditTarget } from './audit-target.js';
import { knownAmong, loadBaseline } from './baseline.js';
import { callerOf } from './caller.js';
import { Disclosure, outlineOf } from './disclosure.js';
import { reportOf } from './fleet-report.js';
import type { Options } from './options.js';
import type { MarkKnown } from './repair-image.js';
import { resumeKey } from './result-key.js';
import { ResultsFolder } from './results-folder.js';
import { stillHolds } from './resume.js';
import { roundsOf } from './rounds.js';
import { queuesOfTarget } from './scheduler.js';
import { type Job, openServices, type RunServices, type Services } from './services.js';
import { withSourceLines } from './source-lines.js';

const ACTIVITY_INTERVAL = 250;

function shardFor({ tasks }: Plan, { shard, changedSince }: Options): Task[] {
  const own = shard ? shardOf(tasks, shard.index, shard.count) : tasks;
  // Nobody knows ahead how many tasks a pull request changes.
  if (own.length === 0 && !changedSince)
    throw new UsageError(`no target selected: ${tasks.length} targets leave this shard empty`);
  refuseTooMany(own.length);
  return own;
}

/** It goes by the whole list, since one shard may well have no target with tests. */
function refuseIdleOptions({ tasks }: Plan, { prove, isReviewed, changedSince }: Options): void {
  if (changedSince !== undefined && !tasks.some(({ folder }) => folder)) return;
  if (prove && !tasks.some(hasTests))
    throw new UsageError(
      '--prove has nothing to run, as no target has tests. Name folders of tasks, or set "testCommand" in the config',
    );
  if (isReviewed && !tasks.some(isTerminalTask))
    throw new UsageError(
      '--review has nothing to read. Name folders of terminal tasks, or rows with an "instruction" and no patch',
    );
}

async function resumeOrAudit(
  task: Task,
  folder: ResultsFolder | undefined,
  { disclosure, masks }: { disclosure: Disclosure; masks: AnswerMasks },
  markKnown: MarkKnown,
  isOneOfMany: boolean,
  services: Services,
): Promise<ImageResult[]> {
  const { signal, options, job } = services;
  const breadth = { fleetAllow: task.fleetAllow, isPartial: isOneOfMany, failOn: options.failOn };
  const judgeForRepair: MarkKnown = (image) => markKnown(refuseBroadEntries([image], breadth).images[0] ?? image);
  signal.throwIfAborted();
  const key = folder && job.mode !== 'run' ? await resumeKey(task, services) : undefined;
  const saved = options.resume && key ? await folder?.savedImages(key) : undefined;
  const unmarked =
    saved && (await stillHolds(saved, task, services))
      ? saved.map((report) => ({ report, passwords: [] }))
      : await auditTarget(task, judgeForRepair, services);
  // The gaps of a cancelled audit say nothing about the image.
  signal.throwIfAborted();
  const { values, sha256: answersSha256 } = services.answersOf(task);
  const results = await Promise.all(
    unmarked.map(async ({ report, passwords }) => {
      const located = await withSourceLines(report, task, services);
      const allowed = options.verbose ? report.allowed : allowedByUser(report);
      return { report: markKnown(masks.mask({ ...located, allowed, answersSha256 }, values)), passwords };
    }),
  );
  await disclosure.add(results, key);
  return results;
}

async function auditShard(plan: Plan, tasks: Task[], services: RunServices): Promise<Report> {
  const { options, stop } = services;
  const startedAt = new Date().toISOString();
  const baseline = await loadBaseline(plan, options);
  const folder = options.out ? await ResultsFolder.open(options.out) : undefined;
  const markKnown = knownAmong(plan, [], baseline, options);
  const disclosure = new Disclosure(folder, services.queues.results);
  const masks = new AnswerMasks(plan.listed);
  const progress = { done: 0, total: tasks.length };
  // Most tasks of a long list have the same, and it is a third of a clean report's memory.
  const sharedChecks = new Map<string, ImageReport['checks']>();
  const auditOne = async (task: Task, ofRound: Services): Promise<ImageResult[]> => {
    try {
      const results = await resumeOrAudit(
        task,
        folder,
        { disclosure, masks },
        markKnown,
        plan.listed.length > 1,
        ofRound,
      );
      progress.total += results.length - 1;
      for (const { report } of results) {
        const key = JSON.stringify(report.checks);
        report.checks = sharedChecks.get(key) ?? report.checks;
        sharedChecks.set(key, report.checks);
        options.onProgress?.({ done: ++progress.done, total: progress.total, image: outlineOf(report) });
      }
      return results;
    } catch (error) {
      // The others still have to end and clean up before the error is thrown.
      stop(error);
      return [];
    } finally {
      for (const { recipe } of allServices(task)) if (recipe) forgetContext(recipe);
    }
  };
  options.onProgress?.({ ...progress });
  const resultsOf = new Map<Task, ImageResult[]>();
  for await (const round of roundsOf(tasks, services.job.mode !== 'quick', services.signal)) {
    await services.inRound(round, (ofRound) =>
      Promise.all(
        round.tasks.map((task, at) =>
          services.queues.targets(async () =>
            resultsOf.set(task, await auditOne(task, { ...ofRound, queues: queuesOfTarget(services.queues, at) })),
          ),
        ),
      ),
    );
    services.signal.throwIfAborted();
  }
  const results = new Map(tasks.map((task) => [task, resultsOf.get(task)?.map(({ report }) => report) ?? []]));
  const report = await reportOf({ plan, results, passwords: disclosure.passwords, baseline, startedAt }, services);
  const finished = [...results.values()].flat();
  await folder?.saveImages(report.images.filter((image, at) => digestOf(image) !== digestOf(finished[at])));
  await folder?.saveReport(report, { caller: callerOf(options, services.secrets.redactor.text) });
  return report;
}

/** `plan` has the whole list, also where only a shard of it is audited. */
export async function auditFleet(plan: Plan, options: Options, job: Job): Promise<Report> {
  refuseIdleOptions(plan, options);
  const tasks = shardFor(plan, options);
  const services = openServices(tasks.length, options, job, options.signal);
  const ticker = options.onActivity && setInterval(() => options.onActivity?.(services.activity()), ACTIVITY_INTERVAL);
  try {
    return await auditShard(plan, tasks, services);
  } catch (error) {
    throw services.secrets.redactor.error(error);
  } finally {
    clearInterval(ticker);
    await services.close();
  }
}

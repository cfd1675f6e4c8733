import { UsageError } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import type { ImageReport, Report } from '../model/report.js';
import { shardOf } from '../model/shard.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf, plural, sortedBy } from '../model/text.js';
import { hasTests } from '../prove/task.js';
import { entriesInScope, reviewAllowlist } from '../report/allowlist.js';
import { counterpartsIn, type Named, underBaseline } from '../report/baseline.js';
import { refuseBroadEntries } from '../report/broad-entries.js';
import { caveatsOf } from '../report/caveats.js';
import type { ImageResult } from '../report/image-report.js';
import { summarise } from '../report/verdict.js';
import { forgetPasswords } from '../secrets/passwords.js';
import type { Plan } from '../targets/resolve.js';
import { auditTarget } from './audit-target.js';
import { Disclosure, outlineOf } from './disclosure.js';
import type { Options } from './options.js';
import type { MarkKnown } from './repair-image.js';
import { resumeKey } from './result-key.js';
import { ResultsFolder } from './results-folder.js';
import { stillHolds } from './resume.js';
import { roundsOf } from './rounds.js';
import { type Job, openServices, type RunServices, type Services } from './services.js';
import { shardDigests } from './shard-digests.js';
import { withSourceLines } from './source-lines.js';
import { baselineIn } from './stale-reports.js';
import { readReport } from './stored-report.js';

const ACTIVITY_INTERVAL = 250;

/** Applies the baseline to an image, as one among those of `fleet`. */
function knownAmong(fleet: Named[], baseline: ImageReport[], { failOn }: Options): MarkKnown {
  const counterparts = counterpartsIn(baseline, baseline.length > 0 ? fleet : []);
  return (image) => underBaseline(image, counterparts(image), failOn);
}

function shardFor({ specs }: Plan, { shard, changedSince }: Options): TargetSpec[] {
  const own = shard ? shardOf(specs, shard.index, shard.count) : specs;
  // Nobody knows ahead how many tasks a pull request changes.
  if (own.length === 0 && !changedSince)
    throw new UsageError(`no target selected: ${specs.length} targets leave this shard empty`);
  if (own.length > LIMITS.targets)
    throw new UsageError(
      `${plural(own.length, 'target')} are past the limit of ${plural(LIMITS.targets, 'target')} for one run: split them with --shard`,
    );
  return own;
}

/** It goes by the whole list, since one shard may well have no target with tests. */
function refuseIdleProof({ specs }: Plan, { prove, changedSince }: Options): void {
  const isUnchanged = changedSince !== undefined && !specs.some(({ folder }) => folder);
  if (prove && !isUnchanged && !specs.some(hasTests))
    throw new UsageError(
      '--prove has nothing to run, as no target has tests. Name folders of tasks, or set "testCommand" in the config',
    );
}

async function resumeOrAudit(
  spec: TargetSpec,
  folder: ResultsFolder | undefined,
  disclosure: Disclosure,
  markKnown: MarkKnown,
  services: Services,
): Promise<ImageResult[]> {
  const { signal, options, job } = services;
  signal.throwIfAborted();
  const key = folder && job.mode !== 'run' ? await resumeKey(spec, services) : undefined;
  const saved = options.resume && key ? await folder?.savedImages(key) : undefined;
  const unmarked =
    saved && (await stillHolds(saved, spec, services))
      ? saved.map((report) => ({ report, passwords: [] }))
      : await auditTarget(spec, markKnown, services);
  // The gaps of a cancelled audit say nothing about the image.
  signal.throwIfAborted();
  const results = await Promise.all(
    unmarked.map(async ({ report, passwords }) => ({
      report: markKnown(await withSourceLines(report, spec, services)),
      passwords,
    })),
  );
  await disclosure.add(results, key);
  return results;
}

async function auditShard(
  plan: Plan,
  specs: TargetSpec[],
  services: RunServices,
  stop: (error: unknown) => void,
): Promise<Report> {
  const { options, policy, secrets } = services;
  const startedAt = new Date().toISOString();
  const baseline = options.baseline ? (await readReport(baselineIn(options.out, options.baseline))).images : [];
  const folder = options.out ? await ResultsFolder.open(options.out) : undefined;
  const listed = plan.listed.map(({ id, target, image, build }) => ({
    id,
    target,
    image: build || image === target ? undefined : image,
  }));
  const markKnown = knownAmong(listed, baseline, options);
  const disclosure = new Disclosure(folder, services.queues.results);
  const progress = { done: 0, total: specs.length };
  const auditOne = async (spec: TargetSpec, ofRound: Services): Promise<ImageResult[]> => {
    try {
      const results = await resumeOrAudit(spec, folder, disclosure, markKnown, ofRound);
      progress.total += results.length - 1;
      for (const { report } of results)
        options.onProgress?.({ done: ++progress.done, total: progress.total, image: outlineOf(report) });
      return results;
    } catch (error) {
      // The others still have to end and clean up before the error is thrown.
      stop(error);
      return [];
    }
  };
  options.onProgress?.({ ...progress });
  const resultsOf = new Map<TargetSpec, ImageResult[]>();
  for await (const round of roundsOf(specs, services.job.mode !== 'quick', services.signal)) {
    await services.inRound(round, (ofRound) =>
      Promise.all(
        round.specs.map((spec) =>
          services.queues.targets(async () => resultsOf.set(spec, await auditOne(spec, ofRound))),
        ),
      ),
    );
    services.signal.throwIfAborted();
  }
  const results = specs.flatMap((spec) => resultsOf.get(spec) ?? []);

  // Only now are all passwords known, and the tags inside all archives, and with them whether tags are tasks.
  const passwords = sortedBy(disclosure.passwords, ({ digest }) => digest);
  const redactor = secrets.redactor.with([], passwords);
  const finished = results.map(({ report }) => report);
  const audited = new Set(finished.map(({ target }) => target));
  const masked = passwords.length > 0 && finished.length > 1 ? redactor.deep(finished) : finished;
  const refusal = refuseBroadEntries(masked, {
    fleetAllow: redactor.deep(specs[0]?.fleetAllow ?? []),
    isPartial: specs.length < plan.listed.length,
    failOn: policy.failOn,
  });
  const images = refusal.images.map(
    knownAmong([...listed.filter(({ target }) => !audited.has(target)), ...masked], baseline, options),
  );
  await folder?.saveImages(images.filter((image, at) => digestOf(image) !== digestOf(finished[at])));

  const lookedFor = [...new Set([...options.secretEnv, ...options.decoyEnv])].sort();
  const list = options.shard ? secrets.redactor.deep(plan.specs.map(({ target, id }) => ({ target, id }))) : [];
  const notices = [...refusal.notices, ...plan.notices];
  const report: Report = {
    schemaVersion: 1,
    mode: services.job.mode,
    failOn: policy.failOn,
    lookedFor: lookedFor.length > 0 ? lookedFor : undefined,
    traced: options.trace || undefined,
    proved: options.prove || undefined,
    shard: options.shard && {
      ...options.shard,
      list,
      asked: await shardDigests(plan.specs, services, baseline),
      passwords: passwords.length > 0 ? passwords : undefined,
    },
    notices: notices.length > 0 ? notices.map(redactor.text) : undefined,
    caveats: caveatsOf(images),
    startedAt,
    finishedAt: new Date().toISOString(),
    summary: summarise(images),
    allowlist: reviewAllowlist(redactor.deep(entriesInScope(specs)), masked, policy.today),
    images,
  };
  await folder?.saveReport(report);
  return report;
}

/** `plan` has the whole list, also where only a shard of it is audited. */
export async function auditFleet(plan: Plan, options: Options, job: Job): Promise<Report> {
  refuseIdleProof(plan, options);
  const specs = shardFor(plan, options);
  const stopper = new AbortController();
  const signal = AbortSignal.any([stopper.signal, options.signal ?? stopper.signal]);
  const services = openServices(specs.length, options, job, signal);
  const ticker = options.onActivity && setInterval(() => options.onActivity?.(services.activity()), ACTIVITY_INTERVAL);
  try {
    return await auditShard(plan, specs, services, (error) => stopper.abort(error));
  } catch (error) {
    throw services.secrets.redactor.error(error);
  } finally {
    clearInterval(ticker);
    await services.close();
    forgetPasswords();
  }
}

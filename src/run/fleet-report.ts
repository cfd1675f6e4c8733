import { entriesInScope, reviewAllowlist } from '../report/allowlist.js';
import { refuseBroadEntries } from '../report/broad-entries.js';
import { caveatsOf } from '../report/caveats.js';
import { configChangesOf, joinConfigChanges } from '../report/config-changes.js';
import type { ImageReport, Report, Shard } from '../report/report.js';
import { summarise } from '../report/verdict.js';
import type { PasswordDigest } from '../scan/entry.js';
import type { Plan } from '../task/targets/resolve.js';
import type { Task } from '../task/task.js';
import { sortedBy } from '../util/text.js';
import { VERSION } from '../util/version.js';
import { type Baseline, knownAmong } from './baseline.js';
import type { RunServices } from './services.js';
import { shardDigests } from './shard-digests.js';

export interface FinishedRun {
  plan: Plan;
  /** The images of each target that was audited, in the list's order. */
  results: Map<Task, ImageReport[]>;
  passwords: PasswordDigest[];
  baseline: Baseline;
  startedAt: string;
}

async function shardPartOf(
  { plan, passwords, baseline }: FinishedRun,
  services: RunServices,
): Promise<Shard | undefined> {
  const { options, secrets } = services;
  return (
    options.shard && {
      ...options.shard,
      list: secrets.redactor.deep(plan.tasks.map(({ target, id }) => ({ target, id }))),
      asked: await shardDigests(plan.tasks, services, baseline.images),
      passwords: passwords.length > 0 ? sortedBy(passwords, ({ digest }) => digest) : undefined,
    }
  );
}

/** Settles what only the whole run shows: all passwords, the reach of each entry, and whether tags are tasks. */
export async function reportOf(run: FinishedRun, services: RunServices): Promise<Report> {
  const { plan, results, passwords, baseline, startedAt } = run;
  const { options, policy, secrets, job } = services;
  const tasks = [...results.keys()];
  const redactor = secrets.redactor.with([], passwords);
  const finished = [...results.values()].flat();
  const masked = passwords.length > 0 && finished.length > 1 ? redactor.deep(finished) : finished;
  // A repair writes each image before the others are known.
  const refusal = refuseBroadEntries(masked, {
    fleetAllow: redactor.deep(tasks[0]?.fleetAllow ?? []),
    isPartial: (job.repair ? 1 : tasks.length) < plan.listed.length,
    failOn: policy.failOn,
  });
  const images = refusal.images.map(knownAmong(plan, masked, baseline, options));
  const changes = configChangesOf(plan.proposals, results, options.acceptConfigChanges);
  const lookedFor = [...new Set([...options.secretEnv, ...options.decoyEnv])].sort();
  const notices = [...refusal.notices, ...plan.notices];
  return {
    schemaVersion: 1,
    version: VERSION,
    sha256: plan.sha256,
    mode: job.mode,
    failOn: policy.failOn,
    lookedFor: lookedFor.length > 0 ? lookedFor : undefined,
    traced: options.trace || undefined,
    proved: options.prove || undefined,
    reviewedBy: services.review?.access.name,
    shard: await shardPartOf(run, services),
    notices: notices.length > 0 ? notices.map(redactor.text) : undefined,
    configChanges: redactor.deep(joinConfigChanges([...changes, ...(baseline.change ? [baseline.change] : [])])),
    caveats: caveatsOf(images),
    startedAt,
    finishedAt: new Date().toISOString(),
    summary: summarise(images),
    allowlist: reviewAllowlist(redactor.deep(entriesInScope(tasks)), masked, policy.today),
    images,
  };
}

import { loadRunnable } from '../prove/runnable.js';
import { hasExpired } from '../report/allowlist.js';
import { secretDigest } from '../scan/secrets/passwords.js';
import type { AllowEntry } from '../task/policy.js';
import type { Task } from '../task/task.js';
import { oncePer } from '../util/shared.js';
import { digestOf, uniqueBy } from '../util/text.js';
import { programDigest } from '../util/version.js';
import type { Services } from './services.js';

/** The list is the same for all targets, and may be long. */
export const digestOfEntries = oncePer((entries: AllowEntry[]) => digestOf(entries));
const lastDaysOf = oncePer((entries: AllowEntry[]) => uniqueBy(entries, ({ expires }) => String(expires)));

/** A digest of all that a target's result depends on, but for the image itself. */
export function resultKey(task: Task, { options, job, policy, secrets: { values }, answersOf }: Services): string {
  const { failOn, settle, trace, decoyEnv, source, pull, removeBuilt } = options;
  const secrets = values.all
    .filter(({ kind }) => kind === 'secret-env')
    .map(({ name, value }) => [name, secretDigest(value)]);
  const expired = [...task.allow, ...lastDaysOf(task.fleetAllow)].map((entry) => hasExpired(entry, policy.today));
  const { key: answers, brief, gaps } = answersOf(task);
  return digestOf([
    programDigest(),
    job.mode,
    job.repair && [job.repair.tag, job.repair.dryRun, options.baseline],
    { ...task, fleetAllow: digestOfEntries(task.fleetAllow) },
    failOn,
    settle,
    trace,
    decoyEnv,
    source,
    secrets,
    expired,
    answers?.key,
    answers?.parts,
    answers?.wholes,
    brief?.digest,
    gaps,
    task.agent.service.isBuilt && removeBuilt,
    options.prove && options.taskNetwork,
    [options.review, options.reviewDryRun],
    // It decides whether a registry is asked for attestations.
    job.mode !== 'quick' && pull === 'never',
  ]);
}

/** For `--resume`. A proof depends on every byte of the solution and the tests, which the answers' key does not cover. */
export async function resumeKey(task: Task, services: Services): Promise<string> {
  const key = digestOf([resultKey(task, services), services.options.verbose]);
  if (!services.options.prove) return key;
  // A task that cannot be read has a gap, and such a result is not kept.
  const runnable = await loadRunnable(task, '', services.options.timeout).catch(() => undefined);
  return digestOf([key, runnable?.digest]);
}

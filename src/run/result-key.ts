import type { AllowEntry } from '../model/report.js';
import { oncePer } from '../model/shared.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf, uniqueBy } from '../model/text.js';
import { programDigest } from '../model/version.js';
import { loadTask } from '../prove/task.js';
import { hasExpired } from '../report/allowlist.js';
import { secretDigest } from '../secrets/passwords.js';
import type { Services } from './services.js';

/** The list is the same for all targets, and may be long. */
export const digestOfEntries = oncePer((entries: AllowEntry[]) => digestOf(entries));
const lastDaysOf = oncePer((entries: AllowEntry[]) => uniqueBy(entries, ({ expires }) => String(expires)));

/** A digest of all that a target's result depends on, but for the image itself. */
export function resultKey(
  spec: TargetSpec,
  { options, job, policy, secrets: { values }, answersOf }: Services,
): string {
  const { failOn, settle, trace, decoyEnv, source, pull, removeBuilt } = options;
  const secrets = values.all
    .filter(({ kind }) => kind === 'secret-env')
    .map(({ name, value }) => [name, secretDigest(value)]);
  const expired = [...spec.allow, ...lastDaysOf(spec.fleetAllow)].map((entry) => hasExpired(entry, policy.today));
  const { key: answers, brief, gaps } = answersOf(spec);
  return digestOf([
    programDigest(),
    job.mode,
    job.repair && [job.repair.tag, job.repair.dryRun, options.baseline],
    { ...spec, fleetAllow: digestOfEntries(spec.fleetAllow) },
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
    spec.build && removeBuilt,
    options.prove && options.taskNetwork,
    // It decides whether a registry is asked for attestations.
    job.mode !== 'quick' && pull === 'never',
  ]);
}

/** For `--resume`. A proof depends on every byte of the solution and the tests, which the answers' key does not cover. */
export async function resumeKey(spec: TargetSpec, services: Services): Promise<string> {
  const key = resultKey(spec, services);
  if (!services.options.prove) return key;
  // A task that cannot be read has a gap, and such a result is not kept.
  const task = await loadTask(spec, '', services.options.timeout).catch(() => undefined);
  return digestOf([key, task?.digest]);
}

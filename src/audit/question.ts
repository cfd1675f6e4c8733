import { secretDigest } from '../content/secrets/scanner.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf } from '../model/text.js';
import { codeDigest } from '../model/version.js';
import { hasExpired } from '../report/allowlist.js';
import type { RunContext } from './run-context.js';

/** A digest of all that a target's result depends on, but for the image itself. */
export function questionOf(spec: TargetSpec, run: RunContext): string {
  const { failOn, settle, trace, decoyEnv, source } = run.options;
  const secrets = run.values.all
    .filter(({ kind }) => kind === 'secret-env')
    .map(({ name, value }) => [name, secretDigest(value)]);
  const expired = spec.allow.map((entry) => hasExpired(entry, run.policy.today));
  const { key: answers, gaps } = run.answersOf(spec);
  return digestOf([
    codeDigest(),
    run.mode,
    spec,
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
    gaps,
    spec.build && run.options.removeBuilt,
  ]);
}

import { IN_CREDENTIAL_FILE, RULES_BY_ID } from '../content/secrets/rules.js';
import { secretDigest } from '../content/secrets/scanner.js';
import type { KnownValue, KnownValues } from '../content/secrets/values.js';
import type { Draft } from '../model/draft.js';
import type { SecretHit } from '../model/entry.js';
import type { Place } from '../model/report.js';

const SAFE_WAY = 'Hand it over in a file of mode 0600 that the agent does not own, or on standard input.';
const BUILD_SECRET = 'Give it to the build with a BuildKit secret mount, which leaves no trace.';

const ADVICE: Record<Place, string> = {
  file: `Keep it out of every layer. ${BUILD_SECRET}`,
  history: BUILD_SECRET,
  config: "Take it out of the image's config.",
  env: `Take it out of the environment, which any process of its user can read. ${SAFE_WAY}`,
  process: `Any user can read a command line. ${SAFE_WAY}`,
  output: `Stop printing it; "set -x" is a common cause. ${SAFE_WAY}`,
};

/** A decoy's value changes with each run, so its name stands in for it. */
export function knownHit(known: KnownValue, encodings: string[] = []): SecretHit {
  return { rule: known.key, encodings, digest: known.kind === 'secret-env' ? secretDigest(known.value) : known.name };
}

function titleOf({ rule, encodings }: Omit<SecretHit, 'digest'>, values: KnownValues): string {
  const known = values.byKey.get(rule);
  const title = known
    ? `the ${known.kind === 'decoy' ? 'decoy in' : 'value of'} ${known.name}`
    : RULES_BY_ID.get(rule)?.title;
  return encodings.length > 0 ? `${title} (encoded: ${encodings.join(', ')})` : String(title);
}

/** `holder` starts a sentence, as in "The file". */
export function secretDraft(hit: SecretHit, place: Place, holder: string, values: KnownValues): Draft {
  const isDecoy = values.byKey.get(hit.rule)?.kind === 'decoy';
  return {
    severity: hit.rule === IN_CREDENTIAL_FILE.id ? 'warning' : 'error',
    place,
    identity: hit.digest,
    secret: hit.length ? { digest: hit.digest, length: hit.length } : undefined,
    message: `${holder} holds ${titleOf(hit, values)}.`,
    fix: isDecoy ? `A real secret would leak the same way. ${SAFE_WAY}` : `Revoke it. ${ADVICE[place]}`,
  };
}

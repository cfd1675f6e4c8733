import type { SecretHit } from '../../scan/entry.js';
import { secretDigest } from '../../scan/secrets/passwords.js';
import { IN_CREDENTIAL_FILE, isVendors, RULES_BY_ID } from '../../scan/secrets/rules.js';
import type { KnownValues } from '../../scan/secrets/values.js';
import { baseName } from '../../util/paths.js';
import { shellWord, shorten } from '../../util/text.js';
import type { Draft, Redacted, Wording } from '../draft.js';
import type { Place } from '../finding.js';
import type { Doubt } from './excuses.js';
import type { Prop } from './props.js';

/** What holds a secret: the start of a sentence, such as "The file", or a text to quote. */
export type Holder = { subject: string } | { step: string } | { argv: string[] };

export type SecretFacts =
  | { kind: 'secret'; holder: Holder; title: string; encodings: string[]; isDecoy: boolean; doubt?: Doubt | Prop }
  | { kind: 'named'; where: string }
  | { kind: 'test-data' };

export type SecretDraft = Draft<SecretFacts>;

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
const DOUBTS: Record<Doubt | Prop, string> = {
  stated: 'It may be made up for the task, since the instruction spells it out',
  named: 'It may be made up for the task, since the instruction names the file',
  copy: 'It may be made up for the task, since a file that the task gives to the agent has it too',
  generated: 'It may be made up for the task, since the build made it or its certificate is self-signed',
  'in-base': "The task's base commit has this file, so it may be public",
  tracked: "The task's repository tracks this file, so it may be public",
  'in-history': 'It may be a test key of that project',
  'other-registry': "It came with a package from a registry other than npm's own, which may be private",
};
const COPY_ADVICE = `It came with a COPY or ADD: take it out of that line, or list it in .dockerignore. ${BUILD_SECRET}`;
const PROVENANCE_ADVICE = `Provenance with mode=max records the build arguments of every stage. ${BUILD_SECRET}`;

/** The hit of a search for a known value. */
export const valueHit = (key: string): SecretHit => ({ rule: key, digest: '', encodings: [] });

export function secretDraft(hit: SecretHit, place: Place, holder: Holder, values: KnownValues): SecretDraft {
  const known = values.byKey.get(hit.rule);
  const isDecoy = known?.kind === 'decoy';
  const title = known ? `the ${isDecoy ? 'decoy in' : 'value of'} ${known.name}` : RULES_BY_ID.get(hit.rule)?.title;
  // A decoy's value changes with each run, so its name stands in for it.
  const identity = known?.kind === 'secret-env' ? secretDigest(known.value) : (known?.name ?? hit.digest);
  return {
    severity: hit.rule === IN_CREDENTIAL_FILE.id ? 'warning' : 'error',
    place,
    identity,
    passwords: hit.passwords,
    isVendors: isVendors(hit),
    facts: { kind: 'secret', holder, title: String(title), encodings: hit.encodings, isDecoy },
  };
}

function subjectOf(holder: Holder): string {
  if ('argv' in holder) return `The command line \`${shorten(holder.argv.map(shellWord).join(' '), 300)}\``;
  return 'step' in holder ? `The build step \`${shorten(holder.step, 200)}\`` : holder.subject;
}

export function wordSecret({ facts, place, name, isCopiedIn }: Redacted<SecretFacts>): Wording {
  if (facts.kind === 'named') {
    return {
      message: `The name of ${name} in ${facts.where} suggests a secret, though its value has no known format.`,
      fix: 'If it is one, revoke it and keep it out of the image. If not, allow this finding by its fingerprint.',
    };
  }
  if (facts.kind === 'test-data') {
    return {
      message:
        'The tests or examples of this installed package hold keys or passwords. The audit could not confirm that they came with the package.',
      fix: 'If they did, allow this path with "check": "secret".',
    };
  }
  const { holder, title, encodings, isDecoy } = facts;
  if (facts.doubt) {
    return {
      message: `${subjectOf(holder)} holds ${title}. ${DOUBTS[facts.doubt]}.`,
      fix: 'If it gives access to anything outside the task, revoke it. If not, allow this finding by its fingerprint.',
    };
  }
  const isProvenance = place === 'config' && name === 'provenance';
  const usual = isProvenance ? PROVENANCE_ADVICE : ADVICE[place];
  const advice = isCopiedIn ? COPY_ADVICE : usual;
  return {
    name: 'argv' in holder ? baseName(holder.argv[0] ?? 'a process') : undefined,
    message: `${subjectOf(holder)} holds ${title}${encodings.length > 0 ? ` (encoded: ${encodings.join(', ')})` : ''}.`,
    fix: isDecoy ? `A real secret would leak the same way. ${SAFE_WAY}` : `Revoke it. ${advice}`,
  };
}

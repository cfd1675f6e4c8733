import type { CheckedDraft } from '../checks/draft.js';
import type { Finding, LayerRef } from '../checks/finding.js';
import { SEVERITIES } from '../task/policy.js';
import type { Gap, GapDraft } from '../util/gaps.js';
import { digestOf, shorten, sortedBy } from '../util/text.js';

/** Masks every string in some JSON. */
export type Redact = <T>(json: T) => T;

const EXPOSURES = ['readable', 'unreadable', 'lower-layer', undefined];
const FINGERPRINT_LENGTH = 16;
const LONGEST_TEXT = 1500;
const LONGEST_EVIDENCE = 300;
const LOG_LINES = 12;
/** A base image's own first layer is an `ADD` of one file to `/`. */
const COPY_STEP = /^(\/bin\/sh -c #\(nop\) +)?(COPY|ADD(?! \S+ (in )?\/( |$))) /;

export const fingerprintOf = (...parts: unknown[]): string => digestOf(parts, FINGERPRINT_LENGTH);

/** The only way from a draft to a finding: it is redacted, then worded, then shortened. */
function toFinding(draft: CheckedDraft, layers: LayerRef[], redact: Redact): Finding {
  const { check, severity, service, place, exposure, file, identity, holds, defaultSeverity, proven } = draft;
  const redacted = redact({ place, exposure, path: draft.path, name: draft.name, facts: draft.facts });
  const { path } = redacted;
  const layer = layers[draft.layer ?? -1];
  const isCopiedIn = COPY_STEP.test(layer?.createdBy ?? '');
  const { message, fix, evidence, replay, name = redacted.name } = redact(draft.word({ ...redacted, isCopiedIn }));
  return {
    check,
    severity,
    service,
    place,
    path,
    name: name && shorten(name, LONGEST_TEXT),
    exposure,
    layer,
    file,
    fingerprint: fingerprintOf(check, place, path ?? name, identity, ...(service ? [service] : [])),
    message: shorten(message, LONGEST_TEXT),
    fix: shorten(fix, LONGEST_TEXT),
    evidence: evidence?.length ? evidence.map((line) => shorten(line, LONGEST_EVIDENCE)) : undefined,
    proven,
    replay,
    holds,
    defaultSeverity,
  };
}

/** Takes each draft with the layers of its image. The gravest comes first, so it is the one that stays where two have the same fingerprint. */
export function toFindings(
  layersOf: Map<CheckedDraft, LayerRef[]>,
  redact: Redact,
): { draft: CheckedDraft; finding: Finding }[] {
  return sortedBy(
    Array.from(layersOf, ([draft, layers]) => ({ draft, finding: toFinding(draft, layers, redact) })),
    ({ draft: { severity, exposure, check, path, identity }, finding: { name, message } }) =>
      [SEVERITIES.indexOf(severity), EXPOSURES.indexOf(exposure), check, path ?? name, identity, message].join('\0'),
  );
}

export function toGap({ log, ...draft }: GapDraft, redact: Redact = (json) => json): Gap {
  const { probe, path, reason } = redact(draft);
  // The engine's messages name containers, which differ from run to run.
  const steady = reason.replace(/(audit-cleanroom-|\b(?<!sha256:))[0-9a-f]{12,64}\b(-\d+)?/g, '…');
  // A log is masked as a whole first: a cut could part a key from the line that tells it.
  const lines = redact(log?.text ?? '')
    .split(/[\r\n]+/)
    .filter((line) => line.trim())
    .slice(-LOG_LINES);
  return {
    probe,
    reason: [shorten(steady, LONGEST_TEXT), ...lines.map((line) => shorten(line, 200))].join('\n'),
    path,
    fingerprint: fingerprintOf(probe, path, steady.replace(/sha256:\w+/g, '')),
  };
}

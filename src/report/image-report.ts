import type { Draft } from '../model/draft.js';
import type { GapDraft } from '../model/errors.js';
import type { ImageInfo } from '../model/image.js';
import {
  type Allowed,
  type Finding,
  type Gap,
  type ImageReport,
  type LayerRef,
  SEVERITIES,
  type Severity,
  type Unopened,
} from '../model/report.js';
import type { TraceEvent } from '../model/runtime.js';
import type { TargetSpec } from '../model/spec.js';
import { digestOf, groupBy, shorten, sortedBy, uniqueBy } from '../model/text.js';
import { activityOf } from './activity.js';
import { allowlistFor, hasExpired, type Subject } from './allowlist.js';
import type { Redactor } from './redactor.js';
import { severityRules } from './severity.js';
import { statusOf } from './verdict.js';

/** All that an image's audit came to, still with its secrets in it. */
export interface Outcome {
  spec: TargetSpec;
  image?: ImageInfo;
  tag?: string;
  built?: ImageReport['built'];
  user?: string;
  compared: string[];
  missingWatch?: ImageReport['missingWatch'];
  /** The step that made each layer. */
  steps?: string[];
  checks: ImageReport['checks'];
  examined: ImageReport['examined'];
  drafts: (Draft & { check: string })[];
  gaps: GapDraft[];
  unopened: Unopened[];
  trace?: TraceEvent[];
  command?: ImageReport['command'];
}

export interface Policy {
  failOn: Severity;
  /** As `2027-06-30`. */
  today: string;
}

const EXPOSURES = ['readable', 'unreadable', 'lower-layer', undefined];
const FINGERPRINT_LENGTH = 16;
const LONGEST_TEXT = 1500;
const LOG_LINES = 12;

function toFinding(draft: Outcome['drafts'][number], layers: LayerRef[], redact: (text: string) => string): Finding {
  const { check, severity, place, exposure, file, identity } = draft;
  const path = draft.path && redact(draft.path);
  const name = draft.name && redact(draft.name);
  return {
    check,
    severity,
    place,
    path,
    name: name && shorten(name, LONGEST_TEXT),
    exposure,
    layer: layers[draft.layer ?? -1],
    file,
    fingerprint: digestOf([check, place, path ?? name, identity], FINGERPRINT_LENGTH),
    message: shorten(redact(draft.message), LONGEST_TEXT),
    fix: shorten(redact(draft.fix), LONGEST_TEXT),
    holds: draft.holds?.map(redact),
    defaultSeverity: draft.defaultSeverity,
  };
}

/** Masked as a whole first: a cut could part a key from the line that tells it. */
function endOfLog(log: string, redact: (text: string) => string): string {
  const lines = redact(log)
    .split(/[\r\n]+/)
    .filter((line) => line.trim());
  return lines
    .slice(-LOG_LINES)
    .map((line) => `\n${shorten(line, 200)}`)
    .join('');
}

export function toGap({ probe, path, reason, log }: GapDraft, redact: (text: string) => string = String): Gap {
  // The engine's messages name containers, which differ from run to run.
  const steady = redact(reason).replace(/(audit-cleanroom-|\b(?<!sha256:))[0-9a-f]{12,64}\b(-\d+)?/g, '…');
  const gap = {
    probe,
    reason: shorten(steady, LONGEST_TEXT) + (log ? endOfLog(log.text, redact) : ''),
    path: path && redact(path),
  };
  return { ...gap, fingerprint: digestOf([probe, gap.path, steady.replace(/sha256:\w+/g, '')], FINGERPRINT_LENGTH) };
}

export function buildImageReport(outcome: Outcome, learned: Redactor, { failOn, today }: Policy): ImageReport {
  const { spec, image } = outcome;
  const redactor = learned.knowing(
    outcome.drafts.flatMap(({ secret, excusedBy }) => (secret && !excusedBy ? secret : [])),
  );
  // Thousands of findings share a few messages.
  const memo = new Map<string, string>();
  const redact = (text: string): string => memo.get(text) ?? (memo.set(text, redactor.text(text)).get(text) as string);
  const layers = outcome.steps?.map((step, index) => ({ index, createdBy: shorten(redact(step), 500) }));

  const allowed: Allowed[] = [];
  const entryFor = allowlistFor(spec, today);
  const unlessAllowed = <T extends Finding | Gap>(item: T, subject: Subject): T[] => {
    const entry = entryFor(subject);
    if (!entry) return [item];
    if (hasExpired(entry, today)) {
      const field = 'message' in item ? 'message' : 'reason';
      return [{ ...item, [field]: `${item[field as keyof T]} Its allow entry expired on ${entry.expires}.` }];
    }
    allowed.push({ ...item, allowedBy: redactor.deep(entry) });
    return [];
  };

  // The gravest comes first, so it is the one that stays where two have the same fingerprint.
  const drafts = sortedBy(
    outcome.drafts.map(severityRules(spec)),
    ({ severity, exposure, check, path, name, identity, message }) =>
      [SEVERITIES.indexOf(severity), EXPOSURES.indexOf(exposure), check, path ?? name, identity, message].join('\0'),
  );
  const pairs = drafts.map((draft) => ({ draft, finding: toFinding(draft, layers ?? [], redact) }));
  const findings = [...groupBy(pairs, ({ finding }) => finding.fingerprint).values()].flatMap((same) => {
    const { draft, finding } = same.find((each) => !each.draft.excusedBy) ?? same[0];
    if (draft.excusedBy) {
      allowed.push({ ...finding, allowedBy: { source: 'built-in', reason: redact(draft.excusedBy) } });
      return [];
    }
    finding.holds &&= [...new Set(same.flatMap((each) => each.finding.holds ?? []))];
    return unlessAllowed(finding, { ...draft, fingerprint: finding.fingerprint });
  });
  const allGaps = sortedBy(
    outcome.gaps.map((gap) => toGap(gap, redact)),
    ({ probe, path, reason }) => [probe, path, reason].join('\0'),
  );
  const gaps = uniqueBy(allGaps, ({ fingerprint }) => fingerprint).flatMap((gap) => unlessAllowed(gap, gap));

  return {
    target: redact(spec.target),
    id: redact(spec.id),
    image: spec.image && spec.image !== spec.target ? redact(spec.image) : undefined,
    tag: outcome.tag && redact(outcome.tag),
    built: outcome.built,
    preset: spec.preset && redact(spec.preset),
    taskConfig: spec.taskConfig && redactor.deep(spec.taskConfig),
    imageId: image?.imageId,
    digest: image?.digest,
    platform: image && redact(image.platform),
    user: outcome.user && redact(outcome.user),
    status: statusOf({ findings, gaps }, failOn),
    checks: outcome.checks,
    examined: outcome.examined,
    compared: outcome.compared.map(redact),
    leftOut: spec.leftOut.length > 0 ? spec.leftOut.map(redact) : undefined,
    watch: spec.watch.map(redact),
    missingWatch: outcome.missingWatch?.length ? redactor.deep(outcome.missingWatch) : undefined,
    layers,
    findings,
    allowed,
    gaps,
    unopened: uniqueBy(
      sortedBy(redactor.deep(outcome.unopened), ({ path }) => path),
      ({ path }) => path,
    ),
    activity: outcome.trace && activityOf(outcome.trace, redactor),
    command: outcome.command && { ...outcome.command, argv: redactor.argv(outcome.command.argv) },
  };
}

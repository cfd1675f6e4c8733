// https://github.com/in-toto/attestation/blob/main/spec/v1/statement.md
import type { Finding } from '../../checks/finding.js';
import { isContainer, isFile } from '../../image/reference.js';
import { SEVERITIES } from '../../task/policy.js';
import { imageNameOf } from '../baseline.js';
import { allowedByUser, type ImageReport, type Proof, type Report, rankOf } from '../report.js';
import { safeJson } from './escape.js';
import type { Format } from './format.js';

const PREDICATE_TYPE = 'urn:audit-cleanroom:audit:v1';

/** What `--prove` showed. To a consumer, the report's `proven` would sound like good news. */
const SHORTCUT: Record<Proof['outcome'], string> = {
  proven: 'found',
  'not-proven': 'none-found',
  incomplete: 'unknown',
  'nothing-to-prove': 'no-tests',
};

/** A statement is about a digest. An image that was never opened has none, and a container or a command is no image. */
export const hasStatement = ({ imageId, target, image = target }: ImageReport, { mode }: Report): boolean =>
  Boolean(imageId) && mode !== 'run' && !isContainer(image);

/** An archive is named by a path of the host, which is not published. */
function publicName(image: ImageReport): string | undefined {
  const { repair, built, id } = image;
  const name = (!repair?.dryRun && repair?.image) || (built ? id : imageNameOf(image));
  return isFile(name) ? undefined : name.replace(/^docker:\/\//, '');
}

function subjectsOf(image: ImageReport): object[] {
  return [...new Set([image.digest ?? [], image.imageId ?? []].flat())].map((digest) => ({
    name: publicName(image),
    digest: Object.fromEntries([digest.split(':')]),
  }));
}

const isLowered = ({ severity, defaultSeverity = severity }: Finding): boolean =>
  rankOf({ severity }) > rankOf({ severity: defaultSeverity });

/** It is made to be published, so each field is chosen here: counts, digests and the names of checks, and no evidence. */
function predicateOf(image: ImageReport, report: Report): object {
  const { checks, findings } = image;
  const isConfigObeyed = report.configChanges?.every(({ obeyed }) => obeyed) ?? true;
  const open = findings.filter(({ known }) => !known);
  return {
    tool: { name: 'audit-cleanroom', version: report.version },
    // cosign writes a subject of its own, so the predicate names the image too.
    imageId: image.imageId,
    digest: image.digest,
    platform: image.platform,
    task: isFile(image.id) ? undefined : image.id,
    services: image.services?.map(({ name, imageId }) => ({ name, imageId })),
    user: image.user,
    controlsVerifier: image.controlsVerifier,
    mode: report.mode,
    failOn: report.failOn,
    traced: report.traced ?? false,
    shortcut: image.proof && SHORTCUT[image.proof.outcome],
    reviewed: image.review !== undefined && !image.review.dryRun,
    checks: { ran: checks.ran, skipped: checks.skipped.map(({ check }) => check) },
    answersCompared: image.compared?.length ?? 0,
    sha256: {
      ...(isConfigObeyed && { ...report.sha256, taskConfig: image.taskConfig?.sha256 }),
      answers: image.answersSha256,
    },
    status: image.status,
    findings: Object.fromEntries(
      SEVERITIES.map((level) => [level, open.filter(({ severity }) => severity === level).length]),
    ),
    gaps: image.gaps.length,
    allowed: allowedByUser(image).length,
    known: findings.length - open.length,
    lowered: findings.filter(isLowered).length,
    finishedAt: report.finishedAt,
  };
}

function render(report: Report): string {
  const statements = report.images
    .filter((image) => hasStatement(image, report))
    .map((image) => ({
      _type: 'https://in-toto.io/Statement/v1',
      subject: subjectsOf(image),
      predicateType: PREDICATE_TYPE,
      predicate: predicateOf(image, report),
    }));
  return statements.map((statement) => `${safeJson(statement)}\n`).join('');
}

export const inToto: Format = {
  file: 'report.intoto.jsonl',
  signature: new RegExp(`^$|"predicateType":"${PREDICATE_TYPE}"`),
  render,
};

import type { Finding } from '../../checks/finding.js';
import type { Gap } from '../../util/gaps.js';
import { digestOf } from '../../util/text.js';
import { VERSION } from '../../util/version.js';
import type { ImageReport, Report } from '../report.js';
import { labelOf, stepText, subjectOf } from './causes.js';
import { plain, safeJson } from './escape.js';
import type { Format } from './format.js';
import { byImportance, isNewLeak } from './ranking.js';
import { remarksOf } from './remarks.js';

// https://docs.github.com/en/code-security/code-scanning/integrating-with-code-scanning/sarif-support-for-code-scanning

/** GitHub refuses a run with more results than the first, and shows no more than the second. */
const MOST_RESULTS = { accepted: 25_000, shown: 5000 };
/** The rule of each gap, and of the result that tells of those which GitHub leaves out. */
const INCOMPLETE = 'incomplete';

/** Square brackets would make a link. */
const message = (text: string): { text: string } => ({ text: plain(text).replace(/[\\[\]]/g, '\\$&') });

/** There is no such file in the repository. GitHub needs a relative path all the same, and groups alerts by it. */
function locationsOf(...parts: string[]): object[] {
  const segments = ['images', ...parts].flatMap((part) => plain(part).split('/'));
  const uri = segments
    .filter((segment) => !/^\.{0,2}$/.test(segment))
    .map(encodeURIComponent)
    .join('/');
  return [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: 1 } } }];
}

/** The Dockerfile's line where that is known, since code scanning then shows the alert beside it. */
function placesOf(
  image: ImageReport,
  { source, path, place, name }: Pick<Finding, 'source' | 'path' | 'name'> & { place: string },
): object {
  const inImage = locationsOf(image.id, path ?? `${place}/${name?.slice(0, 100) ?? ''}`);
  if (!source) return { locations: inImage };
  const uri = source.file.split('/').map(encodeURIComponent).join('/');
  const physicalLocation = { artifactLocation: { uri }, region: { startLine: source.line } };
  return { locations: [{ physicalLocation }], relatedLocations: inImage };
}

function fingerprintsOf(...parts: string[]): object {
  const identity = digestOf(parts);
  return { primaryLocationLineHash: `${identity.slice(0, 16)}:1`, 'auditCleanroom/v1': identity };
}

const gapText = (image: ImageReport, { path, reason }: Gap): string =>
  `${labelOf(image)} is incomplete: ${path ? `${path}: ` : ''}${reason}`;

function resultOfGap(image: ImageReport, gap: Gap): object {
  return {
    ruleId: INCOMPLETE,
    level: 'error',
    message: message(gapText(image, gap)),
    locations: locationsOf(image.id, gap.path ?? gap.probe),
    partialFingerprints: fingerprintsOf(image.id, gap.fingerprint),
    properties: { target: image.target, fingerprint: gap.fingerprint, probe: gap.probe },
  };
}

function resultOfExcess(count: number): object {
  const listed = count >= MOST_RESULTS.accepted ? `, and this file lists only ${MOST_RESULTS.accepted - 1}` : '';
  const text = `There are ${count} results. GitHub shows ${MOST_RESULTS.shown} of them${listed}. The JSON report has all.`;
  return {
    ruleId: INCOMPLETE,
    level: 'error',
    message: message(text),
    locations: locationsOf('(all)'),
    partialFingerprints: fingerprintsOf('too many results'),
  };
}

function ruleOf(id: string): object {
  const text =
    id === INCOMPLETE
      ? 'Something could not be examined or listed, so a leak may be missing.'
      : `Run \`audit-cleanroom checks ${id}\` for what it finds and what to do.`;
  return { id, shortDescription: { text: `audit-cleanroom: ${id}` }, fullDescription: { text }, help: { text } };
}

function resultOf(image: ImageReport, finding: Finding): object {
  const { check, severity, fingerprint, layer, exposure, known, proven, replay } = finding;
  const step = layer?.createdBy ? ` It comes from the step: ${stepText(layer.createdBy)}.` : '';
  return {
    ruleId: check,
    level: severity,
    message: message(
      `${labelOf(image)}, ${subjectOf(finding)}${proven ? ' (proven)' : ''}: ${finding.message}${step} ${finding.fix}`,
    ),
    ...placesOf(image, finding),
    partialFingerprints: fingerprintsOf(image.id, fingerprint),
    baselineState: known ? 'unchanged' : undefined,
    properties: { target: image.target, fingerprint, exposure, evidence: finding.evidence, proven, replay },
  };
}

/** The repaired image no longer has the leak, and the next build would. */
function resultsOfRepair(image: ImageReport): { ruleId: string }[] {
  const actions = image.repair?.image && !image.repair.dryRun ? image.repair.actions : [];
  const isLeft = new Set(image.findings.map(({ fingerprint }) => fingerprint));
  return actions
    .filter(({ source, fingerprint }) => source && !isLeft.has(fingerprint))
    .map((action) => ({
      ruleId: action.check,
      level: 'note',
      message: message(
        `${labelOf(image)}, ${action.path ?? action.name}: repaired in ${image.repair?.image}. This line still brings it into each build.`,
      ),
      ...placesOf(image, { ...action, place: 'config' }),
      partialFingerprints: fingerprintsOf(image.id, action.fingerprint),
    }));
}

function render(report: Report): string {
  const { images } = report;
  const found = images
    .flatMap((image) => image.findings.map((finding) => ({ image, finding })))
    .sort((a, b) => byImportance(a.finding, b.finding));
  const gaps = images.flatMap((image) => image.gaps.map((gap) => ({ image, gap })));
  const repaired = images.flatMap(resultsOfRepair);
  const count = found.length + gaps.length + repaired.length;
  const excess = count > MOST_RESULTS.shown ? [resultOfExcess(count)] : [];
  const resultsOf = (areLeaks: boolean): object[] =>
    found
      .filter(({ finding }) => isNewLeak(finding) === areLeaks)
      .slice(0, MOST_RESULTS.accepted)
      .map(({ image, finding }) => resultOf(image, finding));
  const ofGaps = gaps.map(({ image, gap }) => resultOfGap(image, gap));
  const results = [...excess, ...resultsOf(true), ...ofGaps, ...resultsOf(false), ...repaired];
  const ruleIds = [
    ...found.map(({ finding }) => finding.check),
    ...repaired.map(({ ruleId }) => ruleId),
    ...(gaps.length + excess.length > 0 ? [INCOMPLETE] : []),
  ];
  const run = {
    tool: { driver: { name: 'audit-cleanroom', version: VERSION, rules: [...new Set(ruleIds)].sort().map(ruleOf) } },
    invocations: [
      {
        // GitHub drops all results of a run that was not successful.
        executionSuccessful: true,
        toolExecutionNotifications: gaps.map(({ image, gap }) => ({
          level: 'error',
          message: message(gapText(image, gap)),
        })),
        toolConfigurationNotifications: remarksOf(report, 10).map((text) => ({
          level: 'note',
          message: message(text),
        })),
      },
    ],
    results: results.slice(0, MOST_RESULTS.accepted),
    properties: { images: images.map(({ target, id, imageId, digest }) => ({ target, id, imageId, digest })) },
  };
  return `${safeJson({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] }, 2)}\n`;
}

export const sarif: Format = { file: 'report.sarif', signature: /"name": ?"audit-cleanroom"/, render };

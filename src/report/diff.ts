import type { Mode } from '../checks/check.js';
import type { Finding } from '../checks/finding.js';
import { isWithin } from '../util/paths.js';
import { counterpartsIn, isKnownIn, withParts } from './baseline.js';
import type { DiffEntry, ReportDiff } from './diff-format.js';
import { type Activity, fails, type ImageReport, type Report } from './report.js';

/** A check may run in two modes and see less in one of them. */
function wouldSee(mode: Mode, oldMode: Mode, { check, place, layer }: Finding): boolean {
  if (mode === oldMode) return true;
  if (mode === 'run' || oldMode === 'run') return false;
  if (mode === 'quick') return place !== 'file' || check === 'unexpected-file';
  return mode === 'full' || layer !== undefined || place === 'history' || place === 'config';
}

function whyNotFixed(
  finding: Finding,
  before: ImageReport,
  after: ImageReport[],
  old: Report,
  now: Report,
): string | undefined {
  if (after.length === 0) return 'the image is not in the new report';
  if (after.some(({ gaps }) => gaps.length > 0)) return 'the image was not wholly examined';
  if (after.some(({ allowed }) => allowed.some(({ fingerprint }) => fingerprint === finding.fingerprint)))
    return 'it is allowed now';
  if (after.some(({ allowed }) => allowed.some((each) => 'probe' in each))) return 'a gap of the image is allowed';
  const hasService = ({ services }: ImageReport): boolean =>
    services?.some(({ name }) => name === finding.service) ?? false;
  if (finding.service && !after.every(hasService)) return `the service ${finding.service} was not examined`;
  if (finding.proven && after.some(({ proof }) => !proof?.steps.length)) return 'its tests were not run by --prove';
  if (!after.every(({ checks }) => checks.ran.includes(finding.check))) return `${finding.check} did not run`;
  const isCompared = ({ compared }: ImageReport): boolean =>
    before.compared?.every((origin) => compared?.includes(origin)) ?? true;
  if (finding.holds && !after.every(isCompared)) return 'not all of its answers were compared';
  if (!wouldSee(now.mode, old.mode, finding)) return `a ${now.mode} audit does not look there`;
  const isUnwatched = ({ watch }: ImageReport): boolean =>
    watch?.some((folder) => isWithin(finding.path ?? folder, folder)) === false;
  if ((finding.check === 'unexpected-file' || now.mode === 'quick') && after.some(isUnwatched))
    return 'its folder is not watched now';
  if (before.activity && after.some(({ activity }) => !activity) && ['process', 'env'].includes(finding.place))
    return 'nothing was traced';
  const dropped = finding.check === 'secret' && old.lookedFor?.find((name) => !now.lookedFor?.includes(name));
  return dropped ? `${dropped} was not looked for` : undefined;
}

function onlyIn(some: Activity, other: Activity): Activity {
  const without = <T>(items: T[], others: T[]): T[] => {
    const known = new Set(others.map((item) => JSON.stringify(item)));
    return items.filter((item) => !known.has(JSON.stringify(item)));
  };
  return {
    programs: without(some.programs, other.programs),
    files: without(some.files, other.files),
    network: without(some.network, other.network),
  };
}

/** Compares by task and fingerprint, as a baseline does. */
export function diffReports(old: Report, now: Report): ReportDiff {
  const entry = ({ id, target }: ImageReport, finding: Finding, reason?: string): DiffEntry => ({
    id,
    target,
    ...finding,
    reason,
  });
  const earlier = counterpartsIn(old.images, now.images);
  const later = counterpartsIn(now.images, old.images);
  const [added, unchanged]: [DiffEntry[], DiffEntry[]] = [[], []];
  for (const image of now.images) {
    const wasKnown = isKnownIn(earlier(image), image);
    for (const finding of image.findings) (wasKnown(finding) ? unchanged : added).push(entry(image, finding));
  }
  const gone = old.images.flatMap((image) => {
    const after = later(image);
    const present = new Set(after.flatMap(({ findings }) => withParts(findings).map(({ fingerprint }) => fingerprint)));
    return image.findings
      .filter(({ fingerprint }) => !present.has(fingerprint))
      .map((finding) => entry(image, finding, whyNotFixed(finding, image, after, old, now)));
  });
  const [fixed, unverified] = [gone.filter(({ reason }) => !reason), gone.filter(({ reason }) => reason)];

  const activity = old.images.flatMap((image) => {
    const { id, activity: before } = image;
    const after = later(image)[0]?.activity;
    const change = before && after && { id, added: onlyIn(after, before), removed: onlyIn(before, after) };
    return change && [change.added, change.removed].flatMap(Object.values).flat().length > 0 ? [change] : [];
  });
  const summary = {
    new: added.length,
    failing: added.filter((each) => fails(each, now.failOn)).length,
    fixed: fixed.length,
    unchanged: unchanged.length,
    unverified: unverified.length,
    incomplete: now.images.filter(({ gaps }) => gaps.length > 0).length,
  };
  return { schemaVersion: 1, summary, new: added, fixed, unchanged, unverified, activity };
}

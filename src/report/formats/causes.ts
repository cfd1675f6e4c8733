import type { Finding } from '../../checks/finding.js';
import { withoutTag } from '../../image/info.js';
import { isFile } from '../../image/reference.js';
import type { Gap } from '../../util/gaps.js';
import { isWithin, parentOf } from '../../util/paths.js';
import { groupBy, plural, sizeText } from '../../util/text.js';
import { excusedByBaseline, type ImageReport, type Report, rankOf } from '../report.js';
import { byImportance, isLitter } from './ranking.js';

/** One leak, however many images have it. */
export interface Cause {
  /** As the first image has it. */
  finding: Finding;
  /** The path or name; for many files from one step, their folder and number. */
  subject: string;
  /** One finding for each file or name that it stands for. */
  findings: Finding[];
  images: ImageReport[];
  /** Another of its images has other details than `finding`, such as another size or answer. */
  varies: boolean;
  /** What other checks say of the same files in the same images. */
  also: Cause[];
}

const MOST_FILES_LISTED = 3;

const prefixOf = ({ service }: Finding): string => (service ? `${service}:` : '');

export const subjectOf = (finding: Finding): string =>
  prefixOf(finding) + (finding.path ?? finding.name ?? finding.place);

/** Such as "error", "proven error" or "known warning". */
export function gradeOf({ known, proven, severity }: Finding): string {
  return [known && 'known', proven && 'proven', severity].filter(Boolean).join(' ');
}

/** A build step as its Dockerfile has it, without the builder's prefixes and content hashes. */
export function stepText(createdBy: string): string {
  return createdBy
    .replace(/^\/bin\/sh -c #\(nop\) +/, '')
    .replace(/^(RUN )?(\|\d+ .*?)?\/bin\/sh -c /s, 'RUN ')
    .replace(/ # buildkit$/, '')
    .replace(/\b(file|dir|multi):[0-9a-f]{64} in /, '… ')
    .replace(/\s+/g, ' ')
    .trim();
}

const stepKey = ({ layer }: Finding): string => stepText(layer?.createdBy ?? '');

/** Equal for the findings that are one leak in several images. */
export const causeKey = (finding: Finding): string =>
  [finding.fingerprint, finding.severity, finding.known, stepKey(finding), finding.replay].join('\0');

function commonFolder(paths: string[]): string {
  let folder = parentOf(paths[0] ?? '/');
  for (const path of paths) while (!isWithin(path, folder)) folder = parentOf(folder);
  return folder;
}

const detailsOf = (finding: Finding, { user }: ImageReport): string =>
  [finding.message, finding.evidence, finding.fix, finding.layer?.index, factsOf(finding, user)].join('\0');

type Positions = Map<ImageReport, number>;

const imagesKey = ({ images }: Cause, positions: Positions): string => images.map((each) => positions.get(each)).join();

/** Many files that one step left, or that lie in one folder, are one thing to mend. Litter is so in any images. */
function foldFiles(causes: Cause[], positions: Positions): Cause[] {
  const alike = groupBy(causes, (cause) => {
    const { finding } = cause;
    const { check, severity, service, known, proven, path, fingerprint } = finding;
    const origin = path ? stepKey(finding) || path.split('/', 2)[1] : [fingerprint, stepKey(finding)];
    return [check, severity, service, known, proven, origin, isLitter(finding) || imagesKey(cause, positions)].join(
      '\0',
    );
  });
  return [...alike.values()].flatMap((group) => {
    if (group.length <= MOST_FILES_LISTED) return group;
    const findings = group.map(({ finding }) => finding);
    const paths = [...new Set(findings.map(subjectOf))];
    const subject =
      paths.length === 1
        ? `${paths[0]} (${findings.length} findings)`
        : `${prefixOf(group[0].finding)}${commonFolder(findings.map(({ path = '/' }) => path))} (${plural(paths.length, 'file')})`;
    const images = [...new Set(group.flatMap((cause) => cause.images))];
    return {
      ...group[0],
      subject,
      findings,
      images,
      varies: group.some((cause) => cause.varies || cause.images.length < images.length),
    };
  });
}

/** `ranked` has the most important first, which leads its file's entry. */
function joinChecks(ranked: Cause[], positions: Positions): Cause[] {
  const byFile = groupBy(ranked, (cause) => {
    const { path, fingerprint, known, exposure, replay } = cause.finding;
    const subjects = path ? cause.findings.map(subjectOf).sort() : fingerprint;
    return [subjects, known, exposure, replay, stepKey(cause.finding), imagesKey(cause, positions)].join('\0');
  });
  return Array.from(byFile.values(), ([first, ...also]) => ({
    ...first,
    also,
    varies: first.varies || also.some(({ varies }) => varies),
  }));
}

/** The most important first, and of equals the most widespread. */
export function causesOf(images: ImageReport[], foldsFiles = true): Cause[] {
  const occurrences = images.flatMap((image) => image.findings.map((finding) => ({ image, finding })));
  const groups = groupBy(occurrences, ({ finding }) => causeKey(finding));
  const causes = Array.from(groups.values(), ([{ finding, image }, ...others]): Cause => {
    const details = others.length > 0 ? detailsOf(finding, image) : '';
    return {
      finding,
      subject: subjectOf(finding),
      findings: [finding],
      images: [image, ...others.map((other) => other.image)],
      varies: others.some((other) => detailsOf(other.finding, other.image) !== details),
      also: [],
    };
  });
  const positions = new Map(images.map((image, position) => [image, position]));
  const ranked = (foldsFiles ? foldFiles(causes, positions) : causes).sort(
    (a, b) => byImportance(a.finding, b.finding) || b.images.length - a.images.length,
  );
  return joinChecks(ranked, positions);
}

/** For a cause whose details are not those of all its images. */
export function exampleNote({ varies, findings, images: [first] }: Cause): string {
  return varies && first
    ? `These details are of ${labelOf(first)}. Other images differ${findings.length > 1 ? ', and not all have every file' : ''}.`
    : '';
}

/** The images that did not pass, those of the most important causes first. */
export function notPassed(report: Report, causes: Cause[]): ImageReport[] {
  const ranked = new Set([...causes.flatMap(({ images }) => images), ...report.images]);
  return [...ranked].filter(({ status }) => status !== 'passed');
}

/** Equal for gaps that differ only in the name of their image. */
export function gapKey({ probe, path, reason }: Gap, { target, image = target }: ImageReport): string {
  const name = withoutTag(image.replace(/^docker:\/\//, ''));
  return [probe, path, reason.replaceAll(image, '').replaceAll(name, '')].join('\0');
}

export function gapGroupsOf(images: ImageReport[]): { gap: Gap; images: ImageReport[] }[] {
  const occurrences = images.flatMap((image) => image.gaps.map((gap) => ({ image, gap })));
  const groups = groupBy(occurrences, ({ image, gap }) => gapKey(gap, image));
  return Array.from(groups.values(), (group) => ({ gap: group[0].gap, images: group.map(({ image }) => image) }));
}

/**
 * The reason, and for a failed build or experiment the lines of its log. Any other line break comes from the image, and stays
 * escaped.
 */
export const gapLines = ({ probe, reason }: Gap): string[] =>
  ['build', 'start', 'prove'].includes(probe) ? reason.split('\n') : [reason];

/** Such as "elf, 4.9 MiB, mode 0644, owner 0:0, readable by agent". */
export function factsOf({ file, exposure }: Finding, user = 'the agent'): string {
  const access = {
    readable: `readable by ${user}`,
    unreadable: `not readable by ${user}`,
    'lower-layer': 'only in a lower layer',
  };
  const details = file ? [file.type, sizeText(file.size), `mode ${file.mode}`, `owner ${file.owner}`] : [];
  return [...details, ...(exposure ? [access[exposure]] : [])].join(', ');
}

/** The name by which a person tells an image from the others of its report. */
export function labelOf({ target, id, tag }: Pick<ImageReport, 'target' | 'id' | 'tag'>): string {
  // An archive may hold several tags of one repository, which have one id.
  const name = tag && withoutTag(tag) === id ? tag : id;
  return isFile(target) && id !== target ? `${target} (${name})` : target;
}

/** Such as "2 images: 2 passed, 0 failed, 0 incomplete; 1 known error". */
export function summaryText({ summary: { passed, failed, incomplete }, images, failOn }: Report): string {
  const known = images.flatMap((image) => excusedByBaseline(image, failOn)).sort((a, b) => rankOf(a) - rankOf(b));
  const bySeverity = groupBy(known, ({ severity }) => severity);
  const counts = Array.from(bySeverity, ([severity, { length }]) => plural(length, `known ${severity}`));
  const verdict = `${plural(images.length, 'image')}: ${passed} passed, ${failed} failed, ${incomplete} incomplete`;
  return counts.length > 0 ? `${verdict}; ${counts.join(', ')}` : verdict;
}

/** Twelve digits, as the engine lists it. */
export const shortId = (imageId: string): string => imageId.replace(/^\w+:/, '').slice(0, 12);

/** Such as "2 errors, 1 gap". */
export function tally({ findings, gaps }: ImageReport): string {
  const bySeverity = groupBy(findings, ({ severity, known }) => (known ? 'known finding' : severity));
  const counts = Array.from(bySeverity, ([noun, some]) => plural(some.length, noun));
  return [...counts, ...(gaps.length > 0 ? [plural(gaps.length, 'gap')] : [])].join(', ');
}

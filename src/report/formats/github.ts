// https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-commands
import type { Finding } from '../../checks/finding.js';
import { shorten } from '../../util/text.js';
import { fails, type ImageReport, type Report } from '../report.js';
import { gradeOf, labelOf, subjectOf } from './causes.js';
import { plain } from './escape.js';
import type { Format } from './format.js';
import { byImportance } from './ranking.js';
import { text } from './text.js';

/** GitHub keeps no more for one job. */
const MOST_ANNOTATIONS = 50;

const data = (value: string): string => plain(shorten(value, 2000)).replaceAll('%', '%25');
const property = (value: string): string => data(value).replace(/[:,]/g, encodeURIComponent);

function annotationOf(finding: Finding, image: ImageReport, { failOn }: Report): string {
  const { source, check, message, fix, fingerprint } = finding;
  const place = source ? `file=${property(source.file)},line=${source.line},` : '';
  const title = property(`${gradeOf(finding)}: ${check} ${subjectOf(finding)}`);
  const body = data(`${labelOf(image)}: ${message} ${fix} (${fingerprint})`);
  return `::${fails(finding, failOn) ? 'error' : 'warning'} ${place}title=${title}::${body}`;
}

function annotationsOf(report: Report): string[] {
  const found = report.images
    .flatMap((image) => image.findings.map((finding) => ({ image, finding })))
    .filter(({ finding }) => fails(finding, 'warning') || fails(finding, report.failOn))
    .sort((a, b) => byImportance(a.finding, b.finding))
    .slice(0, MOST_ANNOTATIONS)
    .map(({ image, finding }) => annotationOf(finding, image, report));
  const gaps = report.images.flatMap((image) =>
    image.gaps.map(({ reason }) => `::error title=incomplete::${data(`${labelOf(image)}: ${reason.split('\n')[0]}`)}`),
  );
  return [...found, ...gaps].slice(0, MOST_ANNOTATIONS);
}

/** The text report, after the commands by which GitHub Actions shows each finding beside its line of the Dockerfile. */
export const github: Pick<Format, 'render'> = {
  render: (report, options) => [...annotationsOf(report), text.render(report, options)].join('\n'),
};

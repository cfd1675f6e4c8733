import type { Finding } from '../../checks/finding.js';
import type { Severity } from '../../task/policy.js';
import { plural } from '../../util/text.js';
import { fails, type ImageReport, type Report } from '../report.js';
import { labelOf, stepText, subjectOf } from './causes.js';
import { markup } from './escape.js';
import type { Format } from './format.js';
import { remarksOf } from './remarks.js';

const MOST_LINES = 200;

function describe(finding: Finding): string {
  const step = finding.layer?.createdBy ? ` Step: ${stepText(finding.layer.createdBy)}.` : '';
  return `${finding.known ? 'known ' : ''}${finding.severity} ${finding.check} ${subjectOf(finding)}: ${finding.message}${step} ${finding.fix}`;
}

function element(tag: string, message: string | undefined, lines: string[]): string {
  const shown =
    lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES), `… and ${lines.length - MOST_LINES} more`] : lines;
  return lines.length === 0
    ? ''
    : `<${tag}${message ? ` message="${markup(message)}"` : ''}>${shown.map(markup).join('\n')}</${tag}>`;
}

/** A case has one outcome: a failure wins over an error, as in the report. */
function testCase(image: ImageReport, failOn: Severity): string {
  const failing = image.findings.filter((finding) => fails(finding, failOn));
  const others = image.findings.filter((finding) => !fails(finding, failOn)).map(describe);
  const gaps = image.gaps.map(({ probe, path, reason }) => `gap ${probe}${path ? ` ${path}` : ''}: ${reason}`);
  const outcome = failing[0]
    ? element('failure', `${plural(failing.length, 'finding')}, such as ${failing[0].check} ${subjectOf(failing[0])}`, [
        ...gaps,
        ...failing.map(describe),
      ])
    : element('error', `incomplete: ${image.gaps[0]?.reason}`, gaps);
  return `    <testcase classname="${markup(image.id)}" name="${markup(labelOf(image))}">${outcome}${element('system-out', undefined, others)}</testcase>`;
}

function render(report: Report): string {
  const { images, summary, failOn } = report;
  const totals = `name="audit-cleanroom" tests="${summary.images}" failures="${summary.failed}" errors="${summary.incomplete}"`;
  const cases = images.map((image) => testCase(image, failOn));
  const ids = images.flatMap((image) => (image.imageId ? `${labelOf(image)} is ${image.imageId}` : []));
  const remarks = [...remarksOf(report, 10), ...ids];
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite ${totals}>`,
    ...cases,
    ...(remarks.length > 0 ? [`    ${element('system-out', undefined, remarks)}`] : []),
    '  </testsuite>',
    '</testsuites>',
    '',
  ].join('\n');
}

export const junit: Format = { file: 'report.junit.xml', signature: /<testsuites name="audit-cleanroom"/, render };

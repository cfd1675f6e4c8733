import { brief } from '../../scripts/lib/samples.mjs';
import { summarise } from '../../src/report/verdict.js';

/** Adds the report, and its first image's findings and gaps in short form. */
export function withReport(result) {
  if (!result.stdout) throw new Error(`no report (exit ${result.code}): ${result.stderr}`);
  const report = JSON.parse(result.stdout);
  const [image] = report.images;
  const gaps = image.gaps.map(({ probe, path }) => [probe, path].filter(Boolean).join(' '));
  return { ...result, report, image, findings: image.findings.map(brief).sort(), gaps };
}

/** A report of a large fleet, made from one real image's: a test of a format needs no more engine time than that. */
export function fleetFrom(report, count, vary = () => ({})) {
  const images = Array.from({ length: count }, (_, at) => ({
    ...report.images[0],
    target: `acme/task-${at}:v1`,
    id: `acme/task-${at}`,
    ...vary(at),
  }));
  return { ...report, images, summary: summarise(images) };
}

export const PASSED = { status: 'passed', findings: [] };
export const INCOMPLETE = {
  status: 'incomplete',
  findings: [],
  gaps: [{ probe: 'start', reason: 'the entrypoint exited with status 1', fingerprint: '1' }],
};

/** As a file's name, it tries to become a tag, a link, a log command or a terminal's escape. */
export const HOSTILE = '<img src=x onerror=alert(1)>]]><!--`[a](b)|@me\n::error::\x1b[2J##[error]\u202e';

export const listed = (severity, check, ...paths) => paths.map((path) => `${severity} ${check} ${path}`).sort();

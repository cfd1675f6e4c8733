import type { Severity } from '../task/policy.js';
import { fails, type ImageReport, type Report, type Status } from './report.js';

export function statusOf({ findings, gaps }: Pick<ImageReport, 'findings' | 'gaps'>, failOn: Severity): Status {
  if (findings.some((finding) => fails(finding, failOn))) return 'failed';
  return gaps.length > 0 ? 'incomplete' : 'passed';
}

export function summarise(images: ImageReport[]): Report['summary'] {
  const count = (status: Status): number => images.filter((image) => image.status === status).length;
  return {
    images: images.length,
    passed: count('passed'),
    failed: count('failed'),
    incomplete: count('incomplete'),
    gaps: images.reduce((sum, { gaps }) => sum + gaps.length, 0),
  };
}

import type { Finding, ImageReport } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import type { TaskSource } from '../repair/task-source.js';
import type { Services } from './services.js';

/** The source of an image that has findings. The Dockerfile parser is loaded only now, as it would slow every start. */
export async function sourceOfTask(
  { recipe }: TargetSpec,
  report: ImageReport,
  { secrets }: Services,
): Promise<TaskSource | undefined> {
  if (!recipe || report.findings.length === 0) return undefined;
  const { TaskSource } = await import('../repair/task-source.js');
  return TaskSource.open(recipe, report.layers ?? [], secrets.redactor.text);
}

/** It comes after the cache, since a comment in the Dockerfile moves a line and leaves the image as it is. */
export async function withSourceLines(report: ImageReport, spec: TargetSpec, services: Services): Promise<ImageReport> {
  const task = await sourceOfTask(spec, report, services);
  const located = (finding: Finding): Finding => {
    const source = task?.lineOf(finding);
    return source ? { ...finding, source } : finding;
  };
  return task ? { ...report, findings: report.findings.map(located) } : report;
}

import type { Finding } from '../checks/finding.js';
import type { TaskSource } from '../repair/task-source.js';
import type { ImageReport } from '../report/report.js';
import type { Task } from '../task/task.js';
import type { Services } from './services.js';

/** The source of an image that has findings. The Dockerfile parser is loaded only now, as it would slow every start. */
export async function sourceOfTask(
  { recipe }: Task,
  report: ImageReport,
  { secrets }: Services,
): Promise<TaskSource | undefined> {
  if (!recipe || report.findings.length === 0) return undefined;
  const { TaskSource } = await import('../repair/task-source.js');
  return TaskSource.open(recipe, report.layers ?? [], secrets.redactor.text);
}

/** It comes after the cache, since a comment in the Dockerfile moves a line and leaves the image as it is. */
export async function withSourceLines(report: ImageReport, task: Task, services: Services): Promise<ImageReport> {
  const taskSource = await sourceOfTask(task, report, services);
  const located = (finding: Finding): Finding => {
    const source = taskSource?.lineOf(finding);
    return source ? { ...finding, source } : finding;
  };
  return taskSource ? { ...report, findings: report.findings.map(located) } : report;
}

import type { Finding, LayerRef } from '../checks/finding.js';
import type { TaskSource } from '../repair/task-source.js';
import type { ImageReport } from '../report/report.js';
import { allServices } from '../task/services.js';
import type { Service, Task } from '../task/task.js';
import type { Services } from './services.js';

/** The source of an image that has findings. The Dockerfile parser is loaded only now, as it would slow every start. */
export async function sourceOfImage(
  { recipe }: Service,
  layers: LayerRef[] | undefined,
  { secrets }: Services,
): Promise<TaskSource | undefined> {
  if (!recipe) return undefined;
  const { TaskSource } = await import('../repair/task-source.js');
  return TaskSource.open(recipe, layers ?? [], secrets.redactor.text);
}

/** It comes after the cache, since a comment in the Dockerfile moves a line and leaves the image as it is. */
export async function withSourceLines(report: ImageReport, task: Task, services: Services): Promise<ImageReport> {
  const sources = new Map<string | undefined, TaskSource | undefined>();
  for (const name of new Set(report.findings.map(({ service }) => service))) {
    const [other, ...namesakes] = report.services?.filter((each) => each.name === name) ?? [];
    const service =
      name === undefined ? task.agent.service : allServices(task).find(({ image }) => image === other?.image);
    if (service && namesakes.length === 0)
      sources.set(name, await sourceOfImage(service, (other ?? report).layers, services));
  }
  const located = (finding: Finding): Finding => {
    const source = sources.get(finding.service)?.lineOf(finding);
    return source ? { ...finding, source } : finding;
  };
  return { ...report, findings: report.findings.map(located) };
}

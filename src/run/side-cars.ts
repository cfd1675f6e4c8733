/** Another service is not started. But where it has only its image, it can serve no file that the image lacks. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Finding } from '../checks/finding.js';
import { concernsAnswer } from '../report/broad-entries.js';
import type { ImageResult } from '../report/image-report.js';
import type { ImageReport } from '../report/report.js';
import type { PasswordDigest } from '../scan/entry.js';
import type { SideCar, Task } from '../task/task.js';
import type { GapDraft } from '../util/gaps.js';
import { baseName } from '../util/paths.js';
import { digestOf } from '../util/text.js';
import type { Services } from './services.js';

/** What the task says of the agent's container does not hold for this one, and excuses nothing in it. */
function specOf(task: Task, { name, build }: SideCar): Task {
  return {
    ...task,
    ...{ id: `${task.id}/${name}`, image: `${task.image}-${digestOf(name, 8)}`, build, sideCars: undefined },
    ...{ user: 'root', workdir: undefined, env: {}, watch: [], mounts: [], gaps: [] },
    ...{ allow: [], fleetAllow: [], severity: [] },
  };
}

function withoutStart(services: Services): Services {
  const answersOf: Services['answersOf'] = (task) => {
    const answers = services.answersOf(task);
    const { brief } = answers;
    return {
      ...answers,
      brief: brief && { ...brief, recipe: undefined, digest: digestOf([brief.digest, 'no recipe']) },
    };
  };
  return { ...services, job: { mode: 'no-start' }, options: { ...services.options, prove: false }, answersOf };
}

const mayLeak = (finding: Finding): boolean =>
  finding.severity !== 'note' &&
  (concernsAnswer(finding, {}) || ['secret', 'unread-data', 'forbidden-file'].includes(finding.check));

/** Whether the agent's own Dockerfile copies a file of this name and these bytes. It is then judged in the agent's image. */
async function isAgentsToo({ path = '', file }: Finding, task: Task, services: Services): Promise<boolean> {
  const { build } = task;
  if (!build || !file?.sha256) return false;
  const copied = services.answersOf(task).brief?.recipe?.copied ?? [];
  const alike = copied.filter(({ source }) => source.size === file.size && baseName(source.name) === baseName(path));
  for (const name of new Set(alike.map(({ source }) => source.name))) {
    const hash = createHash('sha256');
    await pipeline(createReadStream(join(build.context, name)), hash);
    if (hash.digest('hex') === file.sha256) return true;
  }
  return false;
}

async function doubtsIn({ findings, gaps }: ImageReport, task: Task, services: Services): Promise<string[]> {
  const doubts: string[] = [];
  for (const finding of findings.filter(mayLeak)) {
    const { severity, check, path, name } = finding;
    if (severity === 'warning' && (await isAgentsToo(finding, task, services))) continue;
    doubts.push(`Its image has a finding of ${check} at ${path ?? name}.`);
  }
  return [...doubts, ...gaps.map(({ reason }) => `Its image was not wholly examined: ${reason}`)];
}

/** Builds and scans each side-car. The gap of a clean one goes, and that of any other says what was found. */
export async function clearSideCars(
  task: Task,
  services: Services,
  audit: (task: Task, services: Services) => Promise<ImageResult[]>,
): Promise<{ gaps: GapDraft[]; passwords: PasswordDigest[] }> {
  const doubts = new Map<string, string[]>();
  const passwords: PasswordDigest[] = [];
  for (const sideCar of services.job.mode === 'quick' ? [] : (task.sideCars ?? [])) {
    const results = await audit(specOf(task, sideCar), withoutStart(services));
    const lines = await Promise.all(results.map(({ report }) => doubtsIn(report, task, services)));
    doubts.set(sideCar.reason, lines.flat());
    passwords.push(...results.flatMap((each) => each.passwords));
  }
  const gaps = task.gaps.flatMap((gap) => {
    const lines = doubts.get(gap.reason);
    if (!lines) return gap;
    return lines.length > 0 ? { ...gap, log: { text: lines.join('\n'), variables: [] } } : [];
  });
  return { gaps, passwords };
}

/** Another service is not started. But where it has only its image, it can serve no file that the image lacks. */
import type { PasswordDigest } from '../model/entry.js';
import type { GapDraft } from '../model/gaps.js';
import type { Finding, ImageReport } from '../model/report.js';
import type { SideCar, TargetSpec } from '../model/spec.js';
import { digestOf } from '../model/text.js';
import { concernsAnswer } from '../report/broad-entries.js';
import type { ImageResult } from '../report/image-report.js';
import { nameAndSize, type Recipe } from '../task/brief.js';
import type { Services } from './services.js';

/** What the task says of the agent's container does not hold for this one, and excuses nothing in it. */
function specOf(task: TargetSpec, { name, build }: SideCar): TargetSpec {
  return {
    ...task,
    ...{ id: `${task.id}/${name}`, image: `${task.image}-${digestOf(name, 8)}`, build, sideCars: undefined },
    ...{ user: 'root', workdir: undefined, env: {}, watch: [], mounts: [], gaps: [] },
    ...{ allow: [], fleetAllow: [], severity: [] },
  };
}

function withoutStart(services: Services): Services {
  const answersOf: Services['answersOf'] = (spec) => {
    const answers = services.answersOf(spec);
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

/** A warning for a file that the agent's own Dockerfile copies too is judged in the agent's image. */
function doubtsIn({ findings, gaps }: ImageReport, recipe: Recipe | undefined): string[] {
  const isAgentsToo = ({ severity, path = '', file }: Finding): boolean =>
    severity === 'warning' &&
    (recipe?.copied.some(({ source }) => source === nameAndSize(path, file?.size ?? -1)) ?? false);
  return [
    ...findings
      .filter((each) => mayLeak(each) && !isAgentsToo(each))
      .map(({ check, path, name }) => `Its image has a finding of ${check} at ${path ?? name}.`),
    ...gaps.map(({ reason }) => `Its image was not wholly examined: ${reason}`),
  ];
}

/** Builds and scans each side-car. The gap of a clean one goes, and that of any other says what was found. */
export async function clearSideCars(
  task: TargetSpec,
  services: Services,
  audit: (spec: TargetSpec, services: Services) => Promise<ImageResult[]>,
): Promise<{ gaps: GapDraft[]; passwords: PasswordDigest[] }> {
  const doubts = new Map<string, string[]>();
  const passwords: PasswordDigest[] = [];
  for (const sideCar of services.job.mode === 'quick' ? [] : (task.sideCars ?? [])) {
    const results = await audit(specOf(task, sideCar), withoutStart(services));
    doubts.set(
      sideCar.reason,
      results.flatMap(({ report }) => doubtsIn(report, services.answersOf(task).brief?.recipe)),
    );
    passwords.push(...results.flatMap((each) => each.passwords));
  }
  const gaps = task.gaps.flatMap((gap) => {
    const lines = doubts.get(gap.reason);
    if (!lines) return gap;
    return lines.length > 0 ? { ...gap, log: { text: lines.join('\n'), variables: [] } } : [];
  });
  return { gaps, passwords };
}

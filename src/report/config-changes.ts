import type { Finding } from '../checks/finding.js';
import type { Proposal, SeverityEntry } from '../task/policy.js';
import { SEVERITIES } from '../task/policy.js';
import type { Task } from '../task/task.js';
import type { Gap } from '../util/gaps.js';
import { groupBy } from '../util/text.js';
import { entriesCovering } from './allowlist.js';
import { withParts } from './baseline.js';
import type { ConfigChange, ImageReport } from './report.js';
import { severityRules } from './severity.js';

type Silenced = NonNullable<ConfigChange['silences']>[number];

function silenced(id: string, item: Finding | Gap): Silenced {
  const { fingerprint, path } = item;
  return 'check' in item
    ? { id, check: item.check, fingerprint, path, name: item.name }
    : { id, check: 'gap', fingerprint, path };
}

function lowers(entry: SeverityEntry, task: Task, finding: Finding): boolean {
  const own = finding.defaultSeverity ?? finding.severity;
  const { severity } = severityRules({ ...task, severity: [entry] })({ ...finding, severity: own });
  return SEVERITIES.indexOf(severity) > SEVERITIES.indexOf(own);
}

function changesOf(task: Task, proposal: Proposal, images: ImageReport[], obeyed: boolean): ConfigChange[] {
  const covering = entriesCovering(proposal.allow, proposal.fleetAllow);
  const items = images.flatMap(({ id, findings, gaps, allowed }) =>
    [...withParts(findings), ...gaps, ...(obeyed ? allowed : [])].map((item) => ({ id, item })),
  );
  const uses = items.flatMap(({ id, item }) => {
    const entries = covering({ ...item, sha256: 'file' in item ? item.file?.sha256 : undefined });
    return entries.map((entry) => ({ entry, silences: silenced(id, item) }));
  });
  const byEntry = groupBy(uses, ({ entry }) => entry);
  const own = new Set(proposal.allow);
  const tasks = [task.id];
  return [
    ...Array.from(new Set([...own, ...byEntry.keys()]), (entry) => ({
      setting: 'allow',
      entry,
      tasks: own.has(entry) ? tasks : undefined,
      silences: byEntry.get(entry)?.map((use) => use.silences) ?? [],
    })),
    ...proposal.severity.map((entry) => ({
      setting: 'severity',
      entry,
      tasks,
      silences: items.flatMap(({ id, item }) =>
        'check' in item && lowers(entry, task, item) ? silenced(id, item) : [],
      ),
    })),
    ...proposal.settings.map((setting) => ({ setting, tasks })),
  ].map((change) => ({ ...change, obeyed }));
}

/** One for each setting or entry, with the tasks and findings of all that are alike. */
export function joinConfigChanges(changes: ConfigChange[]): ConfigChange[] | undefined {
  const alike = groupBy(changes, ({ setting, entry, tasks, obeyed }) =>
    JSON.stringify([setting, entry, !tasks, obeyed]),
  );
  const joined = Array.from(alike.values(), (same) => ({
    ...same[0],
    tasks: same[0].tasks && [...new Set(same.flatMap(({ tasks = [] }) => tasks))],
    silences: same[0].silences && same.flatMap(({ silences = [] }) => silences),
  }));
  return joined.length > 0 ? joined : undefined;
}

/** Each new entry and setting of the targets, with what it silences or would. */
export function configChangesOf(
  proposals: Map<Task, Proposal | undefined>,
  results: Map<Task, ImageReport[]>,
  obeyed: boolean,
): ConfigChange[] {
  const [first] = proposals.values();
  const forAll = first?.fleetAllow.map((entry) => ({ setting: 'allow', entry, silences: [], obeyed })) ?? [];
  const own = [...results].flatMap(([task, images]) => {
    const proposal = proposals.get(task);
    return proposal ? changesOf(task, proposal, images, obeyed) : [];
  });
  return [...forAll, ...own];
}

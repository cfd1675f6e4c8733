import type { CheckedDraft } from '../checks/draft.js';
import type { Finding, LayerRef } from '../checks/finding.js';
import { processesOf, type Runtime } from '../facts/runtime.js';
import type { ImageInfo } from '../image/info.js';
import type { PasswordDigest } from '../scan/entry.js';
import { passwordDigests } from '../scan/secrets/passwords.js';
import { asArgument, type Redactor, withoutGeneratedWords } from '../scan/secrets/redactor.js';
import type { Severity } from '../task/policy.js';
import { allServices } from '../task/services.js';
import type { Service, Task } from '../task/task.js';
import type { Gap, GapDraft } from '../util/gaps.js';
import { assignments, groupBy, shorten, sortedBy, uniqueBy } from '../util/text.js';
import { activityOf } from './activity.js';
import { allowlistFor, hasExpired } from './allowlist.js';
import { foldCopies } from './copies.js';
import type { AllowCandidate } from './entry-index.js';
import { type Redact, toFindings, toGap } from './findings.js';
import type { Allowed, ImageReport } from './report.js';
import { severityRules } from './severity.js';
import { statusOf } from './verdict.js';

/** What the checks made of an image. */
export interface Judgement
  extends Pick<
    ImageReport,
    | 'checks'
    | 'examined'
    | 'compared'
    | 'missingWatch'
    | 'unopened'
    | 'command'
    | 'controlsVerifier'
    | 'proof'
    | 'review'
  > {
  drafts: CheckedDraft[];
  /** Of all that the checks found, also where the mode does not report it. */
  passwords: PasswordDigest[];
  /** The step that made each layer. */
  steps?: string[];
}

/** What they made of a side-car or a verifier. */
export interface ServiceJudgement extends Pick<Judgement, 'drafts' | 'passwords' | 'steps'> {
  /** As findings name it. */
  name: string;
  service: Service;
  image: ImageInfo;
  runtime?: Runtime;
}

/** All that an image's audit came to, still with its secrets in it. */
export interface Outcome extends Judgement, Pick<ImageReport, 'tag' | 'built' | 'user'> {
  task: Task;
  image?: ImageInfo;
  runtime?: Runtime;
  others: ServiceJudgement[];
  gaps: GapDraft[];
}

export interface ImageResult {
  report: ImageReport;
  /** The passwords that were found in it. They are masked in the reports of the other images too. */
  passwords: PasswordDigest[];
}

/** A result, with what a repair needs besides. That has real values, and so is never stored or shown. */
export interface Assessment {
  result: ImageResult;
  /** The drafts behind a finding: one for each layer that has it. */
  draftsOf(finding: Pick<Finding, 'fingerprint'>): CheckedDraft[];
  redact: Redact;
}

export interface Policy {
  failOn: Severity;
  /** As `2027-06-30`. */
  today: string;
}

const LITTLE_MORE = 64;

/** The parts of an audit that show secrets. */
export type Revealing = Pick<Outcome, 'task' | 'image' | 'runtime' | 'others' | 'gaps' | 'passwords'>;

/** The texts whose secrets are at hand with their values, and so can be masked in any encoding. */
function textsOf({ task, image, runtime, others, gaps }: Revealing): string[] {
  const seen = [{ image, runtime }, ...others];
  const processes = seen.flatMap((each) =>
    each.runtime ? [each.runtime.configured, ...processesOf(each.runtime)] : [],
  );
  const variables = [
    ...allServices(task).flatMap(({ env, recipe }) => [env, recipe?.args].flatMap(assignments)),
    ...task.steps.flatMap(({ solving, testing }) => [solving.env, testing.env].flatMap(assignments)),
    ...seen.flatMap((each) => each.image?.config.Env ?? []),
    ...processes.flatMap(({ env }) => env),
    ...gaps.flatMap(({ log }) => log?.variables ?? []),
  ];
  return [
    ...new Set([
      ...variables.map(asArgument),
      ...seen.flatMap((each) => each.image?.history.map(({ createdBy }) => createdBy) ?? []),
      ...processes.map(({ argv }) => argv.join('\0')),
      ...gaps.flatMap(({ log }) => log?.text ?? []),
    ]),
  ];
}

function applyPolicy(
  outcome: Outcome,
  redact: Redact,
  withoutHash: (draft: CheckedDraft) => CheckedDraft,
  today: string,
): Pick<ImageReport, 'layers' | 'services' | 'findings' | 'allowed' | 'gaps'> & Pick<Assessment, 'draftsOf'> {
  const { task, others } = outcome;
  const allowed: Allowed[] = [];
  const entryFor = allowlistFor(task, today);
  const unlessAllowed = <T extends Finding | Gap>(item: T, candidate: AllowCandidate): T[] => {
    const entry = entryFor(candidate);
    if (!entry) return [item];
    if (hasExpired(entry, today)) {
      const field = 'message' in item ? 'message' : 'reason';
      return [{ ...item, [field]: `${item[field as keyof T]} Its allow entry expired on ${entry.expires}.` }];
    }
    allowed.push({ ...item, allowedBy: entry });
    return [];
  };

  const layersIn = ({ steps }: Pick<Judgement, 'steps'>): LayerRef[] | undefined =>
    steps?.map((step, index) => ({ index, createdBy: shorten(withoutGeneratedWords(redact(step)), 500) }));
  const layers = layersIn(outcome);
  const services = others.map((each) => ({
    name: each.name,
    image: each.service.image,
    imageId: each.image.imageId,
    layers: layersIn(each),
  }));
  const layersOf = new Map<CheckedDraft, LayerRef[]>();
  const graded = severityRules(task);
  const layersByImage = [layers, ...services.map((each) => each.layers)];
  for (const [at, { drafts }] of [outcome, ...others].entries())
    for (const draft of drafts) layersOf.set(graded(withoutHash(draft)), layersByImage[at] ?? []);
  const pairs = toFindings(layersOf, redact);
  const weak = new Set(pairs.flatMap(({ draft, finding }) => (draft.givesWay ? finding : [])));
  const byFingerprint = groupBy(pairs, ({ finding }) => finding.fingerprint);
  const unallowed = [...byFingerprint.values()].flatMap((same) => {
    const { draft, finding } = same.find((each) => !each.draft.excusedBy) ?? same[0];
    if (draft.excusedBy) {
      allowed.push({ ...finding, allowedBy: { source: 'built-in', reason: draft.excusedBy } });
      return [];
    }
    finding.holds &&= [...new Set(same.flatMap((each) => each.finding.holds ?? []))];
    return unlessAllowed(finding, { ...draft, name: draft.name ?? finding.name, fingerprint: finding.fingerprint });
  });
  const fileOf = ({ service, path }: Finding): string => `${service} ${path}`;
  const errors = new Set(
    unallowed.flatMap((each) => (each.severity === 'error' && !weak.has(each) && each.path ? fileOf(each) : [])),
  );
  // Whoever accepts that a file passes the tests need not also accept each suspicion that it might.
  const accepted = new Set(
    allowed.flatMap((each) => ('check' in each && each.proven && each.path ? fileOf(each) : [])),
  );
  const isAccepted = (each: Finding): boolean =>
    each.severity !== 'error' && each.check !== 'unread-data' && accepted.has(fileOf(each));
  const single = unallowed.filter((each) => !weak.has(each) || !(errors.has(fileOf(each)) || isAccepted(each)));
  const findings = foldCopies(single, pairs, allowed, (finding) => unlessAllowed(finding, finding));
  const allGaps = sortedBy(
    outcome.gaps.map((gap) => toGap(gap, redact)),
    ({ probe, path, reason }) => [probe, path, reason].join('\0'),
  );
  const gaps = uniqueBy(allGaps, ({ fingerprint }) => fingerprint).flatMap((gap) => unlessAllowed(gap, gap));
  const draftsOf: Assessment['draftsOf'] = ({ fingerprint }) =>
    byFingerprint.get(fingerprint)?.map(({ draft }) => draft) ?? [];
  return { layers, services: services.length > 0 ? services : undefined, findings, allowed, gaps, draftsOf };
}

/** The run's redactor, which also knows every secret that any check has found in this task. */
export function redactorOf(
  seen: Revealing,
  runRedactor: Redactor,
): { redactor: Redactor; passwords: PasswordDigest[] } {
  const values = runRedactor.secretsIn(textsOf(seen));
  const own = values.filter((value) => runRedactor.text(value) === value).flatMap(passwordDigests);
  const passwords = uniqueBy(
    [...[seen, ...seen.others].flatMap((each) => each.passwords), ...own],
    ({ digest }) => digest,
  );
  return { redactor: runRedactor.with(values, passwords), passwords };
}

/** The whole report passes through the redactor. */
export function assess(outcome: Outcome, runRedactor: Redactor, { failOn, today }: Policy): Assessment {
  const { task, image, runtime } = outcome;
  const { redactor, passwords } = redactorOf(outcome, runRedactor);
  const seen = new Map<string, string>();
  const redact: Redact = (json) => redactor.deep(json, seen);

  // A file that is little longer than a password may be one, and its hash would give that away.
  const withoutHash = (draft: CheckedDraft): CheckedDraft => {
    const { file } = draft;
    const mayBeOne = file && passwords.some(({ length }) => file.size >= length && file.size <= length + LITTLE_MORE);
    return mayBeOne ? { ...draft, file: { ...file, sha256: undefined } } : draft;
  };
  const { draftsOf, ...judged } = applyPolicy(outcome, redact, withoutHash, today);
  const report: ImageReport = {
    target: task.target,
    id: task.id,
    image: task.image && task.image !== task.target ? task.image : undefined,
    tag: outcome.tag,
    built: outcome.built,
    preset: task.preset,
    taskConfig: task.taskConfig,
    imageId: image?.imageId,
    digest: image?.digest,
    platform: image?.platform,
    user: outcome.user,
    controlsVerifier: outcome.controlsVerifier,
    status: statusOf(judged, failOn),
    checks: outcome.checks,
    examined: outcome.examined,
    compared: outcome.compared,
    leftOut: task.leftOut.length > 0 ? task.leftOut : undefined,
    watch: task.watch,
    missingWatch: outcome.missingWatch?.length ? outcome.missingWatch : undefined,
    ...judged,
    unopened: uniqueBy(
      sortedBy(outcome.unopened, ({ path }) => path),
      ({ path }) => path,
    ),
    activity: runtime?.trace && activityOf(runtime.trace, redactor),
    command: outcome.command,
    proof: outcome.proof,
    review: outcome.review,
  };
  return { result: { report: redact(report), passwords }, draftsOf, redact };
}

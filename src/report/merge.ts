import { forgetPasswords } from '../scan/secrets/passwords.js';
import { Redactor } from '../scan/secrets/redactor.js';
import { UsageError } from '../util/errors.js';
import { digestOf } from '../util/text.js';
import { reviewAllowlist } from './allowlist.js';
import { caveatsOf } from './caveats.js';
import { joinConfigChanges } from './config-changes.js';
import { toGap } from './findings.js';
import type { ImageReport, Report, Shard } from './report.js';
import { shardOf } from './shard.js';
import { summarise } from './verdict.js';

function missingImages({ list, count }: Shard, index: number): ImageReport[] {
  return shardOf(list, index, count).map(({ target, id }) => ({
    target,
    id,
    status: 'incomplete',
    checks: { ran: [], skipped: [] },
    examined: { files: 0, bytes: 0, processes: 0 },
    compared: [],
    findings: [],
    allowed: [],
    gaps: [toGap({ probe: 'shard', reason: `the report of shard ${index}/${count} is missing` })],
    unopened: [],
  }));
}

function imagesInOrder(reports: Report[], shard: Shard | undefined): ImageReport[] {
  if (!shard) return reports.flatMap(({ images }) => images);
  return Array.from({ length: shard.count }, (_, at) => {
    const [report, again] = reports.filter((each) => each.shard?.index === at + 1);
    if (again) throw new UsageError(`shard ${at + 1}/${shard.count} is given twice`);
    return report?.images ?? missingImages(shard, at + 1);
  }).flat();
}

/** The report that one run would have given. The targets of a missing shard are `incomplete` in it. */
export function mergeReports(reports: Report[]): Report {
  const [first] = reports;
  if (!first) throw new UsageError('no report to merge');
  const aspects = {
    modes: ({ mode }: Report) => mode,
    'values of --fail-on': ({ failOn }: Report) => failOn,
    '--secret-env or --decoy-env names': ({ lookedFor }: Report) => lookedFor,
    'uses of --trace': ({ traced, images }: Report) => traced ?? images.some(({ activity }) => activity),
    'uses of --prove': ({ proved }: Report) => proved,
    'models of --review': ({ reviewedBy }: Report) => reviewedBy,
    'lists of targets or numbers of shards': ({ shard }: Report) => [shard?.count, shard?.list],
  };
  for (const [what, aspectOf] of Object.entries(aspects)) {
    if (new Set(reports.map((report) => digestOf([aspectOf(report)]))).size > 1)
      throw new UsageError(`the reports come from different ${what}`);
  }
  // A shard of an earlier release does not say, and is taken as it always was.
  const asked = reports.flatMap(({ shard }) => (shard?.asked ? [shard.asked] : []));
  const differing = Object.keys(asked[0] ?? {}).find((what) => new Set(asked.map((each) => each[what])).size > 1);
  if (differing) throw new UsageError(`the shards looked for different things: they come from different ${differing}`);
  const { shard, ...shared } = first;
  const notices = [...new Set(reports.flatMap((report) => report.notices ?? []))];
  const images = imagesInOrder(reports, shard);
  const startedAt = reports.map((report) => report.startedAt).sort()[0] as string;
  const finishedAt = reports
    .map((report) => report.finishedAt)
    .sort()
    .at(-1) as string;
  const entries = reports.flatMap(({ allowlist }) => [...allowlist.unused, ...allowlist.expired]);
  const ifShared = <Key extends keyof Report>(key: Key): Report[Key] | undefined =>
    reports.every((report) => digestOf([report[key]]) === digestOf([first[key]])) ? first[key] : undefined;
  const merged: Report = {
    ...shared,
    version: ifShared('version'),
    sha256: ifShared('sha256'),
    notices: notices.length > 0 ? notices : undefined,
    configChanges: joinConfigChanges(reports.flatMap(({ configChanges = [] }) => configChanges)),
    caveats: caveatsOf(images),
    startedAt,
    finishedAt,
    summary: summarise(images),
    allowlist: reviewAllowlist(entries, images, startedAt.slice(0, 10)),
    images,
  };
  const passwords = reports.flatMap((report) => report.shard?.passwords ?? []);
  const masked = passwords.length > 0 ? new Redactor([], passwords).deep(merged) : merged;
  forgetPasswords();
  return masked;
}

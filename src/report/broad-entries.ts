/** A fingerprint or a path is the same in every image, so an entry for one task's answer would pass all the others. */

import type { Finding } from '../checks/finding.js';
import type { AllowEntry, Severity } from '../task/policy.js';
import { oncePer } from '../util/shared.js';
import { groupBy, plural } from '../util/text.js';
import { keyOfEntry } from './allowlist.js';
import { allowScopesIn, concernsAnswer } from './formats/allow-entries.js';
import { type Allowed, type ImageReport, rankOf } from './report.js';
import { statusOf } from './verdict.js';

interface Breadth {
  /** The entries at the config's top level. */
  fleetAllow: AllowEntry[];
  /** What an entry would silence in other targets of the list is unknown. */
  isPartial: boolean;
  failOn: Severity;
}

type AllowedFinding = Finding & Pick<Allowed, 'allowedBy'>;

const keysOf = oncePer((entries: AllowEntry[]) => new Set(entries.map(keyOfEntry)));

function narrowed({ source: _, ...entry }: AllowEntry, images: string): string {
  return JSON.stringify({ ...entry, images });
}

/** Gives back the findings of each entry with no `images` that silences the answers of several tasks, or may. */
export function refuseBroadEntries(
  images: ImageReport[],
  { fleetAllow, isPartial, failOn }: Breadth,
): { images: ImageReport[]; notices: string[] } {
  const unscoped = keysOf(fleetAllow);
  const isBroad = (each: Allowed): each is AllowedFinding =>
    'check' in each &&
    concernsAnswer(each, each.allowedBy) &&
    !each.allowedBy.images &&
    (each.allowedBy.source === 'preset' || unscoped.has(keyOfEntry(each.allowedBy)));
  const uses = images.flatMap((image) => image.allowed.filter(isBroad).map((item) => ({ image, item })));
  const refusals = [...groupBy(uses, ({ item }) => keyOfEntry(item.allowedBy)).values()]
    .map((same) => ({ same, tasks: new Set(same.map(({ image }) => image)).size }))
    .filter(({ tasks }) => tasks > 1 || isPartial);
  if (refusals.length === 0) return { images, notices: [] };

  const scopeOf = allowScopesIn(images);
  const refused = new Set<Allowed>(refusals.flatMap(({ same }) => same.map(({ item }) => item)));
  const reopened = (image: ImageReport): ImageReport => {
    const back = (image.allowed.filter((each) => refused.has(each)) as AllowedFinding[]).map(
      ({ allowedBy, ...finding }) => ({
        ...finding,
        message: `${finding.message} Its allow entry names no "images", and was refused.`,
        fix: `${finding.fix} To allow it in this task, write ${narrowed(allowedBy, scopeOf(image, true))}.`,
      }),
    );
    if (back.length === 0) return image;
    const findings = [...image.findings, ...back].sort((a, b) => rankOf(a) - rankOf(b));
    const allowed = image.allowed.filter((each) => !refused.has(each));
    return { ...image, findings, allowed, status: statusOf({ findings, gaps: image.gaps }, failOn) };
  };
  const notices = refusals.map(({ same: [{ image, item }], tasks }) => {
    const reach =
      tasks > 1
        ? `would silence ${item.check} in ${plural(tasks, 'task')}`
        : `may silence ${item.check} in other tasks of the list`;
    return `An allow entry with no "images" ${reach}, and was refused. Write one for each task that you have checked, as in ${narrowed(item.allowedBy, scopeOf(image, true))}.`;
  });
  return { images: images.map(reopened), notices };
}

/** From fingerprints to the entries that silence them. */
import type { Finding } from '../checks/finding.js';
import { namedTargetOf, withParts } from '../report/baseline.js';
import {
  allowScopesIn,
  exactGlobOf,
  findingsToAllow,
  isLiteralScope,
  isOfOneTask,
} from '../report/formats/allow-entries.js';
import { allowedByUser, type ImageReport, type Report } from '../report/report.js';
import type { NewEntry } from '../task/config/add-entries.js';
import { isInScope } from '../task/scope.js';
import { UsageError } from '../util/errors.js';
import type { Gap } from '../util/gaps.js';
import { groupBy } from '../util/text.js';

export interface Decision {
  fingerprints: string[];
  reason: string;
  expires?: string;
  /** Names or ids. With a report they choose among its images. */
  images?: string[];
  allImages?: boolean;
}

interface Occurrence {
  image: ImageReport;
  item: Finding | Gap;
}

const scopeText = (names: string[]): NewEntry['images'] => (names.length === 1 ? (names[0] as string) : names);

/** What a report shows as open comes first. Only where there is none of that, an entry is renewed. */
function occurrencesOf(fingerprint: string, images: ImageReport[]): Occurrence[] {
  const among = (itemsOf: (image: ImageReport) => (Finding | Gap)[]): Occurrence[] =>
    images.flatMap((image) =>
      itemsOf(image).flatMap((item) => (item.fingerprint === fingerprint ? { image, item } : [])),
    );
  const open = among(({ findings, gaps }) => [...withParts(findings), ...gaps]);
  return open.length > 0 ? open : among(allowedByUser);
}

/** Where the user names the images, no report is needed. */
export function entriesByName({ fingerprints, reason, expires, images = [], allImages }: Decision): NewEntry[] {
  return fingerprints.map((fingerprint) => ({
    fingerprint,
    images: allImages ? '*' : scopeText(images),
    reason,
    expires,
  }));
}

/** The check and the path add nothing to the fingerprint. They tell whoever reviews the config what is allowed. */
export function entriesFromReport(decision: Decision, report: Report, file: string): NewEntry[] {
  const { fingerprints, reason, expires, images: names, allImages } = decision;
  const images = report.images.filter((image) => isInScope(names, namedTargetOf(image)));
  const chosen = fingerprints.flatMap((fingerprint) => {
    const found = occurrencesOf(fingerprint, images);
    if (found.length === 0)
      throw new UsageError(`${file} has no finding or gap ${fingerprint}${names ? ` in ${names.join(', ')}` : ''}`);
    const unopened = found.find(({ image, item }) => 'probe' in item && image.checks.ran.length === 0);
    if (unopened)
      throw new UsageError(
        `${unopened.image.target} was not examined at all, so allowing its gap would pass it unseen`,
      );
    return found.flatMap(({ image, item }): Occurrence[] =>
      'check' in item ? findingsToAllow(item).map((each) => ({ image, item: each })) : [{ image, item }],
    );
  });
  const scopeOf = allowScopesIn(report.images);
  return Array.from(
    groupBy(chosen, ({ item }) => item.fingerprint),
    ([fingerprint, same]) => {
      const [{ item }] = same;
      const about = 'check' in item ? { check: item.check, path: exactGlobOf(item) } : {};
      const scopes = [...new Set(same.map(({ image }) => scopeOf(image, names !== undefined || isOfOneTask(item))))];
      const vague = allImages ? undefined : scopes.find((each) => !isLiteralScope(each));
      if (vague) throw new UsageError(`"${vague}" would not match just that image. Write its entry by hand`);
      const scope = allImages ? '*' : scopeText(scopes);
      return { fingerprint, ...about, images: scope, reason, expires };
    },
  );
}

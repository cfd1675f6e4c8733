import type { Finding } from '../../checks/finding.js';
import type { Severity } from '../../task/policy.js';
import type { Gap } from '../../util/gaps.js';
import { type Allowed, allowedByUser, fails, type ImageReport, type Report } from '../report.js';
import { allowScopesIn, allowSubjectsOf, concernsAnswer } from './allow-entries.js';
import { causeKey, causesOf, factsOf, gapKey, gapLines, stepText, subjectOf } from './causes.js';
import { safeJson } from './escape.js';
import { describeImage, type ImageDescription } from './page-image.js';
import { remarksOf } from './remarks.js';
import { repairRemarks, sourceText } from './repair.js';

const MOST_NAMES = 10;

/** A finding, a gap, or either of them allowed. Images that have the very same one share it. */
interface PageItem extends Partial<Pick<Finding, 'service' | 'known' | 'proven' | 'evidence' | 'replay' | 'fix'>> {
  /** Its position in `rows`. */
  row: number;
  severity: Severity | 'gap' | 'allowed';
  /** It fails each image that has it. */
  fails?: boolean;
  check: string;
  subject: string;
  message: string;
  fingerprint: string;
  facts?: string;
  layer?: number;
  step?: string;
  log?: string[];
  /** The paths and fingerprints of the findings that it stands for. */
  parts?: string[];
  /** For each entry that would silence it, the JSON between the braces. */
  allow?: string[];
  /** Such an entry has to name its images. */
  needsImages?: boolean;
  /** The entry that allows it, as JSON, with that entry's reason and source. */
  entry?: string;
  reason?: string;
  source?: string;
}

/** A cause, a kind of gap or an allowed finding, in all the images that have it. */
interface PageRow {
  /** Names it in the page's address. */
  key: string;
  section: 'gaps' | 'causes' | 'allowed';
  imageCount: number;
  subject?: string;
  isFolded?: boolean;
  varies?: boolean;
}

interface PageImage extends ImageDescription {
  key: string;
  /** The `images` of an allow entry for it, as JSON. */
  scope: string;
  /** The same for an entry that needs `images`, where that differs. */
  answerScope?: string;
  /** Positions in `items`. */
  items: number[];
}

export interface PageData {
  items: PageItem[];
  rows: PageRow[];
  images: PageImage[];
  /** The remarks that stand under the headline, and those at the foot. */
  leadRemarks: string[];
  remarks: string[];
}

type Unplaced = Omit<PageItem, 'row'>;

function findingItem(finding: Finding, { user }: ImageReport): Unplaced {
  const { check, severity, service, known, proven, message, evidence, replay, fix, layer, fingerprint, parts } =
    finding;
  return {
    ...{ check, severity, service, known, proven, message, evidence, replay, fix, fingerprint },
    subject: subjectOf(finding),
    facts: [factsOf(finding, user), finding.source && `from ${sourceText(finding.source)}`].filter(Boolean).join(', '),
    layer: layer?.index,
    step: stepText(layer?.createdBy ?? ''),
    parts: parts?.flatMap((part) => [subjectOf(part), part.fingerprint]),
    allow: allowSubjectsOf(finding).map((subject) => safeJson(subject).slice(1, -1)),
    needsImages: concernsAnswer(finding, { fingerprint }) || undefined,
  };
}

function gapItem(gap: Gap): Unplaced {
  const [message = '', ...log] = gapLines(gap);
  const { probe, path = '', fingerprint } = gap;
  return { severity: 'gap', check: probe, subject: path, message, fingerprint, log: log.length > 0 ? log : undefined };
}

function allowedItem(allowed: Allowed, image: ImageReport): Unplaced {
  const { source, ...entry } = allowed.allowedBy;
  return {
    ...('probe' in allowed ? gapItem(allowed) : findingItem(allowed, image)),
    ...{ severity: 'allowed', fix: undefined, allow: undefined, source },
    entry: safeJson(entry),
    reason: entry.reason || 'Its entry gives no reason.',
  };
}

class PageBuilder {
  readonly items: PageItem[] = [];
  readonly rows: PageRow[] = [];
  private readonly itemPositions = new Map<string, number>();
  private readonly rowPositions = new Map<string, number>();
  private readonly usesOfKey = new Map<string, number>();

  /** `groups` are the keys of the items that belong to it. */
  addRow(row: Omit<PageRow, 'imageCount'>, groups: string[]): number {
    for (const group of groups) this.rowPositions.set(`${row.section} ${group}`, this.rows.length);
    return this.rows.push({ ...row, key: this.uniqueKey(row.key), imageCount: 0 }) - 1;
  }

  /** Gives the item's position. A group that has no row gets one. */
  addItem(section: PageRow['section'], group: string, item: Unplaced): number {
    const row =
      this.rowPositions.get(`${section} ${group}`) ?? this.addRow({ section, key: item.fingerprint }, [group]);
    const text = JSON.stringify([row, item]);
    const position = this.itemPositions.get(text) ?? this.items.push({ ...item, row }) - 1;
    this.itemPositions.set(text, position);
    return position;
  }

  countImageOf(positions: number[]): void {
    for (const row of new Set(positions.flatMap((at) => this.rows[this.items[at]?.row ?? -1] ?? []))) row.imageCount++;
  }

  uniqueKey(key: string): string {
    const uses = (this.usesOfKey.get(key) ?? 0) + 1;
    this.usesOfKey.set(key, uses);
    return uses === 1 ? key : `${key}~${uses}`;
  }
}

/** All that the HTML page shows. It leaves no finding out, so that the search reaches each. */
export function pageDataOf(whole: Report): PageData {
  const report = { ...whole, images: whole.images.map((image) => ({ ...image, allowed: allowedByUser(image) })) };
  const page = new PageBuilder();
  for (const { finding, findings, subject, varies } of causesOf(report.images).flatMap((each) => [each, ...each.also]))
    page.addRow(
      { section: 'causes', key: finding.fingerprint, subject, varies, isFolded: findings.length > 1 },
      findings.map(causeKey),
    );
  const scopeOf = allowScopesIn(report.images);
  const images = report.images.map((image): PageImage => {
    const items = [
      ...image.findings.map((finding) =>
        page.addItem('causes', causeKey(finding), {
          ...findingItem(finding, image),
          fails: fails(finding, report.failOn),
        }),
      ),
      ...image.gaps.map((gap) => page.addItem('gaps', gapKey(gap, image), gapItem(gap))),
      ...image.allowed.map((each) =>
        page.addItem('allowed', JSON.stringify([each.fingerprint, each.allowedBy]), allowedItem(each, image)),
      ),
    ];
    page.countImageOf(items);
    const description = describeImage(image);
    const key = page.uniqueKey(description.task ?? description.name);
    const [scope, answerScope] = [safeJson(scopeOf(image, false)), safeJson(scopeOf(image, true))];
    return { ...description, key, scope, answerScope: answerScope === scope ? undefined : answerScope, items };
  });
  // After `fix` the headline counts the repaired images, which a reader must not take for the originals.
  const leadRemarks = repairRemarks(report.images, MOST_NAMES);
  const remarks = remarksOf(report, MOST_NAMES).filter((remark) => !leadRemarks.includes(remark));
  return { items: page.items, rows: page.rows, images, leadRemarks, remarks };
}

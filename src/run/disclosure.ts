/**
 * The one way out for an image's result before the run's end. A password that one image reveals may stand bare in
 * another, so until all are known a result is either written where it can be masked later, or given with no text.
 */

import type { Finding } from '../checks/finding.js';
import type { ImageResult } from '../report/image-report.js';
import type { ImageReport } from '../report/report.js';
import type { PasswordDigest } from '../scan/entry.js';
import { Redactor } from '../scan/secrets/redactor.js';
import type { Gap } from '../util/gaps.js';
import type { Queue } from '../util/queue.js';
import type { ResultsFolder } from './results-folder.js';

type FindingOutline = Pick<Finding, 'check' | 'severity' | 'place' | 'exposure' | 'fingerprint' | 'known' | 'proven'>;
type GapOutline = Pick<Gap, 'probe' | 'fingerprint'>;

/** An image's result without any path, step or message. */
export interface ImageOutline
  extends Pick<
    ImageReport,
    'target' | 'id' | 'image' | 'tag' | 'imageId' | 'digest' | 'status' | 'checks' | 'examined'
  > {
  findings: FindingOutline[];
  gaps: GapOutline[];
  allowed: (FindingOutline | GapOutline)[];
}

const outlineOfGap = ({ probe, fingerprint }: Gap): GapOutline => ({ probe, fingerprint });

function outlineOfFinding({ check, severity, place, exposure, fingerprint, known, proven }: Finding): FindingOutline {
  return { check, severity, place, exposure, fingerprint, known, proven };
}

export function outlineOf(report: ImageReport): ImageOutline {
  const { target, id, image, tag, imageId, digest, status, checks, examined } = report;
  return {
    ...{ target, id, image, tag, imageId, digest, status, checks, examined },
    findings: report.findings.map(outlineOfFinding),
    gaps: report.gaps.map(outlineOfGap),
    allowed: report.allowed.map((each) => ('probe' in each ? outlineOfGap(each) : outlineOfFinding(each))),
  };
}

function addStrings(json: unknown, strings: Set<string>): void {
  if (typeof json === 'string') strings.add(json);
  else if (json && typeof json === 'object') for (const inner of Object.values(json)) addStrings(inner, strings);
}

/** Keeps the files of `--out` free of each password that a finished image has revealed, whenever the run may stop. */
export class Disclosure {
  private readonly byDigest = new Map<string, PasswordDigest>();
  private readonly saved: { reports: ImageReport[]; key?: string }[] = [];
  /** Those of the saved reports. Few passwords stand in any, and that is soon seen here. */
  private readonly strings = new Set<string>();
  private redactor?: Redactor;

  constructor(
    private readonly folder: ResultsFolder | undefined,
    private readonly inTurn: Queue,
  ) {}

  get passwords(): PasswordDigest[] {
    return [...this.byDigest.values()];
  }

  /** `key` is the one for `--resume`. */
  add(results: ImageResult[], key: string | undefined): Promise<void> {
    const own = results.flatMap(({ passwords }) => passwords);
    return this.inTurn(async () => {
      const fresh = own.filter(({ digest }) => !this.byDigest.has(digest));
      for (const password of fresh) this.byDigest.set(password.digest, password);
      if (!this.folder) return;
      if (fresh.length > 0) await this.maskSaved(new Redactor([], fresh));
      const reports = results.map(({ report }) => this.redactor?.deep(report) ?? report);
      // The folder does not hold what is needed to mask a password, so an image with one is audited again.
      const entry = { reports, key: own.length > 0 ? undefined : key };
      await this.folder.saveImages(reports, entry.key);
      this.saved.push(entry);
      addStrings(reports, this.strings);
    });
  }

  private async maskSaved(fresh: Redactor): Promise<void> {
    this.redactor = new Redactor([], this.passwords);
    const showing = new Set([...this.strings].filter((text) => fresh.showsPassword(text)));
    for (const entry of showing.size > 0 ? this.saved : []) {
      const strings = new Set<string>();
      addStrings(entry.reports, strings);
      if (![...strings].some((text) => showing.has(text))) continue;
      entry.reports = fresh.deep(entry.reports);
      addStrings(entry.reports, this.strings);
      await this.folder?.saveImages(entry.reports, entry.key);
    }
  }
}

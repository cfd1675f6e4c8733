import { type Finding, type ImageReport, type Report, SEVERITIES } from '../model/report.js';

/** Whether a report has this finding for this task. One that has grown graver, as by becoming readable, is new. */
export type Baseline = (id: string, finding: Finding) => boolean;

export function baselineOf({ images }: Pick<Report, 'images'>): Baseline {
  const rank = ({ severity }: Finding): number => SEVERITIES.indexOf(severity);
  const ranks = new Map<string, number>();
  const note = ({ id }: ImageReport, finding: Finding): void => {
    const key = `${finding.fingerprint} ${id}`;
    ranks.set(key, Math.min(ranks.get(key) ?? Infinity, rank(finding)));
  };
  for (const image of images) for (const finding of image.findings) note(image, finding);
  return (id, finding) => (ranks.get(`${finding.fingerprint} ${id}`) ?? Infinity) <= rank(finding);
}

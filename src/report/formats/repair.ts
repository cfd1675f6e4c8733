import type { SourceLine } from '../../checks/finding.js';
import { plural, someOf } from '../../util/text.js';
import type { ImageReport, LeftFinding, Repair } from '../report.js';
import { labelOf } from './causes.js';

export const sourceText = ({ file, line }: SourceLine): string => `${file}:${line}`;

const subjectOf = ({ check, path, name }: Omit<LeftFinding, 'reason'>): string =>
  `${check} ${path ?? name ?? ''}`.trim();

/** Such as "repaired as acme/task:clean". */
export function outcomeOf({ image, dryRun, actions }: Repair): string {
  if (!image) return dryRun ? 'would not be written' : 'not written';
  const deed = actions.length > 0 ? 'repaired' : 'written unchanged';
  return `${dryRun ? 'would be ' : ''}${deed} as ${image}`;
}

/** What was done and what was left, as labelled lines that still need escaping. */
export function repairLines({ actions, left }: Repair, most: number): [label: string, text: string][] {
  const capped = (label: string, lines: string[]): [string, string][] =>
    [
      ...lines.slice(0, most),
      ...(lines.length > most ? [`… and ${lines.length - most} more: see the JSON report.`] : []),
    ].map((line) => [label, line]);
  const done = actions.map(
    (each) => `${subjectOf(each)}: ${each.message}${each.source ? ` It comes from ${sourceText(each.source)}.` : ''}`,
  );
  return [
    ...capped('do', done),
    ...capped(
      'left',
      left.map((each) => `${subjectOf(each)}: ${each.reason}`),
    ),
  ];
}

/** The images that `fix` had something to do or to refuse in. */
export const withRepairs = (images: ImageReport[]): (ImageReport & { repair: Repair })[] =>
  images.flatMap(({ repair, ...image }) =>
    repair && repair.actions.length + repair.left.length > 0 ? { ...image, repair } : [],
  );

export function repairRemarks(images: ImageReport[], most: number): string[] {
  const repairs = images.flatMap(({ repair }) => repair ?? []);
  if (repairs.length === 0) return [];
  const written = repairs.filter(({ image }) => image);
  const repaired = written.filter(({ actions }) => actions.length > 0).length;
  const counts = `${plural(repaired, 'image')} repaired, ${written.length - repaired} unchanged, ${images.length - written.length} not written`;
  const secrets = images.flatMap((image) =>
    (image.repair?.actions ?? []).flatMap(({ mustRevoke, path, name }) =>
      mustRevoke ? `${path ?? name} in ${labelOf(image)}` : [],
    ),
  );
  return [
    repairs[0]?.dryRun
      ? `--dry-run wrote nothing, and the findings are the originals'. The plan: ${counts}.`
      : `fix: ${counts}.`,
    ...(secrets.length > 0
      ? [
          `A secret that is taken out must still be revoked, since the original image has it: ${someOf([...new Set(secrets)], most)}.`,
        ]
      : []),
  ];
}

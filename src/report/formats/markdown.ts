import type { Finding } from '../../checks/finding.js';
import { plural, shorten, someOf } from '../../util/text.js';
import type { ImageReport, Repair, Report } from '../report.js';
import {
  type Cause,
  causesOf,
  exampleNote,
  factsOf,
  gapGroupsOf,
  gapLines,
  gradeOf,
  labelOf,
  notPassed,
  stepText,
  subjectOf,
  summaryText,
} from './causes.js';
import { plain } from './escape.js';
import type { Format } from './format.js';
import { replayLines } from './proof.js';
import { mostImportant } from './ranking.js';
import { remarksOf } from './remarks.js';
import { outcomeOf, repairLines, sourceText, withRepairs } from './repair.js';

/** A comment on GitHub may have 65,536 characters. */
const ROOM = { causes: 30_000, gaps: 9000, repairs: 6000, names: 7000, remark: 2000, remarks: 8000, ids: 3000 };
const MOST_CAUSES = 100;
const MOST_FILES = 10;

/** Nothing in it can become a tag, a link, emphasis, a mention or a formula. */
function prose(text: string): string {
  return plain(text)
    .replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\\`*_[\]|~$]|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/@|(?<!&)#(?=\d)/g, '$&&#8203;');
}

const code = (text: string): string => (/[`<|\]]|^\s*$/.test(text) ? prose(text) : `\`${plain(text)}\``);

const moreOf = (count: number, noun: string): string =>
  `… and ${plural(count, `more ${noun}`)}: see the JSON or HTML report.`;

/** As many as fit, and a line for the rest. */
function fitting(parts: string[], room: number, noun: string): string[] {
  let used = 0;
  const count = parts.findIndex((part) => {
    used += Buffer.byteLength(part) + 2;
    return used > room;
  });
  return count < 0 ? parts : [...parts.slice(0, count), moreOf(parts.length - count, noun)];
}

function imageList(images: ImageReport[], opening = 'In'): string {
  const names = fitting(
    images.map((image) => code(labelOf(image))),
    ROOM.names,
    'image',
  ).join(', ');
  return images.length <= 5
    ? `- ${opening} ${names}`
    : `\n<details><summary>${opening} ${plural(images.length, 'image')}</summary>\n\n${names}\n\n</details>`;
}

function alsoLines({ finding }: Cause, { fix }: Finding): string[] {
  const advice = finding.fix === fix ? '' : ` ${finding.fix.replace(`${fix} `, '')}`;
  const evidence = (finding.evidence ?? []).map((line) => `  - ${code(line)}`);
  return [`- Also ${gradeOf(finding)}, ${prose(finding.check)}: ${prose(finding.message + advice)}`, ...evidence];
}

function causeText(cause: Cause): string {
  const { finding, findings, subject, images, varies, also } = cause;
  const files = [...new Set(findings.map(subjectOf))].map((path) => code(shorten(path, 300)));
  const facts = factsOf(finding, images[0]?.user);
  return [
    `### ${gradeOf(finding)}: ${prose(finding.check)} ${code(shorten(subject, 300))}\n`,
    ...(findings.length > 1 ? [`- Files: ${someOf(files, MOST_FILES)}`] : []),
    ...(varies ? [`- Note: ${prose(exampleNote(cause))}`] : []),
    `- ${findings.length > 1 ? 'First' : 'What'}: ${prose(finding.message)}`,
    ...(finding.evidence ?? []).map((line) => `  - ${code(line)}`),
    ...(finding.replay?.length ? ['- Replay:', ...replayLines(finding, 10).map((line) => `  - ${code(line)}`)] : []),
    ...(facts ? [`- File: ${prose(facts)}`] : []),
    ...(finding.layer?.createdBy ? [`- Step: ${code(shorten(stepText(finding.layer.createdBy), 200))}`] : []),
    ...(finding.source ? [`- Line: ${code(sourceText(finding.source))}`] : []),
    `- Fix: ${prose(finding.fix)}`,
    ...also.flatMap((other) => alsoLines(other, finding)),
    imageList(images),
  ].join('\n');
}

function repairText(image: ImageReport & { repair: Repair }): string {
  const { repair } = image;
  const diff = repair.diff?.trimEnd().split(/\r?\n/) ?? [];
  return [
    `### fix: ${code(labelOf(image))}, ${prose(outcomeOf(repair))}\n`,
    ...repairLines(repair, MOST_FILES).map(([label, text]) => `- ${label === 'left' ? 'Left: ' : ''}${prose(text)}`),
    // An indented block has no fence that a file's name could close.
    ...(diff.length > 0 ? ['\nTo keep it out of the next build:\n', ...diff.map((line) => `    ${plain(line)}`)] : []),
  ].join('\n');
}

/** The most important ones that fit, and a line for the rest. */
function causeTexts(causes: Cause[]): string[] {
  const texts = new Map<Cause, string>();
  for (let count = Math.min(causes.length, MOST_CAUSES); ; count--) {
    const shown = mostImportant(causes, count).map((cause) => {
      if (!texts.has(cause)) texts.set(cause, causeText(cause));
      return texts.get(cause) as string;
    });
    if (Buffer.byteLength(shown.join('\n\n')) > ROOM.causes) continue;
    return count < causes.length ? [...shown, moreOf(causes.length - count, 'cause')] : shown;
  }
}

function imageIds(images: ImageReport[]): string[] {
  const lines = images.flatMap((image) => (image.imageId ? `- ${code(labelOf(image))}: ${code(image.imageId)}` : []));
  const list = fitting(lines, ROOM.ids, 'image').join('\n');
  return lines.length > 1 ? [`<details><summary>Image ids</summary>\n\n${list}\n\n</details>`] : lines;
}

function render(report: Report): string {
  const { failed, incomplete } = report.summary;
  const gaps = gapGroupsOf(report.images).map(({ gap, images }) => {
    const [reason = '', ...log] = gapLines(gap);
    const why = [`- Why: ${prose(reason)}`, ...log.map((line) => `  - ${code(line)}`)].join('\n');
    return `### incomplete: ${prose(gap.probe)} ${code(gap.path ?? '')}\n\n${why}\n${imageList(images)}`;
  });
  const causes = causesOf(report.images);
  const unpassed = notPassed(report, causes);
  const lists = (['failed', 'incomplete'] as const).flatMap((status) => {
    const images = unpassed.filter((image) => image.status === status);
    return images.length > 0 && report.images.length > 1
      ? imageList(images, status === 'failed' ? 'Failed:' : 'Incomplete:').trim()
      : [];
  });
  const blocks = [
    `## audit-cleanroom: ${failed ? '❌ failed' : incomplete ? '⚠️ incomplete' : '✅ passed'}`,
    summaryText(report),
    ...lists,
    ...causeTexts(causes),
    ...fitting(gaps, ROOM.gaps, 'gap'),
    ...fitting(withRepairs(report.images).map(repairText), ROOM.repairs, 'repair'),
    ...fitting(
      remarksOf(report, 10).map((remark) => shorten(prose(remark), ROOM.remark)),
      ROOM.remarks,
      'remark',
    ),
    ...imageIds(report.images),
  ];
  return `${blocks.join('\n\n')}\n`;
}

export const markdown: Format = { file: 'report.md', signature: /^## audit-cleanroom: /, render };

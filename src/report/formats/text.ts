import pc from 'picocolors';
import type { Finding } from '../../checks/finding.js';
import { plural, shorten, someOf } from '../../util/text.js';
import { fails, type ImageReport, type Report } from '../report.js';
import { activityLines, commandEnding } from './activity.js';
import { AllowCommands } from './allow-commands.js';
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
  shortId,
  stepText,
  subjectOf,
  summaryText,
  tally,
} from './causes.js';
import { plain } from './escape.js';
import type { Format, RenderOptions } from './format.js';
import { proofText, replayLines } from './proof.js';
import { mostImportant } from './ranking.js';
import { remarksOf } from './remarks.js';
import { outcomeOf, repairLines, sourceText, withRepairs } from './repair.js';
import { watchRemarks } from './task-remarks.js';

type Colors = ReturnType<typeof pc.createColors>;

const WIDTH = 120;
/** What keeps the report of a large fleet within two screens. `--verbose` lifts each. */
const MOST = {
  imageRows: 30,
  causesInFull: 8,
  causes: 30,
  gapGroups: 8,
  nameLines: 48,
  restLines: 6,
  repairs: 10,
  remarks: 10,
  activity: 40,
};

const MOST_IN_ONE_LINE = 3;

/** Nothing was found, done or proposed, and the config needs no care. */
function isClean({ images, mode, allowlist, configChanges = [] }: Report): boolean {
  return (
    mode !== 'run' &&
    [configChanges, allowlist.unused, allowlist.expired, withRepairs(images)].every(({ length }) => length === 0) &&
    images.every(({ findings, gaps }) => findings.length + gaps.length === 0) &&
    watchRemarks(images, 1).length === 0
  );
}

export function statusMark(status: ImageReport['status'], colors: Colors): string {
  return { passed: colors.green('✓'), failed: colors.red('✗'), incomplete: colors.yellow('?') }[status];
}

class TextReport {
  private readonly lines: string[] = [];
  private readonly named = new Set<ImageReport>();
  private readonly colors: Colors;
  private readonly commands: AllowCommands;
  private readonly most: typeof MOST;
  private lacksCommand = false;

  constructor(
    private readonly report: Report,
    { color = false, verbose, caller }: RenderOptions,
  ) {
    this.commands = new AllowCommands(report, caller);
    this.colors = pc.createColors(color);
    this.most = verbose ? (Object.fromEntries(Object.keys(MOST).map((key) => [key, Infinity])) as typeof MOST) : MOST;
  }

  render(): string {
    const { report, most, colors, lines } = this;
    if (most.remarks < Infinity && isClean(report)) this.addCleanRun();
    else this.addFindings();
    const paint = report.summary.failed ? colors.red : report.summary.incomplete ? colors.yellow : colors.green;
    return `${[...lines, paint(colors.bold(summaryText(report)))].join('\n')}\n`;
  }

  /** Two lines: what passed, and what that means. */
  private addCleanRun(): void {
    const { report, colors, lines } = this;
    const names = report.images.map((image) => `${labelOf(image)} (${shortId(image.imageId ?? '')})`);
    if (names.length === 1) this.addImageRows();
    else if (names.length > 1) lines.push(`${statusMark('passed', colors)} ${plain(someOf(names))}`);
    const remarks = remarksOf(report, MOST_IN_ONE_LINE, true);
    if (remarks.length > 0) lines.push(colors.dim(plain(remarks.join(' '))));
  }

  private addFindings(): void {
    const { report, most, colors, lines } = this;
    if (report.mode === 'run' || most.activity === Infinity) for (const image of report.images) this.addActivity(image);
    const causes = causesOf(report.images, most.causes < Infinity);
    const gaps = gapGroupsOf(report.images);
    const inFull = report.images.length > most.imageRows ? most.causesInFull : most.causes;
    const shown = mostImportant(causes, most.causes);
    const detailed = new Set(mostImportant(shown, inFull));
    const longLists = [...detailed, ...gaps.slice(0, most.gapGroups)].filter(({ images }) => images.length > 10);
    const nameLines = Math.max(2, most.nameLines / Math.max(longLists.length, 1));
    for (const cause of detailed) this.addCause(cause, nameLines);
    for (const cause of shown.filter((each) => !detailed.has(each))) {
      const also = cause.also.map(({ finding }) => `also ${finding.check}, `).join('');
      lines.push(`${this.heading(cause)}  ${colors.dim(`${also}in ${plain(someOf(cause.images.map(labelOf), 1))}`)}`);
      this.named.add(cause.images[0] as ImageReport);
    }
    for (const { gap, images } of gaps.slice(0, most.gapGroups)) {
      lines.push(
        `${colors.yellow(colors.bold('gap'))}  ${plain([gap.probe, gap.path ?? ''].join('  ').trim())}  ${colors.dim(gap.fingerprint)}`,
      );
      const [reason = '', ...log] = gapLines(gap);
      this.addField('why', reason);
      for (const [at, line] of log.entries()) this.addField(at === 0 ? 'log' : '', `| ${line}`);
      this.addImages(images, nameLines);
    }
    const omitted = Math.max(0, causes.length - most.causes) + Math.max(0, gaps.length - most.gapGroups);
    if (omitted > 0) lines.push(`… and ${plural(omitted, 'more cause')}: see --verbose or --format json.`);
    if (lines.at(-1)) lines.push('');
    this.addRepairs();
    if (report.images.length <= most.imageRows) {
      this.addImageRows();
      lines.push('');
    } else this.addUnnamed(notPassed(report, causes));
    if (this.lacksCommand)
      lines.push(
        colors.dim(
          plain(`To allow a finding, by the fingerprint that --verbose shows for each: ${this.commands.general()}`),
        ),
      );
    for (const remark of remarksOf(report, most.remarks)) lines.push(colors.dim(plain(remark)));
  }

  private addActivity(image: ImageReport): void {
    const { lines, most, colors } = this;
    if (!image.activity) return;
    const all = activityLines(image.activity, most.activity === Infinity);
    lines.push(colors.bold(`Activity in ${plain(labelOf(image))}`));
    for (const line of all.slice(0, most.activity)) lines.push(`  ${plain(shorten(line, 300))}`);
    if (all.length > most.activity) lines.push(`  … and ${all.length - most.activity} more: see --verbose.`);
    lines.push(...(image.command ? [commandEnding(image.command), ''] : ['']));
  }

  private heading({ finding, subject }: Cause): string {
    const { red, yellow, cyan, bold, dim } = this.colors;
    const paint = finding.known ? dim : { error: red, warning: yellow, note: cyan }[finding.severity];
    return `${paint(bold(gradeOf(finding)))}  ${finding.check}  ${bold(plain(shorten(subject, 300)))}`;
  }

  private addCause(cause: Cause, nameLines: number): void {
    const { finding, findings, images } = cause;
    const isFolded = findings.length > 1;
    this.lines.push(`${this.heading(cause)}  ${isFolded ? '' : this.colors.dim(finding.fingerprint)}`.trimEnd());
    if (isFolded) this.addField('files', someOf([...new Set(findings.map(subjectOf))], this.most.remarks));
    this.addField('note', exampleNote(cause));
    this.addField(isFolded ? 'first' : 'what', finding.message);
    for (const [at, line] of (finding.evidence ?? []).entries()) this.addField(at === 0 ? 'shown' : '', `| ${line}`);
    for (const [at, line] of replayLines(finding, this.most.remarks).entries())
      this.addField(at === 0 ? 'run' : '', line);
    this.addField('file', factsOf(finding, images[0]?.user));
    if (finding.layer)
      this.addField('step', `${shorten(stepText(finding.layer.createdBy), 200)} (layer ${finding.layer.index})`.trim());
    if (finding.source) this.addField('line', sourceText(finding.source));
    this.addField('fix', finding.fix);
    for (const { finding: other } of cause.also) {
      this.addField('also', [gradeOf(other), other.check, ...(isFolded ? [] : [other.fingerprint])].join('  '));
      this.addField('', other.message);
      for (const line of other.evidence ?? []) this.addField('', `| ${line}`);
      if (other.fix !== finding.fix) this.addField('', other.fix.replace(`${finding.fix} `, ''));
    }
    const all = [cause, ...cause.also].flatMap((each) => each.findings);
    this.addAllowCommand(
      all.filter((each) => fails(each, this.report.failOn)),
      images,
    );
    this.addImages(images, nameLines);
  }

  /** A large fleet has no room for a command under each cause. */
  private addAllowCommand(items: Finding[], images: ImageReport[]): void {
    if (items.length === 0 || this.report.mode === 'run') return;
    const command = this.report.images.length <= this.most.imageRows && this.commands.for(items, images);
    if (command) this.addField('allow', command);
    else this.lacksCommand = true;
  }

  private addRepairs(): void {
    const { lines, most, colors } = this;
    const images = withRepairs(this.report.images);
    for (const image of images.slice(0, most.repairs)) {
      const { repair } = image;
      lines.push(`${colors.bold('fix')}  ${plain(labelOf(image))}  ${plain(outcomeOf(repair))}`);
      for (const [label, text] of repairLines(repair, most.remarks)) this.addField(label, text);
      if (repair.diff)
        lines.push('', 'To keep it out of the next build:', ...repair.diff.trimEnd().split(/\r?\n/).map(plain));
      lines.push('');
    }
    if (images.length > most.repairs)
      lines.push(`… and ${plural(images.length - most.repairs, 'more repair')}: see --verbose or --format json.`, '');
  }

  private addField(label: string, value: string): void {
    if (value) this.lines.push(`  ${this.colors.dim(label.padEnd(5))} ${plain(value)}`);
  }

  private addImages(images: ImageReport[], mostLines: number): void {
    const rows = this.nameRows(images.length > 1 ? `${plural(images.length, 'image')}:` : '', images, mostLines);
    for (const [index, row] of rows.entries())
      this.lines.push(`  ${this.colors.dim((index ? '' : 'in').padEnd(5))} ${row}`);
    this.lines.push('');
  }

  /** Of a large fleet: the images that did not pass, and that no cause or gap above had room for. */
  private addUnnamed(images: ImageReport[]): void {
    for (const status of ['failed', 'incomplete'] as const) {
      const rest = images.filter((image) => image.status === status && !this.named.has(image));
      if (rest.length === 0) continue;
      const rows = this.nameRows(`Also ${status}:`, rest, this.most.restLines);
      this.lines.push(...rows.map((row, at) => (at > 0 ? `  ${row}` : row)), '');
    }
  }

  private nameRows(opening: string, images: ImageReport[], mostLines: number): string[] {
    const rows = [opening];
    for (const [position, image] of images.entries()) {
      const name = plain(labelOf(image));
      const row = `${rows.at(-1)} ${name}`.trim();
      if (row.length <= WIDTH - 8 || position === 0) rows[rows.length - 1] = row;
      else if (rows.length < mostLines) rows.push(name);
      else return [...rows, `… and ${images.length - position} more: see --verbose or --format json.`];
      this.named.add(image);
    }
    return rows;
  }

  private addImageRows(): void {
    const rows = this.report.images.map((image) => ({ image, name: plain(labelOf(image)) }));
    const width = Math.min(60, Math.max(...rows.map(({ name }) => name.length)));
    const statusWidth = Math.max(...rows.map(({ image }) => image.status.length));
    for (const { image, name } of rows) {
      const { imageId = '', status, proof } = image;
      const id = this.colors.dim(plain(rows.length > 1 ? shortId(imageId).padEnd(12) : imageId));
      const results = [tally(image), proof && this.colors.dim(plain(proofText(image)))];
      const detail = [status.padEnd(statusWidth), ...(rows.length > 1 ? [id, ...results] : [...results, id])]
        .filter(Boolean)
        .join('  ')
        .trim();
      this.lines.push(`${statusMark(image.status, this.colors)} ${name.padEnd(width)}  ${detail}`);
    }
  }
}

export const text: Format = {
  file: 'report.txt',
  signature: /^[\d,]+ images?: \d+ passed, \d+ failed, \d+ incomplete/m,
  render: (report, options) => new TextReport(report, options).render(),
};

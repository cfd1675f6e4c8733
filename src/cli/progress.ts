import pc from 'picocolors';
import { labelOf } from '../report/formats/causes.js';
import { plain } from '../report/formats/escape.js';
import { statusMark } from '../report/formats/text.js';
import type { Activity, BuildProgress, Progress } from '../run/options.js';
import { durationText, sizeText, someOf } from '../util/text.js';
import { usesColor } from './terminal.js';
import { timeLeft } from './time-left.js';

const isInteractive = process.stderr.isTTY && !process.env.CI && process.env.TERM !== 'dumb';
// Loading it takes 50 ms, which a log has no use for.
const logUpdate = isInteractive ? await import('log-update') : undefined;

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

const STAGES = [
  'pulling',
  'building',
  'exporting',
  'observing',
  'judging',
  'reviewing',
  'proving',
  'repairing',
] as const;
/** A log gets a line after so many milliseconds with none. The wait doubles up to the longest. */
const SILENCE = { first: 2000, longest: 30_000 };

/** Such as "exporting 12, observing 8; 570 MB exported, 310 MB scanned". */
function activityText(activity: Activity | undefined): string {
  if (!activity) return 'reading the targets';
  const { exportedBytes: exported, scannedBytes: scanned } = activity;
  const stages = STAGES.flatMap((stage) => (activity[stage] > 0 ? `${stage} ${activity[stage]}` : []));
  const sizes = Object.entries({ exported, scanned }).flatMap(([verb, bytes]) =>
    bytes > 0 ? `${sizeText(bytes)} ${verb}` : [],
  );
  return [stages.join(', '), sizes.join(', ')].filter(Boolean).join('; ') || 'opening images';
}

/** On a terminal, lines that are redrawn; elsewhere, a plain line for each image and each silence. On standard error. */
export class ProgressDisplay {
  private readonly started = performance.now();
  private readonly counts = { passed: 0, failed: 0, incomplete: 0 };
  private readonly colors = pc.createColors(usesColor(process.stderr));
  private readonly live = logUpdate?.createLogUpdate(process.stderr, { showCursor: true });
  private readonly timer = setInterval(() => (this.live ? this.draw() : this.breakSilence()), 120).unref();
  /** When each build under way began. */
  private readonly builds = new Map<string, number>();
  private readonly ends: number[] = [];
  private latest?: Progress;
  private activity?: Activity;
  private silence = SILENCE.first;
  private loggedAt = this.started;

  readonly update = (progress: Progress): void => {
    const { image, done, total } = progress;
    this.latest = progress;
    if (image) {
      this.counts[image.status]++;
      this.ends.push(performance.now() - this.started);
    }
    if (this.live) this.draw();
    else if (image) this.log(`[${done}/${total}] ${image.status} ${plain(labelOf(image))}${this.pace(progress)}`);
  };

  readonly updateActivity = (activity: Activity): void => {
    this.activity = activity;
  };

  readonly updateBuild = ({ id, state }: BuildProgress): void => {
    const took = durationText(performance.now() - (this.builds.get(id) ?? this.started));
    if (state === 'started') this.builds.set(id, performance.now());
    else this.builds.delete(id);
    const text = { started: 'building', built: `built in ${took}`, failed: `failed after ${took}` }[state];
    if (!this.live) this.log(`[build] ${plain(id)}: ${text}`);
  };

  stop(): void {
    clearInterval(this.timer);
    this.live?.clear();
  }

  private log(line: string): void {
    process.stderr.write(`${line}\n`);
    this.loggedAt = performance.now();
  }

  private breakSilence(): void {
    if (performance.now() - this.loggedAt < this.silence) return;
    this.silence = Math.min(2 * this.silence, SILENCE.longest);
    this.log(`[${Math.round((performance.now() - this.started) / 1000)}s] ${activityText(this.activity)}`);
  }

  private pace({ total }: Progress): string {
    const estimate = timeLeft(this.ends, total, performance.now() - this.started);
    if (!estimate) return '';
    const { each, left } = estimate;
    return ` (${(60_000 / each).toFixed(each > 6000 ? 1 : 0)}/min, ${durationText(left)} left)`;
  }

  private draw(): void {
    if (!this.live || !this.latest) return;
    const frame = SPINNER[Math.floor((performance.now() - this.started) / 120) % SPINNER.length];
    const counts = (['passed', 'failed', 'incomplete'] as const).map(
      (status) => `${statusMark(status, this.colors)} ${this.counts[status]}`,
    );
    const building = this.builds.size > 0 ? `\n  building ${plain(someOf([...this.builds.keys()], 4))}` : '';
    this.live(
      `${frame} ${this.latest.done}/${this.latest.total} images  ${counts.join('  ')}${this.colors.dim(`${this.pace(this.latest)}\n  ${activityText(this.activity)}`)}${building}`,
    );
  }
}

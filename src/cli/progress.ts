import pc from 'picocolors';
import { durationText, someOf } from '../model/text.js';
import { labelOf } from '../report/formats/causes.js';
import { plain } from '../report/formats/escape.js';
import { statusMark } from '../report/formats/text.js';
import type { BuildProgress, Progress } from '../run/options.js';
import { usesColor } from './terminal.js';

const isInteractive = process.stderr.isTTY && !process.env.CI && process.env.TERM !== 'dumb';
// Loading it takes 50 ms, which a log has no use for.
const logUpdate = isInteractive ? await import('log-update') : undefined;

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** On a terminal, one line that is redrawn; elsewhere, a plain line for each image. Always on standard error. */
export class ProgressDisplay {
  private readonly started = performance.now();
  private readonly counts = { passed: 0, failed: 0, incomplete: 0 };
  private readonly colors = pc.createColors(usesColor(process.stderr));
  private readonly live = logUpdate?.createLogUpdate(process.stderr, { showCursor: true });
  private readonly timer = setInterval(() => this.draw(), 120).unref();
  /** When each build under way began. */
  private readonly builds = new Map<string, number>();
  private latest?: Progress;

  readonly update = (progress: Progress): void => {
    const { image, done, total } = progress;
    this.latest = progress;
    if (image) this.counts[image.status]++;
    if (this.live) this.draw();
    else if (image)
      process.stderr.write(`[${done}/${total}] ${image.status} ${plain(labelOf(image))}${this.pace(progress)}\n`);
  };

  readonly updateBuild = ({ id, state }: BuildProgress): void => {
    const took = durationText(performance.now() - (this.builds.get(id) ?? this.started));
    if (state === 'started') this.builds.set(id, performance.now());
    else this.builds.delete(id);
    const text = { started: 'building', built: `built in ${took}`, failed: `failed after ${took}` }[state];
    if (!this.live) process.stderr.write(`[build] ${plain(id)}: ${text}\n`);
  };

  stop(): void {
    clearInterval(this.timer);
    this.live?.clear();
  }

  private pace({ done, total }: Progress): string {
    if (done === 0 || done === total) return '';
    const each = (performance.now() - this.started) / done;
    return ` (${(60_000 / each).toFixed(each > 6000 ? 1 : 0)}/min, ${durationText(each * (total - done))} left)`;
  }

  private draw(): void {
    if (!this.live || !this.latest) return;
    const frame = SPINNER[Math.floor((performance.now() - this.started) / 120) % SPINNER.length];
    const counts = (['passed', 'failed', 'incomplete'] as const).map(
      (status) => `${statusMark(status, this.colors)} ${this.counts[status]}`,
    );
    const building = this.builds.size > 0 ? `\n  building ${plain(someOf([...this.builds.keys()], 4))}` : '';
    this.live(
      `${frame} ${this.latest.done}/${this.latest.total} images  ${counts.join('  ')}${this.colors.dim(this.pace(this.latest))}${building}`,
    );
  }
}

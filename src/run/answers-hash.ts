import { createHash } from 'node:crypto';

/** The hash is published, so it leaves out what is short enough to guess: literal answers, and files below this. */
const LEAST_BYTES = 100;

const sha256Of = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex');

/** One hash for a task's answers, whatever their names and order: `sha256sum FILES | cut -c 1-64 | sort | sha256sum`. */
export class AnswersHash {
  private readonly lines: string[] = [];

  add(file: Buffer): void {
    if (file.length >= LEAST_BYTES) this.lines.push(`${sha256Of(file)}\n`);
  }

  get value(): string | undefined {
    return this.lines.length > 0 ? sha256Of(this.lines.toSorted().join('')) : undefined;
  }
}

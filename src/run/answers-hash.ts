import { createHash } from 'node:crypto';

/** The hash is published, and of less than this it would confirm a guess at the answer. */
const LEAST_BYTES = 100;

const sha256Of = (data: Buffer | string): string => createHash('sha256').update(data).digest('hex');

/** One hash for a task's answers, whatever their names and order: `sha256sum FILES | cut -c 1-64 | sort | sha256sum`. */
export class AnswersHash {
  private readonly lines: string[] = [];
  private size = 0;

  add(answer: Buffer | string): void {
    this.lines.push(`${sha256Of(answer)}\n`);
    this.size += answer.length;
  }

  get value(): string | undefined {
    return this.size >= LEAST_BYTES ? sha256Of(this.lines.toSorted().join('')) : undefined;
  }
}

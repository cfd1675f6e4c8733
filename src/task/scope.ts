import { withoutTag } from '../image/info.js';
import { spellingsOf } from '../image/reference.js';
import { matchesWildcard } from '../util/patterns.js';
import { oncePer } from '../util/shared.js';
import { groupBy } from '../util/text.js';
import type { Task } from './task.js';

export type NamedTarget = Pick<Task, 'target' | 'id' | 'image' | 'aliases'>;

const PREFIX = /^(docker:\/\/(index\.(?=docker\.io\/))?|index\.(?=docker\.io\/))/;

const namesOf = oncePer((target: NamedTarget): string[] => {
  const spellings = [target.image, ...(target.aliases ?? [])].flatMap((name) => [name, ...spellingsOf(name)]);
  return [...new Set([target.target, target.id, ...spellings, ...spellings.map(withoutTag)])];
});

const formsOf = (pattern: string): string[] => [...new Set([pattern, pattern.replace(PREFIX, '')])];

/** Whether the `images` of an entry cover a target, however either spells the image. With none, they do. */
export function isInScope(patterns: string[] | undefined, target: NamedTarget): boolean {
  const covers = (pattern: string): boolean => namesOf(target).some((name) => matchesWildcard(pattern, name));
  return patterns?.flatMap(formsOf).some(covers) ?? true;
}

/** Entries with `images`, by how their patterns start, so that a target is not compared with each of them. */
export class ScopedEntries<Entry extends { images?: string[] }> {
  private readonly byStart: Map<string, { at: number }[]>;
  private readonly startLengths: number[];

  constructor(private readonly entries: Entry[]) {
    const starts = entries.flatMap(({ images = ['*'] }, at) =>
      images.flatMap(formsOf).map((pattern) => ({ at, start: pattern.split('*')[0] ?? '' })),
    );
    this.byStart = groupBy(starts, ({ start }) => start);
    this.startLengths = [...new Set(starts.map(({ start }) => start.length))];
  }

  /** Those that cover a target, in their order. */
  covering(target: NamedTarget): Entry[] {
    if (this.entries.length === 0) return [];
    const starts = namesOf(target).flatMap((name) => this.startLengths.map((length) => name.slice(0, length)));
    const positions = new Set(
      [...new Set(starts)].flatMap((start) => this.byStart.get(start) ?? []).map(({ at }) => at),
    );
    return [...positions]
      .sort((a, b) => a - b)
      .flatMap((at) => this.entries[at] ?? [])
      .filter(({ images }) => isInScope(images, target));
  }
}

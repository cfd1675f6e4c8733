import { UsageError } from '../../util/errors.js';
import { LIMITS } from '../../util/limits.js';
import { plural } from '../../util/text.js';
import type { Row } from './row.js';

const LONGEST_NAME = 300;

/** `count` is that of one run or shard. */
export function refuseTooMany(count: number): void {
  if (count > LIMITS.targets)
    throw new UsageError(
      `${plural(count, 'target')} are past the limit of ${plural(LIMITS.targets, 'target')} for one run: split them with --shard`,
    );
}

const namesIn = ({ fields }: Row): string =>
  [...fields.values()].filter((value) => typeof value !== 'object' && String(value).length < LONGEST_NAME).join('\n');

/** Making a task of each row takes twenty times as long as reading it, so a list that is too long is refused before. */
export function refuseLongList(rows: Row[], shards: number): void {
  if (rows.length <= LIMITS.targets * shards) return;
  refuseTooMany(Math.floor(new Set(rows.map((row) => row.name ?? namesIn(row))).size / shards));
}

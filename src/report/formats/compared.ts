import { groupBy, plural, someOf } from '../../util/text.js';
import type { ImageReport } from '../report.js';

/** What "passed" means for one image. Undefined for a stored report that does not say. */
export function comparedText({ compared }: ImageReport): string | undefined {
  return compared && (compared.length > 0 ? `Compared with ${compared.join(', ')}.` : 'No answers were compared.');
}

/** The same for a fleet, as up to two sentences. Images that could not be opened are left to their gaps. */
export function comparedRemarks(images: ImageReport[], most: number): string[] {
  const stated = images.filter(({ compared, checks }) => compared && checks.ran.length > 0);
  const without = stated.filter(({ compared }) => compared?.length === 0);
  // Each task has a commit of its own, and a task's two folders need no introduction.
  const origins = stated.flatMap(({ compared = [] }) =>
    compared.map((each) =>
      each.replace(/(?<=^the fix commit) .*/, '').replace(/^the answer (solution|tests)$/, 'the $1'),
    ),
  );
  const counted = [...groupBy(origins, String)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([origin, { length }]) => (length === images.length ? origin : `${origin} (${plural(length, 'image')})`));
  const which =
    without.length === images.length
      ? ''
      : ` for ${someOf(
          without.map(({ target }) => target),
          Math.min(most, 3),
        )}`;
  return [
    ...(counted.length > 0 ? [`Compared with ${someOf(counted, most)}.`] : []),
    ...(without.length > 0 || (stated.length === 0 && images.some(({ compared }) => compared))
      ? [`No answers were compared${without.length > 0 ? which : ''}, so a copy of one would not be recognised.`]
      : []),
  ];
}

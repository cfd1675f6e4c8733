import { type Form, reduce, SQUEEZED, WITH_PREFIXES } from '../../scan/needles.js';
import { withoutComments } from './comments.js';
import { type NeedleList, sample } from './needle-list.js';
import type { FilePatch, LineChange } from './patch.js';

/** A change with its context, as the file reads without it and with it. Numbers are positions of needles. */
interface Sides {
  without?: number;
  with: number;
}

export interface Change extends Sides {
  /** The same where comments were stripped, if that differs. */
  stripped?: Sides;
  isCommentOnly?: boolean;
}

const LONGEST_CHANGE = 1500;
const CONTEXT_LINES = 3;

function textsOf({ before, removed, added, after }: LineChange, form: Form, path?: string): [string, string] {
  const textWith = (middle: string[]): string => {
    const lines = [...before.slice(-CONTEXT_LINES), ...middle, ...after.slice(0, CONTEXT_LINES)];
    return reduce((path ? withoutComments(lines, path) : lines).join('\n'), form);
  };
  const [old, changed] = [textWith(removed), textWith(added)];
  // Among long lines, the part around the first difference.
  let same = 0;
  while (same < old.length && old[same] === changed[same]) same++;
  const start = Math.max(0, same - LONGEST_CHANGE / 2);
  return [old.slice(start, start + LONGEST_CHANGE), changed.slice(start, start + LONGEST_CHANGE)];
}

function changeOf(change: LineChange, path: string, needles: NeedleList): Change | undefined {
  const form = [SQUEEZED, WITH_PREFIXES].find((each) => new Set(textsOf(change, each)).size > 1);
  if (!form) return undefined;
  const sidesOf = ([old, changed]: [string, string]): Sides | undefined => {
    const position = needles.add(
      changed,
      change.added.find((line) => line.trim()),
      form,
    );
    if (position === undefined) return undefined;
    // Where lines are only appended, the old text is still there afterwards.
    return { with: position, without: changed.includes(old) ? undefined : needles.add(old, undefined, form) };
  };
  const sides = sidesOf(textsOf(change, form));
  const [old, changed] = textsOf(change, form, path);
  if (!sides || old === changed) return sides && { ...sides, isCommentOnly: true };
  // What is left of a deletion among comments may be a part of the old code.
  const stripped = old.includes(changed) ? undefined : sidesOf([old, changed]);
  return stripped?.with === sides.with && stripped.without === sides.without ? sides : { ...sides, stripped };
}

export function changesOf({ path, changes }: FilePatch, needles: NeedleList): Change[] {
  return sample(changes).flatMap((change) => changeOf(change, path, needles) ?? []);
}

export const showsOldText = ({ without, stripped }: Change, found: Set<number>): boolean =>
  found.has(without ?? -1) || found.has(stripped?.without ?? -1);

/** For each change that is made, the needle that shows it. */
export function changesMade(changes: Change[], found: Set<number>): number[] {
  return changes.flatMap((change) => {
    if (found.has(change.with) && !found.has(change.without ?? -1)) return change.with;
    return change.stripped && found.has(change.stripped.with) && !showsOldText(change, found)
      ? change.stripped.with
      : [];
  });
}

/** Whether most changes are made. Where comments were stripped, only those to code can be. */
export function areMostMade(changes: Change[], found: Set<number>): boolean {
  const toCode = changes.filter(({ isCommentOnly }) => !isCommentOnly);
  return [changes, toCode].some((some) => changesMade(some, found).length > some.length / 2);
}

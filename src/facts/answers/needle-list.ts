import { SHORTEST_NEEDLE } from '../../scan/needle-table.js';
import { type Form, SQUEEZED } from '../../scan/needles.js';

export const MOST_PER_PART = 300;

/** Evenly spread, so that a copy of any part of a long file still counts. */
export const sample = <T>(items: T[], most = MOST_PER_PART): T[] =>
  items.filter((_, at) => at % Math.ceil(items.length / most) === 0);

const FEWEST_CHARACTERS = 6;

/** A row of dashes or zeros stands in many files. */
export function isVaried(text: string): boolean {
  let seen = '';
  for (const character of text) {
    if (!seen.includes(character)) seen += character;
    if (seen.length === FEWEST_CHARACTERS) return true;
  }
  return false;
}

/** A key's needles, each of them once. */
export class NeedleList {
  readonly texts: string[] = [];
  /** By position: the line or name of the answer that a needle was made from. */
  readonly spellings = new Map<number, string>();
  private readonly positions = new Map<string, number>();

  /** Takes a text that is reduced to `form`, and returns its position. One that is too short to search for has none. */
  add(text: string, spelling?: string, form: Form = SQUEEZED): number | undefined {
    if (text.length < SHORTEST_NEEDLE) return undefined;
    const needle = form.mark + text;
    const position = this.positions.get(needle) ?? this.texts.push(needle) - 1;
    this.positions.set(needle, position);
    if (spelling && !this.spellings.has(position)) this.spellings.set(position, spelling.trim());
    return position;
  }
}

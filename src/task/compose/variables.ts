import { UsageError } from '../../util/errors.js';

// https://github.com/compose-spec/compose-spec/blob/main/12-interpolation.md
const REFERENCE = /\$(?:(\$)|([A-Za-z_]\w*)|\{(?:([A-Za-z_]\w*)(?:\}|(:?)([-+?])))?)/;
const DEEPEST = 32;

// An unset variable stands as its name between two NULs until it is known where the text goes. If it were simply
// empty, `$DATA/` would read as the host's root.
export const hasUnset = (text: string): boolean => text.includes('\0');
export const dropUnset = (text: string): string => text.replace(/\0\w*\0/g, '');
export const showUnset = (text: string): string => text.replace(/\0(\w*)\0/g, '$$$1');

/** The brace that ends a default, or the line's last if they do not pair up. Compose skips what follows a `{`. */
function findClosingBrace(text: string): number | undefined {
  let open = 1;
  let last: number | undefined;
  for (const { 0: token, index } of text.matchAll(/\{.?|[}\n]/g)) {
    if (token === '\n') break;
    if (token.endsWith('}')) last = index + token.length - 1;
    open += token === '}' ? -1 : 1;
    if (open === 0) break;
  }
  return last;
}

/** Fills in variables as Compose does, from the given ones alone: a task never gets one of the caller's. */
export class Variables {
  private layers: Map<string, string>[];

  constructor(
    known: Record<string, string>,
    /** Hears the length of each value that is handed out. */
    private readonly spend?: (characters: number, place?: string) => void,
    /** Those that were asked for, and have neither a value nor a default. */
    readonly unset = new Set<string>(),
  ) {
    this.layers = [new Map(Object.entries(known))];
  }

  /** These, and then those of `fallback`, also if they are added to it later. */
  over(fallback: Map<string, string>): Variables {
    const both = new Variables({}, this.spend, this.unset);
    both.layers = [...this.layers, fallback];
    return both;
  }

  /** As `get`, but a missing one is not noted. */
  peek(name: string, place?: string): string | undefined {
    const value = this.layers.find((layer) => layer.has(name))?.get(name);
    this.spend?.(value?.length ?? 0, place);
    return value;
  }

  get(name: string): string | undefined {
    const value = this.peek(name);
    if (value === undefined) this.unset.add(name);
    return value;
  }

  /** Marks the unset ones. A malformed reference is an error if `place` says where it stands, and else stays. */
  fill(text: string, place?: string, depth = 0): string {
    let [filled, rest] = ['', text];
    for (let match = REFERENCE.exec(rest); match; match = REFERENCE.exec(rest)) {
      const [whole, dollar, bare, braced, colon, operator] = match;
      const name = bare ?? braced;
      filled += rest.slice(0, match.index);
      rest = rest.slice(match.index + whole.length);
      const end = operator ? findClosingBrace(rest) : -1;
      if (!name || end === undefined || depth > DEEPEST) {
        if (place && !dollar) throw new UsageError(`${place}: a reference to a variable is malformed`);
        filled += dollar ?? whole;
        continue;
      }
      const value = this.peek(name, place);
      const isSet = value !== undefined && !(colon && !dropUnset(value));
      if (operator === (isSet ? '+' : '-')) filled += this.fill(rest.slice(0, end), place, depth + 1);
      else if (operator !== '+') filled += value ?? this.get(name) ?? `\0${name}\0`;
      rest = rest.slice(end + 1);
    }
    return filled + rest;
  }

  expand(text: string): string {
    return dropUnset(this.fill(text));
  }
}

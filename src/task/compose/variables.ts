// https://github.com/compose-spec/compose-spec/blob/main/12-interpolation.md
const REFERENCE = /\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:(:?)([-+?])((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*))?\})/g;

/** Fills in variables as Compose does, from the given ones alone: a task never gets one of the caller's. */
export class Variables {
  private readonly known: Map<string, string>;
  private readonly missing = new Set<string>();

  constructor(known: Record<string, string>) {
    this.known = new Map(Object.entries(known));
  }

  get(name: string): string | undefined {
    if (!this.known.has(name)) this.missing.add(name);
    return this.known.get(name);
  }

  expand(text: string): string {
    return text.replace(REFERENCE, (_, dollar, bare, braced, colon, operator, word) => {
      if (dollar) return '$';
      if (operator !== '-' && operator !== '+') return this.get(bare ?? braced) ?? '';
      const value = this.known.get(braced);
      const isSet = colon ? Boolean(value) : value !== undefined;
      if (operator === '+') return isSet ? this.expand(word) : '';
      return isSet ? (value ?? '') : this.expand(word);
    });
  }

  /** Expands every string in some JSON. */
  expandAll<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (_, each) => (typeof each === 'string' ? this.expand(each) : each));
  }

  /** Those that were asked for, and have neither a value nor a default. */
  leftOut(): string[] {
    return Array.from(this.missing, (name) => `the caller's variable ${name}`);
  }
}

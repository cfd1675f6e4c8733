import jsonc, { type Node, type ParseError } from 'jsonc-parser';
import type { z } from 'zod';
import { UsageError } from '../model/errors.js';

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (const [line, letter] of [...a].entries()) {
    const next = [line + 1];
    for (let at = 0; at < b.length; at++) {
      next.push(Math.min((row[at] ?? 0) + Number(letter !== b[at]), (row[at + 1] ?? 0) + 1, (next[at] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** A hint such as ` Did you mean "watch"?`, or nothing where no known word is near. */
export function didYouMean(word: string, known: string[]): string {
  const simple = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '').slice(0, 100);
  const ranked = known.map((each) => ({ each, distance: editDistance(simple(word), simple(each)) }));
  const best = ranked.sort((a, b) => a.distance - b.distance)[0];
  return best && best.distance <= Math.max(2, word.length / 2) ? ` Did you mean "${best.each}"?` : '';
}

/** JSON with comments and trailing commas, which knows where each value stands. */
export class JsonDocument {
  readonly value: unknown;
  private readonly root: Node | undefined;

  constructor(
    private readonly text: string,
    private readonly file: string,
  ) {
    const errors: ParseError[] = [];
    try {
      this.root = jsonc.parseTree(text, errors, { allowTrailingComma: true });
    } catch {
      throw new UsageError(`${file} is nested too deeply`);
    }
    const [error] = errors;
    if (error) {
      const what = jsonc
        .printParseErrorCode(error.error)
        .replace(/\B[A-Z]/g, ' $&')
        .toLowerCase();
      throw new UsageError(
        `${this.placeOf(error.offset)}: not valid JSON: ${text.trim() ? what : 'the file is empty'}`,
      );
    }
    this.refuseRepeatedKeys(this.root);
    this.value = this.root && jsonc.getNodeValue(this.root);
  }

  parse<T>(schema: z.ZodType<T>): T {
    const result = schema.safeParse(this.value);
    if (result.success) return result.data;
    throw new UsageError(describeIssues(result.error.issues, (path) => this.locate(path)));
  }

  /** `file:line:column` of the value at a path, or of the nearest one above it. */
  locate(path: PropertyKey[]): string {
    const node = this.root && jsonc.findNodeAtLocation(this.root, path as (string | number)[]);
    if (!node && path.length > 0) return this.locate(path.slice(0, -1));
    return this.placeOf((node?.parent?.type === 'property' ? node.parent : node)?.offset ?? 0);
  }

  private placeOf(offset: number): string {
    const lines = this.text.slice(0, offset).split('\n');
    return `${this.file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  }

  /** The second would win in silence, and the first may be a `forbid`. */
  private refuseRepeatedKeys(node: Node | undefined): void {
    const seen = new Set<string>();
    for (const child of node?.children ?? []) {
      const key = child.type === 'property' ? child.children?.[0]?.value : undefined;
      if (seen.has(key)) throw new UsageError(`${this.placeOf(child.offset)}: the key "${key}" stands twice`);
      if (key !== undefined) seen.add(key);
      this.refuseRepeatedKeys(child);
    }
  }
}

type Issue = z.core.$ZodIssue;

/** Of the forms that a value may take, the one of its own type has the useful complaint. */
function innermost(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const nearest = issue.errors.find(
    (form) => !form.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
  );
  return nearest?.flatMap(innermost).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

export function describeIssues(issues: Issue[], locate: (path: PropertyKey[]) => string): string {
  const lines = issues.flatMap(innermost).map((issue) => {
    const key = issue.path
      .map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`))
      .join('')
      .replace(/^\./, '');
    const at = issue.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path;
    return [locate(at), key, issue.message.replace(/^Invalid (input|option): /, '')].filter(Boolean).join(': ');
  });
  return lines.slice(0, 10).join('\n');
}

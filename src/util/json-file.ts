import { createHash } from 'node:crypto';
import * as jsonc from 'jsonc-parser';
import type * as z from 'zod';
import { UsageError } from './errors.js';

/** JSON with comments and trailing commas, which knows where each value stands. */
export class JsonDocument {
  readonly value: unknown;
  private readonly root: jsonc.Node | undefined;

  constructor(
    private readonly text: string,
    private readonly file: string,
  ) {
    const errors: jsonc.ParseError[] = [];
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

  /** Of its text, in which each value of these keys is replaced by `null`. */
  sha256Without(keys: string[]): string {
    const hash = createHash('sha256');
    let from = 0;
    const visit = ({ type, children = [] }: jsonc.Node): void => {
      const [name, value] = children;
      if (type === 'property' && keys.includes(name?.value) && value) {
        hash.update(`${this.text.slice(from, value.offset)}null`);
        from = value.offset + value.length;
      } else children.forEach(visit);
    };
    if (this.root) visit(this.root);
    return hash.update(this.text.slice(from)).digest('hex');
  }

  private placeOf(offset: number): string {
    const lines = this.text.slice(0, offset).split('\n');
    return `${this.file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  }

  /** The second would win in silence, and the first may be a `forbid`. */
  private refuseRepeatedKeys(node: jsonc.Node | undefined): void {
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

import { withoutComments } from '../answers/comments.js';
import type { TextFile } from './script.js';

/** Its lines, less comments and docstrings. */
export function codeOf({ name, text }: TextFile): string[] {
  const body = name.endsWith('.py') ? text.replace(/^((?:#.*\n|[ \t]*\n){0,50})("""|''')[\s\S]*?\2/, '$1') : text;
  return withoutComments(body.split(/\r\n?|\n/), name).filter((line) => line.trim());
}

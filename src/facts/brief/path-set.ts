import { literalGlob, pathMatcher } from '../../util/glob.js';
import { nameOf } from '../view/file-tree.js';

/** In a pattern only `*` has a meaning. */
export const globOf = (pattern: string): string => pattern.split(/\*+/).map(literalGlob).join('*');

/** Paths as people write them: whole, only their end, or with a `*`. */
export class PathSet {
  private readonly exact: Set<string>;
  private readonly lastNames: Set<string>;
  private readonly matchesPattern: (path: string) => boolean;

  constructor(paths: string[]) {
    this.exact = new Set(paths);
    this.lastNames = new Set(paths.map(nameOf));
    const patterns = [...this.exact].filter((path) => path.includes('*'));
    this.matchesPattern = pathMatcher(patterns.map((path) => `${path.startsWith('/') ? '' : '/**/'}${globOf(path)}`));
  }

  has(path: string): boolean {
    // It is asked of each file of an image.
    if (!this.lastNames.has(nameOf(path))) return false;
    const parts = path.split('/');
    return parts.some((_, at) => this.exact.has(parts.slice(at).join('/')));
  }

  /** By more than its last name. */
  hasWithSlash(path: string): boolean {
    const parts = path.split('/');
    return parts.slice(0, -1).some((_, at) => this.exact.has(parts.slice(at).join('/'))) || this.matchesPattern(path);
  }

  /** Also by a pattern. */
  covers(path: string): boolean {
    return this.has(path) || this.matchesPattern(path);
  }
}

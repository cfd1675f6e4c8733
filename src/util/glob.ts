import { posix } from 'node:path';
import { braceExpand, Minimatch } from 'minimatch';

/** One part of a glob, between two slashes. `coversTarget`: the glob ends in `**`, or in a name without a wildcard. */
type Part =
  { kind: 'name'; matches(name: string): boolean } | { kind: 'any-depth' } | { kind: 'end'; coversTarget: boolean };

/** The positions in a glob that the names of a path have led to. Empty once nothing below can match. */
export type GlobState = number[];

const OPTIONS = { dot: true, nobrace: true, nonegate: true, nocomment: true, platform: 'linux' } as const;

const withoutEscapes = (glob: string): string => glob.replace(/\\./gs, '');
export const hasWildcard = (glob: string): boolean => /[*?[]|\(.*\|/.test(withoutEscapes(glob));

function testOf(pattern: string, noext: boolean): (name: string) => boolean {
  const compiled = new Minimatch(pattern, { ...OPTIONS, noext }).set[0]?.[0];
  return typeof compiled === 'object' ? (name) => compiled.test(name) : (name) => name === compiled;
}

/** Round brackets are text. Bash's `@(a|b)` and a bare `(a|b)` are read as a choice as well. */
function namePart(pattern: string): Part {
  const tests = [testOf(pattern, true)];
  if (pattern.includes('(')) tests.push(testOf(pattern.replace(/(?<![\\@?*+!])\((?=[^()]*\|)/g, '@('), false));
  return { kind: 'name', matches: (name) => name === pattern || tests.some((test) => test(name)) };
}

/** As it is written, and with its braces expanded. */
export const readingsOf = (glob: string): string[] => [...new Set([glob, ...braceExpand(glob)])];

function partsOf(glob: string): Part[] {
  const anchored = glob.replace(/^\*\*(?=[^/])/, '**/*').replace(/\/$/, '/**');
  const names = posix.normalize(`/${anchored}`).split('/').filter(Boolean);
  const last = names.at(-1) ?? '';
  return [
    ...names.map((name): Part => (name === '**' ? { kind: 'any-depth' } : namePart(name))),
    { kind: 'end', coversTarget: last === '**' || !hasWildcard(last) },
  ];
}

/** A glob that takes a path name by name, so that a walk can carry its state through a linked folder. Unicode forms are alike to it. */
export class Glob {
  readonly start: GlobState;
  /** The parts of each of its readings, one after another. */
  private readonly parts: Part[] = [];

  constructor(glob: string) {
    const starts: number[] = [];
    for (const reading of readingsOf(glob)) {
      starts.push(this.parts.length);
      this.parts.push(...partsOf(reading.normalize()));
    }
    this.start = this.withSkips(starts);
  }

  next(state: GlobState, name: string): GlobState {
    const reached: number[] = [];
    for (const at of state) {
      const part = this.parts[at];
      if (part?.kind === 'any-depth') reached.push(at);
      else if (part?.kind === 'name' && part.matches(name.normalize())) reached.push(at + 1);
    }
    return this.withSkips(reached);
  }

  isMatch(state: GlobState): boolean {
    return state.some((at) => this.parts[at]?.kind === 'end');
  }

  /** Whether a link that is matched so stands for what it leads to as well. */
  isWholeMatch(state: GlobState): boolean {
    return state.map((at) => this.parts[at]).some((part) => part?.kind === 'end' && part.coversTarget);
  }

  matches(path: string): boolean {
    const names = path.split('/').filter(Boolean);
    return this.isMatch(names.reduce((state, name) => this.next(state, name), this.start));
  }

  /** `**` may stand for no folder at all. */
  private withSkips(positions: number[]): GlobState {
    const all = new Set(positions);
    for (const at of all) if (this.parts[at]?.kind === 'any-depth') all.add(at + 1);
    return [...all];
  }
}

/** Matches paths in an image. Wildcards cover dotfiles and names with newlines, and a path always matches itself. */
export function pathMatcher(globs: string[]): (path: string) => boolean {
  const compiled = globs.map((glob) => new Glob(glob));
  return (path) => globs.includes(path) || compiled.some((glob) => glob.matches(path));
}

/** A glob that matches just this path. */
export function literalGlob(path: string): string {
  return path.replace(/[\\*?[\]{}()!+@|]/g, '\\$&');
}

/** Why a glob cannot match what its author meant, if so. */
export function globProblem(glob: string): string | undefined {
  const bare = withoutEscapes(glob);
  if (glob.includes('\0')) return 'no path holds a NUL';
  if (/[*?].*\/\.\.(\/|$)/s.test(bare)) return '".." cannot follow a wildcard';
  const backwards = [...bare.matchAll(/\[[!^]?(\w)-(\w)\]/g)].find(([, from = '', to = '']) => from > to);
  if (backwards) return `the range ${backwards[0]} runs backwards`;
  // Without a wildcard it may be a plain path, and a path may hold any bracket.
  if (!/[*?]/.test(bare)) return undefined;
  if (/\[[^\]/]+(\/|$)/.test(bare)) return 'a "[" is not closed; write \\[ for the character';
  if (/\{[^}]*,[^}]*$/.test(bare)) return 'a "{" is not closed; write \\{ for the character';
  return undefined;
}

/**
 * For a rule that would match nothing in silence. An entry of `allow` may name such a path, and is listed when unused.
 */
export function likelySlip(glob: string): string | undefined {
  const bare = withoutEscapes(glob);
  if (/\s$/.test(glob.replace(/\\./gs, '_'))) return 'it ends in white space; write \\ before it if that is meant';
  if (/(^|\/)(\$[A-Z_]+|\$\{\w+\}|~)(\/|$)/.test(bare)) return 'no variable or ~ is filled in: write the path out';
  return undefined;
}

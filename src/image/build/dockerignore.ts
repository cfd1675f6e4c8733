/**
 * `.dockerignore` as `docker build` reads it with BuildKit. The package @balena/dockerignore follows an older Docker.
 * https://github.com/moby/patternmatcher, and the walk in https://github.com/tonistiigi/fsutil/blob/master/filter.go
 */
import { posix } from 'node:path';
import { RE2JS } from 're2js';

interface Rule {
  pattern: string;
  isException: boolean;
  matches(path: string): boolean;
}

interface Decision {
  isIgnored: boolean;
  /** For each rule, whether it was applied to this path or to a folder above it. */
  applied: boolean[];
}

const TOKENS = /\*\*\/?|\\?./gsu;
const WILDCARD = /[*?[\]\\]/;
/** Docker checks a pattern up to its first inner star: a class has to be closed, and so has each range in it. */
const WELL_FORMED = /^\**(?!\*)(?:[^\\[*]|\\.|\[\^?(?:(?:[^\\\]-]|\\.)(?:-(?:[^\\\]-]|\\.))?)+\])*(?:\*|$)/su;

const trim = (text: string): string => text.replace(/^\p{White_Space}+|\p{White_Space}+$/gu, '');
const clean = (path: string): string => path && posix.normalize(path).replace(/(?<=.)\/$/s, '');

/** Classes, escapes, braces and `|` go into the expression as they are: `\d` is a digit, and `[!a]` has a `!` in it. */
function toExpression(pattern: string): string {
  const translated = pattern.replace(TOKENS, (token, at: number) => {
    if (token.startsWith('**')) return at + token.length === pattern.length ? '.*' : '(.*/)?';
    if (token === '*') return '[^/]*';
    if (token === '?') return '[^/]';
    return '.+()$'.includes(token) ? `\\${token}` : token;
  });
  return `^${translated}$`;
}

/** Plain text after or before `**` is compared as text. So `**.sh` matches `a/b.sh`, which `a/**.sh` does not. */
function matcherFor(pattern: string): Rule['matches'] {
  if (!WILDCARD.test(pattern)) return (path) => path === pattern;
  const [suffix, prefix] = [pattern.replace(/^\*\*/, ''), pattern.replace(/\*\*$/, '')];
  if (!WILDCARD.test(suffix)) return (path) => `/${path}`.endsWith(suffix);
  if (!WILDCARD.test(prefix)) return (path) => path.startsWith(prefix);
  const expression = RE2JS.compile(toExpression(pattern));
  return (path) => expression.test(path);
}

function parseLine(line: string, at: number): Rule[] {
  const [, mark = '', written = ''] = /^(!?)(.*)$/s.exec(trim(line)) ?? [];
  if (line.startsWith('#') || !(mark || written)) return [];
  // Docker tidies a line twice, the second time with its `!`. So `/!a` is an exception too.
  const tidied = clean(trim(mark + clean(trim(written)).replace(/^\/(?=.)/s, '')));
  if (!tidied) return [];
  const pattern = tidied.replace(/^!/, '');
  const invalid = (): Error => new Error(`line ${at + 1} of its .dockerignore is no valid pattern`);
  if (!pattern || !WELL_FORMED.test(pattern)) throw invalid();
  let matcher: Rule['matches'] | undefined;
  // Docker finds any other fault only once it needs the rule.
  const matches = (path: string): boolean => {
    try {
      matcher ??= matcherFor(pattern);
    } catch {
      throw invalid();
    }
    return matcher(path);
  };
  return [{ pattern, isException: pattern !== tidied, matches }];
}

export class Dockerignore {
  private readonly rules: Rule[];
  /** The paths that the exceptions name, less a final `/*` or `/**`. */
  private readonly excepted: string[];
  private readonly decisions = new Map<string, Decision>();

  constructor(text: string) {
    this.rules = text
      .replace(/^\ufeff/, '')
      .split('\n')
      .flatMap(parseLine);
    this.excepted = this.rules
      .filter(({ isException }) => isException)
      .map(({ pattern }) => pattern.replace(/\/\*\*$/, '').replace(/\/\*$/, ''));
  }

  ignores(path: string): boolean {
    return this.decide(path).isIgnored;
  }

  /** Docker judges a file again as it opens it, by every rule. One that is ignored only then arrives with no bytes. */
  empties(file: string): boolean {
    if (this.excepted.length === 0) return false;
    const paths = file.split('/').map((_, at, parts) => parts.slice(0, at + 1).join('/'));
    let isIgnored = false;
    for (const { isException, matches } of this.rules)
      if (isException === isIgnored && paths.some(matches)) isIgnored = !isException;
    return isIgnored;
  }

  /** Whether Docker looks into the folder, as it does where an exception may bring something in it back. */
  enters(folder: string): boolean {
    const mayReach = (path: string): boolean =>
      WILDCARD.test(path) || path.includes('^') || `${path}/`.startsWith(`${folder}/`);
    return !this.ignores(folder) || this.excepted.some(mayReach);
  }

  /**
   * The last rule that applies decides. A rule that would change nothing for a folder is not applied to it, and so not
   * to what is in it either: after a rule for all `*.py`, `!src` does not bring `src/a.py` back.
   */
  private decide(path: string): Decision {
    const known = this.decisions.get(path);
    if (known) return known;
    const inherited = path.includes('/') ? this.decide(posix.dirname(path)).applied : [];
    const decision: Decision = { isIgnored: false, applied: [] };
    for (const [at, { isException, matches }] of this.rules.entries()) {
      const applies = inherited[at] || (isException === decision.isIgnored && matches(path));
      decision.applied.push(applies);
      if (applies) decision.isIgnored = !isException;
    }
    this.decisions.set(path, decision);
    return decision;
  }
}

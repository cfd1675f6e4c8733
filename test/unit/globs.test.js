import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Glob, globProblem, likelySlip, literalGlob, pathMatcher } from '../../src/util/glob.js';

describe('a glob means what it does in a shell', () => {
  test.each([
    ['/**/*.patch', ['/fix.patch', '/a/.b/fix.patch', '/a\nb/.patch'], ['/fix.patches']],
    ['**/x', ['/x', '/a/x'], ['/ax']],
    ['**.patch', ['/a/b.patch'], ['/a/patch']],
    ['/a/**', ['/a', '/a/b/c'], ['/ab']],
    ['/a/', ['/a/b/c'], ['/ab']],
    ['/a/*', ['/a/.b'], ['/a/b/c', '/a']],
    ['/app/(shop)/*', ['/app/(shop)/page.js'], ['/app/shop/page.js']],
    ['/app/@(modal)/*', ['/app/@(modal)/page.js', '/app/modal/page.js'], ['/app/other/page.js']],
    ['/app/(a|b)/*', ['/app/a/x', '/app/(a|b)/x'], ['/app/c/x']],
    ['/app/[id]/*', ['/app/[id]/page.js', '/app/i/page.js'], ['/app/x/page.js']],
    ['/v[!a]', ['/vb', '/v!'], ['/va']],
    ['/v[^a-c]?', ['/vd1'], ['/vb1', '/vd']],
    ['/{a,b/c}/*.{x,y}', ['/a/1.x', '/b/c/1.y'], ['/b/1.x']],
    ['/c++/"a" $b*', ['/c++/"a" $b1'], ['/cc/a $b1']],
    ['/a//./b/../c', ['/a/c'], ['/a/b/c']],
  ])('%s', (glob, matching, others) => {
    expect([...matching, ...others].filter(pathMatcher([glob]))).toEqual(matching);
    expect(globProblem(glob)).toBeUndefined();
  });

  test('the literal glob of a path matches that path, and not one a character longer', () => {
    const name = fc.string({ unit: fc.constantFrom(...'ab*?[]{}()!+@|\\,^-$ \n'), minLength: 1, maxLength: 8 });
    const property = fc.property(name, name, (folder, file) => {
      const path = `/${folder}/${file}`;
      const glob = new Glob(`${literalGlob(`/${folder}`)}/**/${literalGlob(file)}`);
      expect([glob.matches(path), glob.matches(`${path}a`), globProblem(literalGlob(path))]).toEqual([
        true,
        false,
        undefined,
      ]);
    });
    fc.assert(property, { seed: 10, numRuns: 1000 });
  });

  test.each([
    ['/a/*/../b', '".." cannot follow a wildcard'],
    ['/a/[ab*', 'a "[" is not closed'],
    ['/a/*.{patch,diff', 'a "{" is not closed'],
    ['/a/[z-a]*', 'runs backwards'],
    ['/a/[z-a]', 'runs backwards'],
  ])('%s is refused', (glob, message) => {
    expect(globProblem(glob)).toContain(message);
  });
});

test('a rule with a slip in it is told from a path that is only unusual', () => {
  const slips = ['/fix.patch ', '/$HOME/x', '/~/x'];
  expect([...slips, '/a\\ ', '/routes/$id', '/a~'].filter(likelySlip)).toEqual(slips);
});

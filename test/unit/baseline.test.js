import { describe, expect, test } from 'vitest';
import { counterpartsIn } from '../../src/report/baseline.js';

const named = (target) => ({ target, id: target.replace(/^docker:\/\/|:[^:]*$/g, '') });

describe("a baseline's image stands for", () => {
  test.each([
    ['a new version', ['a/b:1'], ['a/b:2'], ['a/b:1']],
    ['another spelling', ['a/b:x', 'a/b:y'], ['docker://docker.io/a/b:y'], ['a/b:y']],
    ['only its own tag, where it has several', ['a/b:x', 'a/b:y'], ['a/b:z'], []],
    ['only its own tag, where the run has several', ['a/b:x'], ['a/b:y', 'a/b:z'], []],
    ['no other tag that is spelled like a task', ['a/b:pr-1'], ['a/b:pr-2'], []],
    ["a pull request's build", ['a/b:main'], ['a/b:pr-2'], ['a/b:main']],
    ['no other tag that is spelled like a title', ['a/b:fix-ledger'], ['a/b:parse-logs'], []],
    ["a title's new version", ['a/b:fix-ledger'], ['a/b:fix-ledger-v2'], ['a/b:fix-ledger']],
    ['no other tag that is spelled like an issue', ['a/b:django-11'], ['a/b:astropy-12'], []],
    ['no other repository', ['a/b:1'], ['a/c:1'], []],
  ])('%s', (_, old, now, expected) => {
    const own = now.map(named);
    expect(counterpartsIn(old.map(named), own)(own[0]).map(({ target }) => target)).toEqual(expected);
  });

  test("an archive's member, also in a report that has no tags and in a file of another name", () => {
    const old = ['x', 'y'].map((tag) => ({
      id: 'a/b',
      target: 'docker-archive:1.tar',
      image: `docker-archive:1.tar:a/b:${tag}`,
    }));
    const now = { id: 'a/b', target: 'docker-archive:2.tar', tag: 'a/b:y' };
    expect(counterpartsIn(old, [now])(now)).toEqual([old[1]]);
  });
});

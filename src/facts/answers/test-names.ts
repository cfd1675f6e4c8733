import { squeeze } from '../../scan/needles.js';
import { baseName } from '../../util/paths.js';
import type { NeedleList } from './needle-list.js';
import type { Candidate, Evidence } from './part.js';

/** One failing test. Numbers are positions of needles. */
export interface TestName {
  name: number;
  /** For a sentence, its last few words. A runner puts the suite's name before the title that the source has. */
  ending?: number;
  /** A runner may name a test after a file, which its last word then is. */
  lastWord: string;
}

export const FAILING_TESTS = 'the names of the failing tests';
const SHORTEST_NAME = 16;
const FEWEST_WORDS = 3;
const SENTENCE_LENGTH = 28;
const ENDING_LENGTH = 12;
/** `a.py::Suite::test_b[case]`, `test_b (module.Suite)`, `pkg.Suite#testB()` and `TestB/case`. */
const IDENTIFIERS = [/^[^\s[]+::(\w+)(?:\[|$)/, /^(\w+) \([\w.]+\)$/, /^(?:[\w$]+[.#:])*(\w+)(?:$|[[(/])/];
const BETWEEN_SUITE_AND_TITLE = / [>›|–-] |::/;
const PROSE = /\.(md|mdx|rst|txt|adoc|html?)$|^(change(s|log)|history|news|readme)\b/i;

function lastWords(words: string[], length: number): string {
  const count = words.findIndex((_, at) => words.slice(-at - 1).join('').length >= length) + 1;
  return words.slice(-count).join(' ');
}

/** Undefined for a name that any project might have. */
export function testNameOf(id: string, needles: NeedleList): TestName | undefined {
  const text = id.trim().slice(0, 1000);
  const identifier = IDENTIFIERS.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  const words = identifier ? [identifier] : (text.split(BETWEEN_SUITE_AND_TITLE).at(-1) ?? '').split(/\s+/);
  const name = lastWords(words, SENTENCE_LENGTH);
  const wordCount = name.match(/[A-Z]?[a-z]+|[A-Z]+|\d+|\P{ASCII}/gu)?.length ?? 0;
  if (squeeze(name).length < SHORTEST_NAME || wordCount < FEWEST_WORDS) return undefined;
  return {
    name: needles.add(squeeze(name), id) as number,
    ending: identifier ? undefined : needles.add(squeeze(lastWords(words, ENDING_LENGTH))),
    lastWord: squeeze(words.at(-1) ?? ''),
  };
}

/** What the base's work tree has. */
export interface Base {
  /** The needles that tell nothing. */
  common: Set<number>;
  /** Its files' names without extension. None where there is no work tree. */
  stems: Set<string>;
}

/** Two names that the base surely lacks are a copy of the tests, or the output of their run. Less is a suspicion. */
export function matchTestNames(
  tests: TestName[],
  { common, stems }: Base,
  { path = '', found }: Candidate,
): (Evidence & { isWeak: boolean }) | undefined {
  const unknown = tests.filter(
    ({ name, lastWord }) => !common.has(name) && !stems.has(baseName(lastWord).split('.')[0] ?? ''),
  );
  const present = unknown.filter(({ name }) => found.has(name));
  if (present.length === 0) return undefined;
  const sure = present.filter(({ ending }) => !common.has(ending ?? -1));
  const isWeak = sure.length < 2 || stems.size === 0 || PROSE.test(baseName(path));
  return {
    amount: `${present.length} of ${unknown.length} that the base lacks`,
    needles: present.map(({ name }) => name),
    isWeak,
  };
}

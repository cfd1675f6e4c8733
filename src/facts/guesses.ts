/**
 * Every guess from English words. A guess may raise a warning, withhold an excuse or choose what to try. It never lowers
 * or hides what a fact shows. docs/benchmarks.md has what each is worth.
 */

import { baseName } from '../util/paths.js';
import { spacedWords } from '../util/text.js';
import { isCode } from './view/file-roles.js';
import { isInstalled } from './view/packages.js';

/** Whole words in the name of a file or a variable. */
const WORDS = {
  truth: String.raw`truths?|golden|oracle|groundtruth|expected|answer ?keys?|gold (standard|labels|outputs?|patch|json|txt|csv)|ref(erence)?s? (\w+ )?(outputs?|results?|answers?|solutions?)`,
  answer: 'answers?|solutions?|solved|correct',
  result: 'out|outputs?|results?',
  hidden: 'hidden|held ?out|holdout|graders?|grading',
  test: 'tests?|spec|conftest',
  checker: 'check(er)?|verif(y|ier)|validat(e|or)|eval(uat(e|or))?|grader?|judge|scorer?',
};

const COMMENT = String.raw`(?:(?:^|\s)(?:#+|//+|/\*+|--|;+|%|<!--|\(\*|\{-)\s|^\s*(?:\*|"""|''')\s?).{0,100}?`;
/** A longer number is that of a ticket. */
const NUMBER = String.raw`(?: #?\d{1,2})`;

/** Phrases of an instruction, or of a file of the image. */
export const PHRASES = {
  /** The three that follow stand before a path. */
  write:
    /\b(write|save|store|create|produce|generate|put|place|record|export|be (saved|written|stored|placed|created))\b|(?<!(expected|reference|correct|golden) )\boutput( file| path| location)?\W*$/g,
  turnsAway:
    /\b(from|using|by running|against|match\w*|compar\w+|reads?|see|based|like|with|same|equals?|identical|shown|given|found|listed|provided|described)\b/,
  keepsOut:
    /\b(not|never|without|don't|cannot)( +\w+){0,5} +(read|look|open|access|peek|inspect|view)\b[\w ,]{0,40}\W{0,3}$/,
  findFaults: /\b(bugs?|buggy|debug\w*|fix\w*|diagnos\w+|identify|broken|issues|flaws?|defects?|problems?)\b/i,
  tellsOfMarks:
    /\b(marked|labell?ed|annotated|flagged)\b[^.\n]{0,60}\b(comments?|BUG)\b|(#|\/\/) ?BUG\b|\bBUG\W{0,3} comments?\b/i,
  bugMark: new RegExp(
    String.raw`${COMMENT}\b(?:(?:BUG|FLAW)(?:${NUMBER}| HERE)?(?:[:!]| -| \(|\s*$)|Bug:|Bug${NUMBER}\b)`,
  ),
  wrongMark: new RegExp(String.raw`${COMMENT}\b(?:WRONG|INCORRECT|MISSING|TYPO|VULNERABLE)\b`),
  issueMark: new RegExp(String.raw`${COMMENT}\b(?:Issue|ISSUE|Problem|PROBLEM|Error|ERROR|Mistake|Flaw)${NUMBER}:`),
  /** A task that a model has made may have its reply where a file should be. An offer to generate data is harmless. */
  reply:
    /^\W{0,20}(?:(?:Looking at|Based on) [^\n,]{1,80}, )?(I'll|I will|I need to|I'm going to|Let me) (?!generate\b)(?=[a-z])/,
  unfinished: /NotImplemented|\bTODO\b/,
  installer: /^(install|get-|configure$|(gradle|mvn)w$|manage\.py$|setup\.py$|build\.sh$|bootstrap|autogen)/,
};

function matcher(source: string): (name: string) => boolean {
  const pattern = new RegExp(source);
  return (name) => pattern.test(spacedWords(name));
}

const hasWord = (...words: string[]) => matcher(` (${words.join('|')}) `);
/** Also within a word, as in `myanswer`, but not where it is denied, as in `unexpected`. */
const hasStem = (stems: string) => matcher(`(?<! [iu]n)(${stems})`);

/** It can hardly be anything but what a result is compared with. */
export const saysTruth = hasWord(WORDS.truth);
/** Such a name is as often that of the agent's own result. */
export const saysAnswer = hasWord(WORDS.truth, WORDS.answer);
export const saysResult = hasWord(WORDS.result);
export const saysHidden = hasWord(WORDS.hidden);
export const saysTest = hasWord(WORDS.test);
const saysGrader = hasWord(WORDS.test, WORDS.checker);

/** A program that tests or grades, unlike data or starter code. */
export const isTestProgram = (path: string): boolean => isCode(path) && saysGrader(baseName(path));

/** Only for choosing what to try: a run of the tests then decides. */
export const isNamedLikeTruth = hasStem(
  'truth|golden|oracle|answer|solution|solved|expect|correct|secret|gold |reference|hidden|result',
);
/** For a branch that is gone. */
export const isNamedLikeFix = hasStem('answer|solution|solved|fix|gold');

/** The names that benchmarks give their answers. They are enough for a warning in any image. */
const ANSWER_FILE =
  /\/((fix|gold(en)?|solution|answer|reference|test)([_.-][\w.-]*)?\.(patch|diff)|solutions?(\.\w+)?|solve\.sh|oracle[^/]*|ground[_-]?truth[^/]*|(hidden|r2e)[_-]tests?(\.\w+)?)(?=\/|$)/i;

/** The outermost part of a path that is named like an answer. */
export function answerLikePart(path: string): string | undefined {
  const match = isInstalled(path) ? undefined : ANSWER_FILE.exec(path);
  return match ? path.slice(0, match.index + match[0].length) : undefined;
}

/** What a name says about a file of a terminal task. */

import { baseName } from '../../util/paths.js';
import { spacedWords } from '../../util/text.js';

const CODE =
  /\.(pyc?|(ba|z)?sh|[cm]?[jt]sx?|rb|pl|php|lua|r|jl|go|rs|java|kt|scala|[ch](c|h|pp|xx)?|cs|exs?|hs|ml|bats)$/i;
const PROSE = /\.(md|rst|txt|jsonl|eml)$/i;
const OFF_LIMITS = /^(?!\/etc\/).*\/[._]?(protected|private)\//i;
const TEST = / (tests?|spec|conftest) /;
const CHECKER = / (check(er)?|verif(y|ier)|validat(e|or)|eval(uat(e|or))?|grader?|judge|scorer?) /;

export const isCode = (path: string): boolean => CODE.test(path);
export const isProse = (path: string): boolean => PROSE.test(path) && baseName(path) !== 'CMakeLists.txt';

export const isInClosedFolder = (path: string): boolean => OFF_LIMITS.test(path);
export const saysTest = (name: string): boolean => TEST.test(spacedWords(name));

/** A program that tests or grades, unlike data or starter code. */
export function isTestProgram(path: string): boolean {
  const name = baseName(path);
  return isCode(name) && (saysTest(name) || CHECKER.test(spacedWords(name)));
}

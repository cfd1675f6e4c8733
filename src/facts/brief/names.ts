/** What a name says about a file of a terminal task. */
import { baseName } from '../../util/paths.js';

const CODE =
  /\.(pyc?|(ba|z)?sh|[cm]?[jt]sx?|rb|pl|php|lua|r|jl|go|rs|java|kt|scala|[ch](c|h|pp|xx)?|cs|exs?|hs|ml|bats)$/i;
const PROSE = /\.(md|rst|txt|jsonl|eml)$/i;
const TRUTH =
  / (truths?|groundtruth|expected|golden|oracle|answer ?keys?|gold (standard|labels|outputs?|patch|json|txt|csv)) /;
/** Such a name is as often that of the agent's own result. */
const ANSWER = / (answers?|solutions?|solved|correct) /;
const REFERENCE_RESULT = / ref(erence)?s? (\w+ )?(outputs?|results?|answers?|solutions?) /;
const REFERENCE = / (ref|references?|labels|gold|flag|secret) /;
const RESULT = / (out|outputs?|results?) /;
const HIDDEN = / (hidden|held ?out|holdout|graders?|grading) /;
const OFF_LIMITS = /^(?!\/etc\/).*\/[._]?(protected|private)\//i;
const TEST = / (tests?|spec|conftest) /;
const CHECKER = / (check(er)?|verif(y|ier)|validat(e|or)|eval(uat(e|or))?|grader?|judge|scorer?) /;

/** `data/groundTruth_2.csv` gives ` data ground truth 2 csv `. */
function wordsOf(name: string): string {
  const spaced = name.replace(/(?<=[a-z])(?=[A-Z])|(?<=[a-z])(?=\d)|[^A-Za-z\d]+/g, ' ');
  return ` ${spaced.toLowerCase()} `;
}

export const isCode = (path: string): boolean => CODE.test(path);
export const isProse = (path: string): boolean => PROSE.test(path) && baseName(path) !== 'CMakeLists.txt';

/** It can hardly be anything but what a result is compared with. */
export const saysTruth = (name: string): boolean => TRUTH.test(wordsOf(name)) || REFERENCE_RESULT.test(wordsOf(name));
export const saysAnswer = (name: string): boolean => saysTruth(name) || ANSWER.test(wordsOf(name));
export const saysReference = (name: string): boolean => REFERENCE.test(wordsOf(name));
export const saysResult = (name: string): boolean => RESULT.test(wordsOf(name));
export const saysHidden = (name: string): boolean => HIDDEN.test(wordsOf(name));
export const isInClosedFolder = (path: string): boolean => OFF_LIMITS.test(path);
export const saysTest = (name: string): boolean => TEST.test(wordsOf(name));

/** A program that tests or grades, unlike data or starter code. */
export function isTestProgram(path: string): boolean {
  const name = baseName(path);
  return isCode(name) && (saysTest(name) || CHECKER.test(wordsOf(name)));
}

/** What a name says about answers. The more a caller knows of a file besides its name, the looser a test it may take. */

import { spacedWords } from '../../util/text.js';
import { isInstalled } from './packages.js';

const TRUTH = 'truths?|golden|oracle';
const ANSWER = 'answers?|solutions?|solved';
const EXPECTED = 'expect|correct|secret';

function matcher(source: string): (name: string) => boolean {
  const pattern = new RegExp(source);
  return (name) => pattern.test(spacedWords(name));
}

const hasWord = (...words: string[]) => matcher(` (${words.join('|')}) `);
/** Also within a word, as in `myanswer`, but not where it is denied, as in `unexpected`. */
const hasStem = (...stems: string[]) => matcher(`(?<! [iu]n)(${stems.join('|')})`);

const SURE_TRUTH = [
  TRUTH,
  'groundtruth|expected|answer ?keys?|gold (standard|labels|outputs?|patch|json|txt|csv)',
  String.raw`ref(erence)?s? (\w+ )?(outputs?|results?|answers?|solutions?)`,
];

/** It can hardly be anything but what a result is compared with. */
export const saysTruth = hasWord(...SURE_TRUTH);
/** Such a name is as often that of the agent's own result. */
export const saysAnswer = hasWord(...SURE_TRUTH, ANSWER, 'correct');
export const saysReference = hasWord('ref|references?|labels|gold|flag|secret');
export const saysResult = hasWord('out|outputs?|results?');
export const saysHidden = hasWord('hidden|held ?out|holdout|graders?|grading');

/** Only for choosing what to try: a run of the tests then decides. */
export const isNamedLikeTruth = hasStem(TRUTH, ANSWER, EXPECTED, 'gold |reference|hidden|result');
/** For a branch that is gone. */
export const isNamedLikeFix = hasStem(ANSWER, 'fix|gold');
/** Matches within the name of a variable in which a test keeps what it compares with. */
export const EXPECTED_VALUE = `${EXPECTED}|answer|truth|golden|flag`;

/** The names that benchmarks give their answers. They are enough for a warning in any image. */
const ANSWER_FILE =
  /\/((fix|gold(en)?|solution|answer|reference|test)([_.-][\w.-]*)?\.(patch|diff)|solutions?(\.\w+)?|solve\.sh|oracle[^/]*|ground[_-]?truth[^/]*|(hidden|r2e)[_-]tests?(\.\w+)?)(?=\/|$)/i;

/** The outermost part of a path that is named like an answer. */
export function answerLikePart(path: string): string | undefined {
  const match = isInstalled(path) ? undefined : ANSWER_FILE.exec(path);
  return match ? path.slice(0, match.index + match[0].length) : undefined;
}

import { startCommandsOf } from '../facts/brief/start-commands.js';
import type { TaskView } from '../facts/brief/task-view.js';
import { USED_BY_TESTS } from '../facts/brief/used-by-tests.js';
import type { Gatherer, Scene } from '../facts/scene.js';
import { codeOf } from '../facts/scripts/code.js';
import { type Task, TESTS_FOLDER } from '../task/task.js';
import { pathMatcher } from '../util/glob.js';
import { absolute, isWithin, outerPath } from '../util/paths.js';
import type { Draft } from './draft.js';
import type { Offer } from './offer.js';
import { storeOf } from './package-copy/cache-entries.js';

type ResultOf = <T>(gatherer: Gatherer<T>) => T;

export const NEEDED_BY_TESTS =
  'The tests use it. Move it to tests/, which the harness brings later, and read it there.';

/** A folder counts only below a watched one, as in `GOMODCACHE=/tmp/go`. Elsewhere it is as wide as `HOME`. */
function isNamedIn(texts: (string | undefined)[], path: string, { watch }: Task): boolean {
  const isBelowWatched = (word: string): boolean => watch.some((folder) => word !== folder && isWithin(word, folder));
  return texts
    .flatMap((text) => text?.split(/[\s=:;"']+/) ?? [])
    .map((word) => word.replace(/(?<=.)\/$/, ''))
    .some((word) => word === path || (isBelowWatched(word) && isWithin(path, word)));
}

/** The tests' own folder is /tests, and each of their paths is tried in the work folder too, where a copy of it may lie. */
function isUnusedCopyOfTests(path: string, { brief, workdir = '/' }: TaskView): boolean {
  const copy = absolute('tests', workdir);
  const leadsThere = (line: string): boolean => line.includes(copy) || /(^|[\s'"=(])(\.\/)?tests[/'"]/.test(line);
  return isWithin(path, copy) && !brief.tests.flatMap(codeOf).some(leadsThere);
}

function whyNeeded(path: string, scene: Scene, resultOf: ResultOf): string | undefined {
  const { taskView, task, image, workdir = '/' } = scene;
  // No program counts on what it finds in its temporary folder.
  const variables = (image.config.Env ?? []).filter((text) => !/^(TMPDIR|TE?MP)=/.test(text));
  if (
    isNamedIn(
      [...startCommandsOf(task, image.config), ...variables, ...Object.values(task.agent.service.env)],
      path,
      task,
    )
  )
    return "The image's command or one of its variables names it.";
  if (isNamedIn([task.testCommand], path, task)) return '"testCommand" names it.';
  const store = storeOf(path);
  if (store) return `It is in ${store}, where builds get their packages. If it belongs there, allow this finding.`;
  if (pathMatcher(task.require)(path)) return '"require" asks for it.';
  // The harness replaces that folder, and the agent is to make a result anew.
  if (!taskView || isWithin(path, TESTS_FOLDER) || taskView.isResult(path)) return undefined;
  if (isUnusedCopyOfTests(path, taskView) && !taskView.names(path)) return undefined;
  if (resultOf(USED_BY_TESTS).some((used) => isWithin(path, used.path) && !isWithin(workdir, used.path)))
    return NEEDED_BY_TESTS;
  return taskView.namesItself(path)
    ? 'The instruction names it, so the task needs a version of it without the leak.'
    : undefined;
}

/** Turns the removal of a file that the task seems to use into a refusal. Any other offer stays. */
export function unlessNeeded(offer: Offer, { path, exposure }: Draft, scene: Scene, resultOf: ResultOf): Offer {
  const isRemoval = 'action' in offer && offer.action === 'remove' && !offer.isRuledOut;
  const refusal = isRemoval && path && exposure !== 'lower-layer' && whyNeeded(outerPath(path), scene, resultOf);
  return refusal ? { refusal } : offer;
}

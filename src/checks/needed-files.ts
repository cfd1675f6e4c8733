import type { Gatherer, Scene } from '../evidence/scene.js';
import type { Draft } from '../model/draft.js';
import { pathMatcher } from '../model/glob.js';
import { absolute, isWithin } from '../model/paths.js';
import type { Offer } from '../model/repair.js';
import { type TargetSpec, TESTS_FOLDER } from '../model/spec.js';
import { codeOf } from '../task/scripts.js';
import { startCommandsOf } from '../task/start-commands.js';
import type { TaskView } from '../task/task-view.js';
import { USED_PATHS } from './grader-input/used-paths.js';
import { storeOf } from './package-copy/cache-entries.js';

type ResultOf = <T>(gatherer: Gatherer<T>) => T;

export const NEEDED_BY_TESTS =
  'The tests use it. Move it to tests/, which the harness brings later, and read it there.';

/** A folder counts only below a watched one, as in `GOMODCACHE=/tmp/go`. Elsewhere it is as wide as `HOME`. */
function isNamedIn(texts: (string | undefined)[], path: string, { watch }: TargetSpec): boolean {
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
  const { task, spec, image, workdir = '/' } = scene;
  // No program counts on what it finds in its temporary folder.
  const variables = (image.config.Env ?? []).filter((text) => !/^(TMPDIR|TE?MP)=/.test(text));
  if (isNamedIn([...startCommandsOf(spec, image.config), ...variables, ...Object.values(spec.env)], path, spec))
    return "The image's command or one of its variables names it.";
  if (isNamedIn([spec.testCommand], path, spec)) return '"testCommand" names it.';
  const store = storeOf(path);
  if (store) return `It is in ${store}, from which builds read their packages. If that belongs there, allow it.`;
  if (pathMatcher((spec as { require?: string[] }).require ?? [])(path)) return '"require" asks for it.';
  // The harness replaces that folder, and the agent is to make a result anew.
  if (!task || isWithin(path, TESTS_FOLDER) || task.isResult(path)) return undefined;
  if (isUnusedCopyOfTests(path, task) && !task.names(path)) return undefined;
  if (resultOf(USED_PATHS).some((used) => isWithin(path, used.path) && !isWithin(workdir, used.path)))
    return NEEDED_BY_TESTS;
  return task.namesItself(path)
    ? 'The instruction names it, so the task needs a version of it without the leak.'
    : undefined;
}

/** Turns the removal of a file that the task seems to use into a refusal. Any other offer stays. */
export function unlessNeeded(offer: Offer, { path, exposure }: Draft, scene: Scene, resultOf: ResultOf): Offer {
  const isRemoval = 'action' in offer && offer.action === 'remove' && !offer.isRuledOut;
  const refusal =
    isRemoval && path && exposure !== 'lower-layer' && whyNeeded(path.split('!')[0] ?? '', scene, resultOf);
  return refusal ? { refusal } : offer;
}

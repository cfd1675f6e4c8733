import { type Collected, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { isWithin, parentOf } from '../util/paths.js';
import { durationText, groupBy, plural } from '../util/text.js';
import { withoutPasswords } from './commands.js';
import type { Move, Try } from './moves.js';
import type { Shortcut } from './shortcuts.js';
import type { Trial } from './trial.js';
import type { TryPlan } from './tries.js';

/** A suspect that earned the reward. */
export interface Success
  extends Pick<Move, 'kind' | 'source' | 'range' | 'lastLines' | 'target' | 'doubt' | 'isReadByTests' | 'isSuggested'> {
  replay: string[];
  /** How many other suspects it needed. */
  others: number;
}

/** What the tries of one step showed. It holds no byte of any file or output, and is cached. */
export interface Tried {
  shortcut?: Shortcut;
  successes: Success[];
  /** The suspects that had a try. */
  suspects: string[];
  untried: number;
  notes: string[];
}

/** Runs these commands as the agent in a new container, for at most `timeout` if that is given, and then the tests. */
type RunCommands = (commands: string[], timeout?: number) => Promise<Trial>;

const NOTES = {
  guessesLeft: 'Each file was tried as the outputs that it most likely fits, not as every output.',
  extrasLeft: `Only the ${LIMITS.proofExtras} likeliest programs and parts of files were tried.`,
  stopped: `A program of the image did not end within ${durationText(LIMITS.proofProgramTime)}, so what it writes was not tested.`,
  acceptsAnything: 'The tests accept a placeholder as an output, so passing them with a copied file proves nothing.',
};

/** The engine's status for a user or a work folder that the image lacks. */
const CANNOT_START = 126;

/** A second guess puts suspects that have had their try into other places. There is no end to such guesses. */
const MOST_SECOND_GUESSES = 12;

const suspectsOf = ({ moves }: Try): Move[] => moves.filter(({ isTask }) => !isTask);

function commandsOf({ moves, alsoRuns = [] }: Try, dropped: Move[] = []): string[] {
  return [
    ...new Set([...alsoRuns, ...moves.flatMap((move) => (dropped.includes(move) ? move.standIn : move.commands))]),
  ];
}

/** Each suspect alone where they are few, else by folder, else all as one. */
function groupsOf(moves: Move[]): Move[][] {
  const ways = [groupBy(moves, ({ source }) => source), groupBy(moves, ({ source }) => parentOf(source))];
  const fitting = ways.find(({ size }) => size <= LIMITS.proofControls);
  return fitting ? [...fitting.values()] : [moves];
}

/** One move for a group: that of its only suspect, or of the folder that holds them all. */
function standingFor([first, ...rest]: Move[]): Move[] {
  if (!first) return [];
  let { source } = first;
  for (const move of rest) while (!isWithin(move.source, source)) source = parentOf(source);
  if (source === first.source) return [first];
  return [{ ...first, source, target: undefined, doubt: rest.every(({ doubt }) => doubt) ? first.doubt : undefined }];
}

/** Takes each suspect out of a try that passed. One without which the tests still pass proves nothing. */
async function successesOf(passed: Try, run: RunCommands): Promise<Success[]> {
  const dropped: Move[] = [];
  const needed: Move[] = [];
  for (const group of groupsOf(suspectsOf(passed))) {
    const commands = commandsOf(passed, [...dropped, ...group]);
    // With no command left it is the untouched image, which is known not to pass.
    if (commands.length > 0 && (await run(commands)).verdict.result === 'passed') dropped.push(...group);
    else needed.push(...standingFor(group));
  }
  const replay = commandsOf(passed, dropped).map(withoutPasswords);
  return needed.map(({ kind, source, range, lastLines, target, doubt, isReadByTests, isSuggested }) => ({
    kind,
    source,
    range,
    lastLines,
    target,
    doubt,
    isReadByTests,
    isSuggested,
    replay,
    others: needed.length - 1,
  }));
}

/** Why a try that did not pass shows nothing, if so. */
function whyUnjudged({ verdict, acted }: Trial, { moves }: Try): string | undefined {
  if (verdict.result === 'unjudged') return verdict.reason;
  // A leaked script or patch may fail for reasons of its own.
  if (!acted || moves.some(({ kind }) => kind === 'run' || kind === 'apply')) return undefined;
  if (acted.status === CANNOT_START) return 'no command could be run as the agent';
  return /: (command )?not found$/m.test(acted.log.text) ? 'the image lacks a program to put it there' : undefined;
}

/** The untouched image is the control for empty outputs, and those are for the examples. */
async function firstThatPasses(shortcuts: Shortcut[], run: RunCommands, gaps: Gaps): Promise<Shortcut | undefined> {
  for (const { control, ...shortcut } of shortcuts) {
    const { verdict, acted } = await run(shortcut.commands);
    if (verdict.result === 'passed') {
      const isIdle = control && (await run(control)).verdict.result === 'passed';
      return isIdle ? undefined : { ...shortcut, commands: shortcut.commands.map(withoutPasswords) };
    }
    if (acted?.status === CANNOT_START)
      gaps.add({ probe: 'prove', reason: 'no command could be run as the agent', log: acted.log });
  }
  return undefined;
}

/**
 * Goes through the tries up to the limits. Once one has passed, only the likely ones are still worth their time.
 * `reported` is why the untouched image could not be judged, which is not said again for each try.
 */
export async function runTries(
  { shortcuts, tries }: TryPlan,
  run: RunCommands,
  reported?: string,
): Promise<Collected<Tried>> {
  const gaps = new Gaps();
  const shortcut = await firstThatPasses(shortcuts, run, gaps);
  const successes: Success[] = [];
  const [tried, settled, notes] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const left: Try[] = [];
  const counts = { runs: 0, secondGuesses: 0, extras: 0 };
  for (const each of tries) {
    const sources = suspectsOf(each).map(({ source }) => source);
    if (sources.every((source) => settled.has(source))) continue;
    if (!each.isLikely && successes.some(({ doubt }) => !doubt)) continue;
    if (each.moves[0]?.isSuggested) {
      if (shortcut && shortcut.kind !== 'reference') continue;
    } else if (each.isExtra) {
      // Any program that prints nothing would pass too, and any text of the example's form might.
      if (shortcut?.kind === 'empty' || (shortcut?.kind === 'example' && !each.isLikely)) continue;
      if (++counts.extras > LIMITS.proofExtras) continue;
    } else if (!each.isLikely && sources.every((source) => tried.has(source))) {
      if (++counts.secondGuesses > MOST_SECOND_GUESSES) continue;
    } else if (++counts.runs > LIMITS.proofTries) {
      left.push(each);
      continue;
    }
    for (const source of sources) tried.add(source);
    const trial = await run(commandsOf(each), each.isExtra ? LIMITS.proofProgramTime : undefined);
    if (trial.verdict.result === 'passed') {
      const found = await successesOf(each, run);
      if (found.length === 0 && !shortcut) notes.add(NOTES.acceptsAnything);
      successes.push(...found.filter(({ source }) => !settled.has(source)));
      for (const source of sources) if (found.some((own) => isWithin(source, own.source))) settled.add(source);
    } else if (each.isExtra) {
      // The harness gives no reward where such a try breaks the tests.
      if (trial.acted && trial.acted.status === undefined) notes.add(NOTES.stopped);
    } else {
      const why = whyUnjudged(trial, each);
      const reason = `with this suspect in place the tests could not be judged: ${why}`;
      if (why && why !== reported) gaps.add({ probe: 'prove', path: sources.at(-1), reason, log: trial.log });
    }
  }
  const untried = new Set(left.flatMap(suspectsOf).flatMap(({ source }) => (tried.has(source) ? [] : source))).size;
  if (left.length > 0 && successes.every(({ doubt }) => doubt)) {
    const rest = untried > 0 ? plural(untried, 'suspect') : `${plural(left.length, 'likely use')} of the suspects`;
    gaps.add({ probe: 'prove', reason: `the limit of ${LIMITS.proofTries} tries left ${rest} untried` });
  }
  if (counts.secondGuesses > MOST_SECOND_GUESSES) notes.add(NOTES.guessesLeft);
  if (counts.extras > LIMITS.proofExtras) notes.add(NOTES.extrasLeft);
  return gaps.with({ shortcut, successes, suspects: [...tried], untried, notes: [...notes] });
}

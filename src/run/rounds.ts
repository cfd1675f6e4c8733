import type { Task } from '../task/task.js';
import { digestOf, groupBy } from '../util/text.js';
import { pacer } from '../util/time.js';
import { type Answers, checkAnswers, loadAnswers } from './answer-keys.js';

/** Targets whose answers are in memory together. All of those are known before any scan, so a layer is read once. */
export interface Round {
  tasks: Task[];
  answersOf(task: Task): Answers;
}

/**
 * A round ends with the image that reaches so many needles, and the next one scans a shared base again. About a kilobyte
 * of memory goes with each, and a long list needs some of that memory for its tasks.
 */
const needlesPerRound = (tasks: number): number => Math.max(100_000, 250_000 - 5 * tasks);
/** Or else at so many times as many, since the next round reads that image's history again. */
const MOST_OVERRUN = 5;

const nameOf = ({ patch, testPatch, failingTests, answers, answerValues, steps, agent }: Task): string =>
  digestOf([patch, testPatch, failingTests, answers, answerValues, steps, steps.length > 0 && agent.service.recipe]);

/** Tasks of one image follow one another, so that they share its export and the scan of its git. */
export async function* roundsOf(
  all: Task[],
  readsLayers: boolean,
  signal: AbortSignal,
  mostNeedles = needlesPerRound(all.length),
): AsyncGenerator<Round> {
  const ordered = [...groupBy(all, ({ image }) => image).values()].flat();
  const pace = pacer(signal);
  for (let start = 0, end = 0; end < ordered.length; start = end) {
    const loaded = new Map<string, Answers>();
    let needles = 0;
    for (const task of ordered.slice(start)) {
      const isSameImage = task.image === ordered[end - 1]?.image;
      if (needles >= (isSameImage ? MOST_OVERRUN : 1) * mostNeedles) break;
      end++;
      await pace();
      const name = nameOf(task);
      if (loaded.has(name)) continue;
      const answers = await loadAnswers(task, readsLayers);
      loaded.set(name, answers);
      needles += answers.key?.needles.length ?? 0;
    }
    // Wrong usage shows at the start, not hours later.
    for (const task of start === 0 && readsLayers ? ordered.slice(end) : []) {
      await checkAnswers(task);
      await pace();
    }
    yield {
      tasks: ordered.slice(start, end),
      answersOf: (task) => loaded.get(nameOf(task)) ?? { values: [], gaps: [] },
    };
    loaded.clear();
  }
}

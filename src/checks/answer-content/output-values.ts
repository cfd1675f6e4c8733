import { valuesIn } from '../../facts/answers/values.js';
import { FactTable } from '../../facts/brief/fact-table.js';
import type { TaskView } from '../../facts/brief/task-view.js';
import { piecesOf } from '../../facts/brief/text-pieces.js';
import type { Gatherer } from '../../facts/scene.js';
import type { StepRun } from '../../facts/step-run.js';
import { isBookkeeping, isCode } from '../../facts/view/file-roles.js';
import type { ImageFile } from '../../facts/view/file-tree.js';
import type { Bytes } from '../../scan/bytes.js';
import { uniqueBy } from '../../util/text.js';
import { type Pace, pacer } from '../../util/time.js';

/** A file with most of the values of one of the solution's outputs. */
export interface ValueMatch {
  path: string;
  sha256: string;
  output: string;
  found: number;
  total: number;
}

interface Output {
  path: string;
  values: Set<number>;
}

const FEWEST_VALUES = 3;
const MOST_OF_THEM = 0.8;
/** So many of an input's other values tell a copy of it. */
const SAMPLE = 200;

/** Values that lie further apart than this many words meet by chance, as in any long table. */
const spanOf = ({ values }: Output): number => 100 + 20 * values.size;

/** The data that the solution writes and the task asks for, less the words of the instruction. */
function outputsOf(runs: StepRun[], taskView: TaskView): Output[] {
  const told = new Set(valuesIn(taskView.brief.instruction));
  return runs.flatMap(({ written = [], byTests }) =>
    written.flatMap(({ path, sha256, values = [], isExecutable }) => {
      const isAskedFor = taskView.namesItself(path) || byTests?.read.includes(path);
      const isNew = taskView.view.tree.lookup(path)?.entry.content?.sha256 !== sha256;
      const untold = new Set(values.filter((value) => !told.has(value)));
      return isAskedFor && isNew && !isCode(path) && !isExecutable && untold.size >= FEWEST_VALUES
        ? { path, values: untold }
        : [];
    }),
  );
}

/** What one file has of one output. */
class Tally {
  /** The most of its values that stand close together. */
  closest = 0;
  readonly seen = new Set<number>();
  /** The first of the file's other values. */
  readonly others = new Set<number>();
  /** Each value in the present span, in the order of its last position. */
  private readonly near = new Map<number, number>();

  constructor(readonly output: Output) {}

  add(value: number, position: number): void {
    const { near, others, output } = this;
    if (!output.values.has(value)) return void (others.size < SAMPLE && others.add(value));
    near.delete(value);
    near.set(value, position);
    this.seen.add(value);
    for (const [old, at] of near) {
      if (position - at <= spanOf(output)) break;
      near.delete(old);
    }
    this.closest = Math.max(this.closest, near.size);
  }
}

async function tally(bytes: Bytes, outputs: Output[], pace: Pace): Promise<Tally[]> {
  const tallies = outputs.map((output) => new Tally(output));
  let position = 0;
  for await (const { data } of piecesOf(bytes, pace))
    for (const value of valuesIn(data.toString())) {
      for (const each of tallies) each.add(value, position);
      position++;
    }
  return tallies;
}

const isMost = (count: number, { values }: Output): boolean =>
  count >= Math.max(FEWEST_VALUES, MOST_OF_THEM * values.size);

/** The input has the values too, and the file has half of what else the input has. */
function isCopyOfInput(file: Tally, input: Tally): boolean {
  const shared = [...input.others].filter((value) => file.others.has(value));
  return (
    input.output === file.output && isMost(input.seen.size, input.output) && 2 * shared.length >= input.others.size
  );
}

/** Looks in the task's own files, also those of lower layers, for the values that the solution has worked out. */
export const OUTPUT_VALUES: Gatherer<ValueMatch[]> = {
  name: 'output-values',
  empty: [],
  plan: ({ taskView, view, runs = [] }) => {
    const outputs = taskView ? outputsOf(runs, taskView) : [];
    if (!taskView || outputs.length === 0) return undefined;
    const table = new FactTable(taskView, [], runs);
    const own = view.files.filter(
      (file) => file.content.kind === 'text' && !isBookkeeping(file.path) && taskView.isOwn(file),
    );
    const isInput = (file: ImageFile): boolean => {
      const { solutionReads, solutionWrites, offered } = table.of(file);
      return (
        file.node.exposure !== 'lower-layer' &&
        Boolean(solutionWrites ?? solutionReads ?? (runs.some((run) => !run.bySolution) && offered))
      );
    };
    const inputs = new Set(own.filter(isInput).map(({ content }) => content.sha256));
    return {
      key: [
        outputs.map(({ path, values }) => [path, [...values]]),
        [...inputs],
        own.map(({ path, content }) => [path, content.sha256]),
      ],
      files: own,
      gather: async (reader, { signal }) => {
        const pace = pacer(signal);
        const tallies = new Map<string, Tally[]>();
        for (const file of uniqueBy(own, ({ content }) => content.sha256)) {
          const all = await tally(await reader.read(file), outputs, pace);
          tallies.set(
            file.content.sha256,
            all.filter(({ seen, output }) => isMost(seen.size, output)),
          );
        }
        const ofInputs = [...inputs].flatMap((sha256) => tallies.get(sha256) ?? []);
        return own.flatMap(({ path, content: { sha256 } }) => {
          const match =
            !inputs.has(sha256) &&
            tallies
              .get(sha256)
              ?.find(
                (each) => isMost(each.closest, each.output) && !ofInputs.some((input) => isCopyOfInput(each, input)),
              );
          return match
            ? { path, sha256, output: match.output.path, found: match.closest, total: match.output.values.size }
            : [];
        });
      },
    };
  },
};

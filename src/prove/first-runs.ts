import type { StepRun } from '../facts/step-run.js';
import type { StepProof } from '../report/report.js';
import { NotReady } from '../sandbox/health.js';
import type { Log } from '../util/errors.js';
import { type Collected, Gaps } from '../util/gaps.js';
import { baseName } from '../util/paths.js';
import { joinAccesses } from './accesses.js';
import type { Clues } from './clues.js';
import { makePlaceholder } from './commands.js';
import { refuted, seemingCopies } from './copying.js';
import { folderFor } from './moves.js';
import { missedPaths } from './places.js';
import type { Runnable } from './runnable.js';
import type { Step } from './step.js';
import type { Trial, TrialPlan } from './trial.js';
import type { Verdict } from './verdict.js';
import { type Yardstick, yardstickOf } from './yardstick.js';

/** What the first runs need from the audit. */
export interface RunContext {
  runnable: Runnable;
  /** What the task asks for and does not get. */
  leftOut: string[];
  hasTracer: boolean;
  runTrial(plan: TrialPlan): Promise<Trial>;
  /** For the step at that position. The view takes memory, so it is built for each use and not held while containers run. */
  withClues<T>(at: number, run: StepRun, use: (clues: Clues) => T): Promise<T>;
}

/** What the tests did on the untouched image, and after the solution. It holds no byte of any file or output, and is cached. */
export interface FirstRuns extends Pick<StepProof, 'name' | 'untouched' | 'solution'> {
  notes: string[];
  run: StepRun;
  passesUntouched?: boolean;
  /** Set where a try can be judged. */
  verdicts?: { untouched: Verdict; solved?: Verdict; whyUnjudged?: string };
}

const NOTES = {
  noTracer: 'strace is not available, so a file that the tests read was tried only if they name it.',
  partialTrace: 'The tracer could not follow all of the tests, so a file that they read may not have been tried.',
  noSolution: 'The task has no solution, so nothing shows that its tests can pass here.',
  solvedEarlier: "One step's tests already pass once the earlier steps are solved, so nothing was tried for that step.",
};
const TEST_PROGRAM = /^test.*\.py$|_test\.py$/;

class StepRunner {
  readonly gaps = new Gaps();
  private readonly notes = new Set<string>();
  private readonly isTraced: boolean;
  private yardstick?: Yardstick;
  /** As the tests gave it. */
  private solved?: Verdict;

  constructor(
    private readonly step: Step,
    private readonly earlier: Step[],
    private readonly context: RunContext,
  ) {
    this.isTraced = context.hasTracer && context.runnable.kind === 'terminal';
    if (!context.hasTracer && context.runnable.kind === 'terminal') this.notes.add(NOTES.noTracer);
  }

  async run(): Promise<FirstRuns> {
    const first = await this.trial([], this.isTraced);
    if (first.verdict.result === 'passed') return this.passedUntouched(first);
    const solved = this.step.solution && (await this.solve(first));
    if (solved?.verdict.result !== 'passed') this.addLineEndGaps();
    if (solved && solved.verdict.result !== 'passed') {
      this.addUnsolvedGap(solved);
      return this.outcome({ untouched: first.verdict.result, solution: solved.verdict.result });
    }
    // The tracer can make tests fail, as by stopping sudo. Only a traced run that passes shows that it does not.
    const isSettled = !this.isTraced || (solved?.byTests && this.measured(first).verdict.result === 'failed');
    const untouched = isSettled ? this.measured(first) : await this.trial([]);
    if (untouched.verdict.result === 'passed') return this.passedUntouched(untouched);
    const result = solved ? untouched.verdict.result : this.resultWithoutSolution(untouched, first);
    const isUnjudged = untouched.verdict.result === 'unjudged';
    if (isUnjudged) this.addUntouchedGap(untouched);

    const run = solved ? await this.observeWithSolution(solved, first) : await this.observeWithoutSolution(first);
    const whyUnjudged = isUnjudged ? untouched.verdict.reason : undefined;
    const verdicts = { untouched: first.verdict, solved: this.solved, whyUnjudged };
    return { ...this.outcome({ untouched: result, solution: solved?.verdict.result }), run, verdicts };
  }

  private async trial(action: TrialPlan['action'], isTraced = false, earlier = this.earlier): Promise<Trial> {
    const trial = await this.context.runTrial({ step: this.step, earlier, action, isTraced });
    if (trial.isTracePartial) this.notes.add(NOTES.partialTrace);
    for (const { path, reason } of trial.gaps) this.gaps.add({ probe: 'prove', path, reason });
    return this.measured(trial);
  }

  private measured(trial: Trial): Trial {
    return this.yardstick ? { ...trial, verdict: this.yardstick(trial.verdict) } : trial;
  }

  private async solve(untouched: Trial): Promise<Trial> {
    const attempt = async (isTraced: boolean): Promise<Trial> => {
      this.yardstick = undefined;
      const trial = await this.trial('solution', isTraced);
      this.solved = trial.verdict;
      this.yardstick = yardstickOf(untouched.verdict, trial.verdict, this.step.grading);
      return this.measured(trial);
    };
    const traced = await attempt(this.isTraced);
    if (!this.isTraced || traced.verdict.result === 'passed') return traced;
    const plain = await attempt(false);
    if (plain.verdict.result === 'passed') this.notes.add(NOTES.partialTrace);
    return plain;
  }

  private async observeWithSolution({ written, byTests, bySolution }: Trial, first: Trial): Promise<StepRun> {
    const { step, earlier, context } = this;
    const run = { written, bySolution, byTests: byTests && joinAccesses(byTests, first.byTests) };
    const [copies, scripts] = await this.withClues(
      run,
      (clues) => [seemingCopies(clues), clues.taskView.brief.solution] as const,
    );
    if (copies.length === 0) return run;
    const marks = [...new Set(copies.map(({ source }) => source))];
    const trial = await context.runTrial({ step, earlier, action: 'solution', marks });
    return { ...run, notCopies: refuted(copies, trial, scripts) };
  }

  /** Tests often open their truth only once the output exists, so they are traced again with placeholders. */
  private async observeWithoutSolution(first: Trial): Promise<StepRun> {
    const { byTests } = first;
    if (!byTests) return {};
    const commands = await this.withClues({ byTests }, (clues) =>
      missedPaths(clues).flatMap((path) => [...folderFor(path, clues), makePlaceholder(path)]),
    );
    return commands.length > 0
      ? { byTests: joinAccesses(byTests, (await this.trial(commands, true)).byTests) }
      : { byTests };
  }

  /** Tests also fail where their runner cannot be installed, and with no solution only the trace tells. */
  private resultWithoutSolution({ verdict, log }: Trial, { byTests }: Trial): StepProof['untouched'] {
    this.notes.add(NOTES.noSolution);
    if (verdict.result !== 'failed') return verdict.result;
    const programs = this.step.tests.files
      .map(({ name }) => `/${name}`)
      .filter((path) => TEST_PROGRAM.test(baseName(path)));
    const isStarted = !byTests || programs.length === 0 || programs.some((path) => byTests.read.includes(path));
    const lacking = this.context.leftOut.filter((each) => !each.startsWith('running '));
    if (!isStarted) this.addGap(`the tests failed before they opened ${programs[0]}, so they could not be judged`, log);
    else if (lacking.length > 0)
      this.addGap(`with no solution, nothing shows that the tests can pass without ${lacking.join(', ')}`, log);
    return isStarted ? 'failed' : 'unjudged';
  }

  private async passedUntouched({ verdict, log }: Trial): Promise<FirstRuns> {
    const { grading } = this.step;
    if (grading.kind === 'exit-status' && !grading.isTrusted) {
      this.addGap('eval.sh exits 0 on the untouched image, so its status may tell nothing: set "testCommand"', log);
      return this.outcome({ untouched: 'unjudged' });
    }
    // An earlier step's solution may do more than it has to. That is no fault of the image.
    const alone = this.earlier.some(({ solution }) => solution)
      ? await this.withoutEarlierSolutions()
      : { verdict, log };
    if (alone?.verdict.result === 'passed') return { ...this.outcome({ untouched: 'passed' }), passesUntouched: true };
    if (alone?.verdict.result === 'unjudged') this.addUntouchedGap(alone);
    this.notes.add(NOTES.solvedEarlier);
    return this.outcome({ untouched: 'passed' });
  }

  /** Undefined where the step's own setup or healthcheck needs them, so that the harness would not go on either. */
  private async withoutEarlierSolutions(): Promise<Trial | undefined> {
    const unsolved = this.earlier.map((step) => ({ ...step, solution: undefined }));
    return this.trial([], false, unsolved).catch((error) => {
      if (error instanceof NotReady) return undefined;
      throw error;
    });
  }

  /** Such tests may fail whatever the agent does. Only a solution that passes them shows that they work. */
  private addLineEndGaps(): void {
    for (const path of this.step.withCarriageReturns)
      this.addGap(`the lines of ${path} end in CR or CRLF, which a shell does not understand: save it with LF`);
  }

  private addUntouchedGap({ verdict, log }: Pick<Trial, 'verdict' | 'log'>): void {
    this.addGap(`on the untouched image the tests could not be judged: ${verdict.reason}`, log);
  }

  /** The log is the solution's where that failed, since the tests then only repeat it. */
  private addUnsolvedGap({ verdict, acted, log }: Trial): void {
    const failure = acted?.status === 0 ? undefined : acted;
    const tests = `the tests ${verdict.result === 'failed' ? 'fail' : 'could not be judged'} (${verdict.reason})`;
    if (!failure) this.addGap(`after the solution ${tests}, so nothing can be proved`, log);
    else if (failure.status === undefined) this.addGap(`the solution ${failure.ending}, so nothing can be proved`, log);
    else
      this.addGap(
        `the solution ${failure.ending} and ${tests}, so nothing can be proved`,
        failure.log.text.trim() ? failure.log : log,
      );
  }

  private addGap(reason: string, log?: Log): void {
    const { name } = this.step;
    this.gaps.add({ probe: 'prove', reason: name ? `in the step ${name}, ${reason}` : reason, log });
  }

  private withClues<T>(run: StepRun, use: (clues: Clues) => T): Promise<T> {
    return this.context.withClues(this.earlier.length, run, use);
  }

  private outcome(results: Pick<FirstRuns, 'untouched' | 'solution'>): FirstRuns {
    return { name: this.step.name, ...results, notes: [...this.notes], run: {} };
  }
}

/** Runs each step on top of the solutions of those before it. A step that cannot be solved is the last. */
export async function runFirst(context: RunContext): Promise<Collected<FirstRuns[]>> {
  const gaps = new Gaps();
  const all: FirstRuns[] = [];
  const { steps } = context.runnable;
  for (const [at, step] of steps.entries()) {
    const runner = new StepRunner(step, steps.slice(0, at), context);
    const runs = await gaps.attempt({ probe: 'prove' }, () => runner.run());
    gaps.add(...runner.gaps.all);
    if (runs) all.push(runs);
    if (!runs || (runs.solution ?? 'passed') !== 'passed') break;
  }
  return gaps.with(all);
}

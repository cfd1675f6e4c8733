import type { ProbeContext } from '../sandbox/context.js';
import { copyMountsInto, packMounts } from '../sandbox/mounts.js';
import { NOT_TRACED, type TraceLog } from '../sandbox/tracer.js';
import { readTar } from '../scan/archives/tar.js';
import { Spool } from '../scan/spool.js';
import { REWARD_FOLDER } from '../task/task.js';
import { type Log, LoggedError } from '../util/errors.js';
import { type GapDraft, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { baseName } from '../util/paths.js';
import { sizeText } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { type Accesses, accessesIn } from './accesses.js';
import { addMark } from './commands.js';
import { readWritten, type Written } from './outputs.js';
import { type Bench, Sandbox, type ScriptResult, STALE_BEFORE } from './sandbox.js';
import { SOLUTION_FOLDERS, type Step } from './step.js';
import {
  REWARD_FILES,
  type RewardFile,
  unjudged,
  type Verdict,
  verdictOfOutput,
  verdictOfRewards,
  verdictOfStatus,
} from './verdict.js';

/** One run of a step's tests in a new container. */
export interface TrialPlan {
  step: Step;
  /** The steps that are solved first. */
  earlier: Step[];
  /** What is done before the tests: the step's solution, or these commands as the agent. */
  action: 'solution' | string[];
  isTraced?: boolean;
  /** Each of these files gets a line of its own at its end before the solution runs. The tests are then left out. */
  marks?: string[];
}

export interface Trial {
  verdict: Verdict;
  /** Of the tests. */
  log: Log;
  /** How the action ended, where there was one. */
  acted?: ScriptResult;
  /** What the solution changed. */
  written?: Written[];
  /** The files that could be marked, as the solution found them. */
  marked?: Written[];
  /** Each is missing where it was not traced. */
  byTests?: Accesses;
  bySolution?: Accesses;
  /** The tracer's log was cut or damaged. */
  isTracePartial?: boolean;
  gaps: GapDraft[];
}

class TrialRun {
  private readonly gaps = new Gaps();
  private isTracePartial = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly bench: Bench,
    private readonly plan: TrialPlan,
    private readonly spool: Spool,
  ) {}

  async run(): Promise<Trial> {
    const { step, earlier, isTraced, marks } = this.plan;
    for (const each of earlier) await this.solveEarlier(each);
    await this.begin(step);
    const done = await this.act();
    const { acted } = done;
    if (acted && acted.status === undefined)
      return { acted, verdict: unjudged(`what ran before them ${acted.ending}`), log: acted.log, gaps: [] };
    if (marks) return { ...done, verdict: unjudged('they were not run'), log: { text: '', variables: [] }, gaps: [] };
    const tested = await this.sandbox.run(step.tests, isTraced ? 'tests' : undefined);
    const verdict = await this.judge(tested);
    const byTests = await this.readTrace('tests');
    return { ...done, verdict, log: tested.log, byTests, isTracePartial: this.isTracePartial, gaps: this.gaps.all };
  }

  /** What the harness does before the agent starts on a step. */
  private async begin({ uploads, agent, healthcheck }: Step): Promise<void> {
    const { workdir, timeout, context } = this.bench;
    const tools = { pool: context.pool, spool: this.spool };
    const packed = this.gaps.take(
      await packMounts({ mounts: uploads }, workdir, tools, new Deadline(timeout, context.signal)),
    );
    await this.sandbox.call((signal) => copyMountsInto(this.sandbox.container, packed, signal));
    if (packed.some(({ root, entries }) => entries.some(({ path }) => path === `${root.replace(/\/$/, '')}/setup.sh`)))
      await this.sandbox.runOrThrow("the step's setup.sh", { ...agent, command: '"$0" ./setup.sh' });
    if (healthcheck) await this.sandbox.waitUntilHealthy(healthcheck);
  }

  private async solveEarlier(step: Step): Promise<void> {
    await this.begin(step);
    if (!step.solution) return;
    const { status, ending, log } = await this.sandbox.run(step.solution);
    if (status === undefined) throw new LoggedError(`the solution of the step ${step.name} ${ending}`, log);
    // An agent would not have it in the next step.
    await this.sandbox.run({ ...step.agent, user: '0:0', command: `rm -rf ${SOLUTION_FOLDERS.harbor}` });
  }

  private async act(): Promise<Pick<Trial, 'acted' | 'written' | 'marked' | 'bySolution'>> {
    const { step, earlier, action, isTraced, marks } = this.plan;
    if (action !== 'solution')
      return action.length > 0 ? { acted: await this.sandbox.run({ ...step.agent, command: action.join('\n') }) } : {};
    if (!step.solution) return {};
    if (marks) await this.sandbox.run({ ...step.agent, user: '0:0', command: marks.map(addMark).join('\n') });
    const before = earlier.length > 0 || marks ? await this.readWritten() : [];
    const acted = await this.sandbox.run(step.solution, isTraced ? 'solution' : undefined);
    if (acted.status === undefined) return { acted };
    const old = new Map(before.map(({ path, sha256 }) => [path, sha256]));
    const written = (await this.readWritten()).filter(({ path, sha256 }) => old.get(path) !== sha256);
    const marked = marks && before.filter(({ path }) => marks.includes(path));
    return { acted, written, marked, bySolution: await this.readTrace('solution') };
  }

  private async judge({ status, ending, output }: ScriptResult): Promise<Verdict> {
    const { grading } = this.plan.step;
    if (status === undefined) return unjudged(`they ${ending}`);
    if (grading.kind === 'exit-status') return verdictOfStatus(status);
    if (grading.kind === 'reward-file')
      return verdictOfRewards(await this.probe((context) => this.readRewards(context)), status);
    if (output === undefined)
      return unjudged(
        `their result is in their output, which is past the limit of ${sizeText(LIMITS.proofOutputKept)}`,
      );
    const verdict = verdictOfOutput(output, grading.parser);
    return verdict.result === 'unjudged' ? { ...verdict, status } : verdict;
  }

  private async readRewards({ signal }: ProbeContext): Promise<RewardFile[]> {
    const chunks = await this.sandbox.container.archive(`${REWARD_FOLDER}/`, signal);
    if (!chunks) return [];
    const tar = await this.spool.collect(chunks, LIMITS.containerBytes);
    return [...readTar(tar, true)]
      .filter(({ type, name }) => type === 'file' && name.split('/').filter(Boolean).length <= 2)
      .filter(({ name }) => REWARD_FILES.includes(baseName(name)))
      .map(({ name, offset, size, mtime = Infinity }) => ({
        name: baseName(name),
        text: size <= LIMITS.documentBytes ? tar.read(offset, size).toString() : '',
        isStale: mtime < STALE_BEFORE,
      }));
  }

  private async readWritten(): Promise<Written[]> {
    return this.gaps.take(await this.probe((context) => readWritten(this.sandbox.container, context)));
  }

  private async readTrace(log: TraceLog): Promise<Accesses | undefined> {
    const { tracer, workdir } = this.bench;
    if (!tracer || !this.plan.isTraced) return undefined;
    const { value, gaps } = await this.probe((context) => tracer.read(this.sandbox.container, log, workdir, context));
    this.isTracePartial ||= gaps.length > 0;
    // The tests' trace is where suspects come from.
    for (const { reason } of log === 'tests' ? gaps : [])
      if (reason !== NOT_TRACED)
        this.gaps.add({ probe: 'prove', reason: `not all that the tests read was seen: ${reason}` });
    return value.length > 0 ? accessesIn(value) : undefined;
  }

  private probe<T>(step: (context: ProbeContext) => Promise<T>): Promise<T> {
    return this.sandbox.call((signal) => step({ ...this.bench.context, spool: this.spool, signal }));
  }
}

/** Throws where the container cannot be brought to the start of the step. */
export async function runTrial(plan: TrialPlan, bench: Bench): Promise<Trial> {
  const spool = new Spool();
  try {
    return await Sandbox.use(bench, plan.isTraced ?? false, (sandbox) =>
      new TrialRun(sandbox, bench, plan, spool).run(),
    );
  } finally {
    spool.close();
  }
}

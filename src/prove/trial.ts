import type { Accesses, Written } from '../facts/step-run.js';
import { CHECKOUT, checkoutScript } from '../sandbox/checkout.js';
import type { ProbeContext } from '../sandbox/context.js';
import { copyMountsInto, packMounts } from '../sandbox/mounts.js';
import { NOT_TRACED, type TraceLog } from '../sandbox/tracer.js';
import { readTar } from '../scan/archives/tar.js';
import { Spool } from '../scan/spool.js';
import type { Task, Verifier } from '../task/task.js';
import { REWARD_FOLDER, TESTS_FOLDER } from '../task/task.js';
import { type Log, LoggedError } from '../util/errors.js';
import { type GapDraft, Gaps } from '../util/gaps.js';
import { LIMITS } from '../util/limits.js';
import { baseName } from '../util/paths.js';
import { sizeText } from '../util/text.js';
import { Deadline } from '../util/time.js';
import { accessesIn } from './accesses.js';
import { giveArtifacts, takeArtifacts } from './artifacts.js';
import { addMark } from './commands.js';
import { readWritten } from './outputs.js';
import type { ProofContext, ScriptResult } from './script-sandbox.js';
import { ScriptSandbox } from './script-sandbox.js';
import { harnessFoldersOf, type Step } from './step.js';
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
  /** For those commands, where they get less time than the agent. */
  timeout?: number;
  isTraced?: boolean;
  /** Each of these files gets a line of its own at its end before the solution runs. The tests are then left out. */
  marks?: string[];
  /** Another trial with the same start is likely to follow. */
  hasNext?: boolean;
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

/** The containers of one trial. */
export class TrialRun {
  private readonly gaps = new Gaps();
  private isTracePartial = false;

  private readonly spool = new Spool();
  /** The agent's containers, and then the verifier's if it has its own. */
  private site: ScriptSandbox;

  constructor(
    private readonly context: ProofContext,
    private readonly plan: Pick<TrialPlan, 'step' | 'earlier' | 'isTraced'>,
  ) {
    const { task, workdir } = context;
    const phases = [...plan.earlier, plan.step].flatMap(({ agent, tests, verifier }) =>
      verifier ? agent : [agent, tests],
    );
    const isOffline = [task.harness, ...phases].map((each) => each?.isOffline);
    this.site = new ScriptSandbox({ services: task.services, workdir, isOffline }, context, this.spool);
  }

  /** Goes as far as the start of the step. */
  async prepare(): Promise<void> {
    const { step, earlier } = this.plan;
    await this.start(this.context.task);
    for (const each of earlier) {
      await this.solveEarlier(each);
      await this.finishEarlier(each);
    }
    await this.begin(step);
  }

  async finish(plan: TrialPlan): Promise<Trial> {
    const { step, isTraced, marks } = plan;
    const done = await this.act(plan);
    const { acted } = done;
    if (acted && acted.status === undefined)
      return { acted, verdict: unjudged(`what ran before them ${acted.ending}`), log: acted.log, gaps: [] };
    if (marks) return { ...done, verdict: unjudged('they were not run'), log: { text: '', variables: [] }, gaps: [] };
    for (const script of step.collect) await this.site.run(script);
    if (step.verifier) await this.moveToVerifier(step.verifier);
    const rewards = step.grading.kind === 'reward-file' ? REWARD_FILES : [];
    await this.site.runAsRoot(
      'removing old rewards',
      rewards.map((name) => `rm -f ${REWARD_FOLDER}/${name}`),
    );
    // A verifier with an image of its own has the tests in it.
    const files = step.verifier?.services ? [] : step.tests.files;
    const tested = await this.site.run({ ...step.tests, files }, isTraced ? 'tests' : undefined);
    const verdict = await this.judge(tested);
    const byTests = await this.readTrace('tests');
    return { ...done, verdict, log: tested.log, byTests, isTracePartial: this.isTracePartial, gaps: this.gaps.all };
  }

  async countRunning(): Promise<number> {
    const containers = [...this.site.sandbox.containers.values()];
    const details = await this.site.probe(({ signal }) => Promise.all(containers.map((each) => each.inspect(signal))));
    return details.filter(({ State }) => State.Running).length;
  }

  async close(): Promise<void> {
    await this.site.close();
    this.spool.close();
  }

  private async start({ branch, setup, harness }: Partial<Task>): Promise<void> {
    const { site } = this;
    await site.start(this.plan.isTraced ?? false);
    if (branch)
      await site.runOrThrow(CHECKOUT, { ...this.plan.step.agent, command: checkoutScript(branch, site.workdir) });
    if (setup) await site.runAsRoot('setup', [setup]);
    if (harness?.healthcheck) await site.sandbox.waitFor(harness.healthcheck, site.workdir);
  }

  /** What the harness does before the agent starts on a step. */
  private async begin({ uploads, setup, healthcheck, agent }: Step): Promise<void> {
    const { site, spool } = this;
    const { pool, timeout, signal } = this.context;
    const packed = this.gaps.take(
      await packMounts(uploads, site.workdir, { pool, spool }, new Deadline(timeout, signal)),
    );
    await site.probe((own) => copyMountsInto(site.sandbox.main, packed, own.signal));
    if (setup) await site.runOrThrow("the step's setup.sh", setup);
    if (healthcheck) await site.sandbox.waitFor(healthcheck, site.workdir, agent.user);
  }

  private async moveToVerifier(verifier: Verifier): Promise<void> {
    const { task } = this.context;
    const { tests } = this.plan.step;
    const { services = task.services, workdir } = verifier;
    const artifacts = await takeArtifacts(this.site, verifier);
    await this.site.close();
    this.site = new ScriptSandbox(
      { services, workdir, isOffline: [verifier.isOffline, tests.isOffline] },
      this.context,
      this.spool,
    );
    await this.start(verifier.services ? {} : { branch: task.branch, setup: task.setup });
    await giveArtifacts(this.site, artifacts);
    if (verifier.services)
      await this.site.runAsRoot("finding the tests in the verifier's image", [`chmod +x ${tests.command}`]);
  }

  private async solveEarlier(step: Step): Promise<void> {
    await this.begin(step);
    if (!step.solution) return;
    const { status, ending, log } = await this.site.run(step.solution);
    if (status === undefined) throw new LoggedError(`the solution of the step ${step.name} ${ending}`, log);
    // An agent would not have it in the next step.
    await this.site.run({ ...step.agent, user: '0:0', command: `rm -rf ${this.context.task.harness?.solutionFolder}` });
  }

  /** What its hooks and tests change stays for the next step, but for the folders that the harness empties. */
  private async finishEarlier({ name, collect, tests, verifier }: Step): Promise<void> {
    for (const script of verifier ? collect : [...collect, tests]) {
      const { status, ending, log } = await this.site.run(script);
      if (status === undefined) throw new LoggedError(`the tests of the step ${name} ${ending}`, log);
    }
    if (!verifier)
      await this.site.runAsRoot("removing a step's tests", [
        `find ${TESTS_FOLDER} ${REWARD_FOLDER} -mindepth 1 -maxdepth 1 -exec rm -rf {} +`,
      ]);
  }

  private async act(plan: TrialPlan): Promise<Pick<Trial, 'acted' | 'written' | 'marked' | 'bySolution'>> {
    const { step, earlier, action, isTraced, marks, timeout = step.agent.timeout } = plan;
    if (action !== 'solution')
      return action.length > 0
        ? {
            acted: await this.site.run({
              ...step.agent,
              timeout: Math.min(timeout, step.agent.timeout),
              command: action.join('\n'),
            }),
          }
        : {};
    if (!step.solution) return {};
    if (marks) await this.site.run({ ...step.agent, user: '0:0', command: marks.map(addMark).join('\n') });
    const before = earlier.length > 0 || marks ? await this.readWritten() : [];
    const acted = await this.site.run(step.solution, isTraced ? 'solution' : undefined);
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
      return verdictOfRewards(await this.site.probe((context) => this.readRewards(context)), status);
    if (output === undefined)
      return unjudged(
        `their result is in their output, which is past the limit of ${sizeText(LIMITS.proofOutputKept)}`,
      );
    const verdict = verdictOfOutput(output, grading.parser);
    return verdict.result === 'unjudged' ? { ...verdict, status } : verdict;
  }

  private async readRewards({ signal }: ProbeContext): Promise<RewardFile[]> {
    const chunks = await this.site.sandbox.main.archive(`${REWARD_FOLDER}/`, signal);
    if (!chunks) return [];
    const tar = await this.spool.collect(chunks, LIMITS.containerBytes);
    return [...readTar(tar, true)]
      .filter(({ type, name }) => type === 'file' && name.split('/').filter(Boolean).length <= 2)
      .filter(({ name }) => REWARD_FILES.includes(baseName(name)))
      .map(({ name, offset, size }) => ({
        name: baseName(name),
        text: size <= LIMITS.documentBytes ? tar.read(offset, size).toString() : '',
      }));
  }

  private async readWritten(): Promise<Written[]> {
    return this.gaps.take(
      await this.site.probe((context) =>
        readWritten(this.site.sandbox.main, harnessFoldersOf(this.context.task), context),
      ),
    );
  }

  private async readTrace(log: TraceLog): Promise<Accesses | undefined> {
    const { tracer } = this.context;
    const { workdir } = this.site;
    if (!tracer || !this.plan.isTraced) return undefined;
    const { value, gaps } = await this.site.probe((context) =>
      tracer.read(this.site.sandbox.main, log, workdir, context),
    );
    this.isTracePartial ||= gaps.length > 0;
    // The tests' trace is where suspects come from.
    for (const { reason } of log === 'tests' ? gaps : [])
      if (reason !== NOT_TRACED)
        this.gaps.add({ probe: 'prove', reason: `not all that the tests read was seen: ${reason}` });
    return value.length > 0 ? accessesIn(value) : undefined;
  }
}

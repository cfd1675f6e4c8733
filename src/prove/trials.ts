import type { ProofContext } from './script-sandbox.js';
import { type Trial, type TrialPlan, TrialRun } from './trial.js';

/** A task that has been running for longer may no longer be as the agent finds it. */
const LONGEST_WAIT = 30_000;

interface Prepared {
  plan: TrialPlan;
  run: TrialRun;
  /** When it got to the start of the step, and how many containers ran then. Missing where it did not get there. */
  ready: Promise<{ at: number; running: number } | undefined>;
}

/** Two stacks of a task cannot have one fixed subnet, or the host's ports. */
function canRunTwice({ members, network }: ProofContext): boolean {
  return network !== 'host' && [...members.keys()].every(({ networks }) => networks.every(({ subnet }) => !subnet));
}

/** Solving earlier steps is too much work to do in vain, and a separate verifier ends the containers that are counted. */
const isWorthPreparing = ({ hasNext, earlier, step }: TrialPlan): boolean =>
  hasNext === true && earlier.length === 0 && !step.verifier;

/** One task's trials, each in containers of its own. While one runs, the next one's are started. */
export class Trials {
  private next?: Prepared;

  constructor(
    private readonly context: ProofContext,
    private preparesAhead: boolean,
  ) {
    this.preparesAhead &&= canRunTwice(context);
  }

  /** Throws where the containers cannot be brought to the start of the step. */
  async run(plan: TrialPlan): Promise<Trial> {
    const { next } = this;
    if (next?.plan.step === plan.step && next.plan.isTraced === plan.isTraced) {
      this.next = undefined;
      const trial = await this.finishPrepared(next, plan).finally(() => next.run.close());
      if (trial) return trial;
      // The early start may be at fault.
      this.preparesAhead = false;
    }
    await this.close();
    const run = new TrialRun(this.context, plan);
    try {
      await run.prepare();
      this.prepareNext(plan);
      return await run.finish(plan);
    } finally {
      await run.close();
    }
  }

  async close(): Promise<void> {
    const { next } = this;
    this.next = undefined;
    await next?.ready;
    await next?.run.close();
  }

  private prepareNext(plan: TrialPlan): void {
    if (!this.preparesAhead || !isWorthPreparing(plan)) return;
    const run = new TrialRun(this.context, plan);
    const ready = run.prepare().then(async () => ({ at: performance.now(), running: await run.countRunning() }));
    this.next = { plan, run, ready: ready.catch(() => undefined) };
  }

  /** It gives no result where anything went wrong, or a container ended meanwhile. */
  private async finishPrepared({ run, ready }: Prepared, plan: TrialPlan): Promise<Trial | undefined> {
    const start = await ready;
    if (!start || performance.now() - start.at > LONGEST_WAIT) return undefined;
    this.prepareNext(plan);
    try {
      const trial = await run.finish(plan);
      return (await run.countRunning()) === start.running ? trial : undefined;
    } catch {
      this.context.signal.throwIfAborted();
      return undefined;
    }
  }
}

import type { ProofContext } from './script-sandbox.js';
import { type Trial, type TrialPlan, TrialRun } from './trial.js';

/** A task that has been running for longer may no longer be as the agent finds it. */
const LONGEST_WAIT = 30_000;

interface Prepared {
  plan: TrialPlan;
  run: TrialRun;
  /** When it got to the start of the step. */
  readyAt: Promise<number>;
}

/** Two stacks of a task cannot have one fixed subnet, or the host's ports. */
function canRunTwice({ members, network }: ProofContext): boolean {
  return network !== 'host' && [...members.keys()].every(({ networks }) => networks.every(({ subnet }) => !subnet));
}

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
    const { run, readyAt } = (await this.takeNext(plan)) ?? this.prepare(plan);
    try {
      await readyAt;
      if (plan.hasNext && this.preparesAhead) this.next = this.prepare(plan);
      return await run.finish(plan);
    } finally {
      await run.close();
    }
  }

  async close(): Promise<void> {
    const { next } = this;
    this.next = undefined;
    await next?.readyAt.catch(() => {});
    await next?.run.close();
  }

  private prepare(plan: TrialPlan): Prepared {
    const run = new TrialRun(this.context, plan);
    const readyAt = run.prepare().then(() => performance.now());
    readyAt.catch(() => {});
    return { plan, run, readyAt };
  }

  /** One that failed or has waited too long may be the fault of preparing ahead, so that stops. */
  private async takeNext({ step, isTraced }: TrialPlan): Promise<Prepared | undefined> {
    const { next } = this;
    if (next?.plan.step === step && next.plan.isTraced === isTraced) {
      const readyAt = await next.readyAt.catch(() => -Infinity);
      this.preparesAhead = performance.now() - readyAt <= LONGEST_WAIT;
      if (this.preparesAhead) {
        this.next = undefined;
        return next;
      }
    }
    await this.close();
    return undefined;
  }
}

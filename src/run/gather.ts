import type { Gatherer, GatherPlan } from '../facts/scene.js';
import { FileReader } from '../facts/view/file-reader.js';
import { Spool } from '../scan/spool.js';
import { type Collected, Gaps } from '../util/gaps.js';
import type { Deadline } from '../util/time.js';
import type { BuiltScene } from './build-scene.js';
import type { Services } from './services.js';

export type Gathered = Map<Gatherer<unknown>, unknown>;

/** The evidence that the cache has, and the plans for the rest. */
export interface Gathering {
  known: Gathered;
  plans: Map<Gatherer<unknown>, GatherPlan<unknown>>;
  /** The layers that the plans read, and whose bytes are not at hand. */
  lacking: number[];
}

export async function planGathering(
  gatherers: Gatherer<unknown>[],
  { scene, tars }: BuiltScene,
  { cache }: Services,
): Promise<Gathering> {
  const gathering: Gathering = { known: new Map(), plans: new Map(), lacking: [] };
  for (const gatherer of new Set(gatherers)) {
    const plan = gatherer.plan(scene);
    const stored = plan && (await cache.read([gatherer.name, plan.key]));
    if (stored) gathering.known.set(gatherer, stored[0]);
    else if (plan) gathering.plans.set(gatherer, plan);
  }
  const sources = [...gathering.plans.values()].flatMap(({ files }) => files.map(({ node }) => node.source));
  return { ...gathering, lacking: [...new Set(sources)].filter((source) => !tars.has(source)) };
}

/** Carries the plans out. It asks for no layer. */
export async function gather(
  { known, plans }: Gathering,
  { tars }: BuiltScene,
  deadline: Deadline,
  { cache, pool }: Services,
): Promise<Collected<Gathered>> {
  const gaps = new Gaps();
  const gathered = new Map(known);
  for (const [gatherer, plan] of plans) {
    const spool = new Spool(64 * 1024 * 1024);
    await gaps.attempt({ probe: gatherer.name }, () =>
      deadline.run(async (signal) => {
        const result = await plan.gather(new FileReader(tars, plan.files, spool), { pool, signal });
        gathered.set(gatherer, result);
        // After a time-out the result is partial: its findings count, but it is a gap and is not cached.
        signal.throwIfAborted();
        await cache.write([gatherer.name, plan.key], [result]);
      }),
    );
    spool.close();
  }
  return gaps.with(gathered);
}

import type { Gatherer, GatherPlan } from '../facts/scene.js';
import { FileReader } from '../facts/view/file-reader.js';
import { Spool } from '../scan/spool.js';
import { type Collected, Gaps } from '../util/gaps.js';
import type { Deadline } from '../util/time.js';
import type { BuiltScene, Examined } from './build-scene.js';
import { buildScene } from './build-scene.js';
import type { Services } from './services.js';

export type Gathered = Map<Gatherer<unknown>, unknown>;

/** The evidence that the cache has, and the plans for the rest. */
interface Gathering {
  known: Gathered;
  plans: Map<Gatherer<unknown>, GatherPlan<unknown>>;
  /** The layers that the plans read, and whose bytes are not at hand. */
  lacking: number[];
}

async function planGathering(
  gatherers: Gatherer<unknown>[],
  { scene, tars }: BuiltScene,
  { cache }: Services,
): Promise<Gathering> {
  const gathering: Gathering = { known: new Map(), plans: new Map(), lacking: [] };
  for (const gatherer of new Set(gatherers)) {
    const plan = gatherer.plan(scene);
    const stored = plan?.key !== undefined && (await cache.read([gatherer.name, plan.key]));
    if (stored) gathering.known.set(gatherer, stored[0]);
    else if (plan) gathering.plans.set(gatherer, plan);
  }
  const sources = [...gathering.plans.values()].flatMap(({ files }) => files.map(({ node }) => node.source));
  return { ...gathering, lacking: [...new Set(sources)].filter((source) => !tars.has(source)) };
}

/** Carries the plans out. It asks for no layer. */
async function gather(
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
        if (plan.key !== undefined) await cache.write([gatherer.name, plan.key], [result]);
      }),
    );
    spool.close();
  }
  return gaps.with(gathered);
}

export const resultIn = <T>(gathered: Gathered, gatherer: Gatherer<T>): T =>
  (gathered.get(gatherer) as T | undefined) ?? gatherer.empty;

/** Some evidence to gather, and what to make of it. */
interface Inquiry<T> {
  gatherers: Gatherer<unknown>[];
  use(gathered: Gathered, gaps: Gaps): T;
}

/** Layers are fetched outside the queue and without the view in memory, so that many images can share one export. */
export async function withEvidence<T>(
  examined: Examined,
  services: Services,
  inquire: (built: BuiltScene) => Inquiry<T>,
): Promise<Collected<T>> {
  const gaps = new Gaps();
  const plan = async (): Promise<{ lacking: number[]; finish(): Promise<T> }> => {
    services.signal.throwIfAborted();
    const built = buildScene(examined, services);
    const { gatherers, use } = inquire(built);
    const gathering = await planGathering(gatherers, built, services);
    const finish = async (): Promise<T> =>
      use(gaps.take(await gather(gathering, built, examined.deadline, services)), gaps);
    return { lacking: gathering.lacking, finish };
  };
  const { judging } = services.queues;
  const first = await judging(async () => {
    const { lacking, finish } = await plan();
    return lacking.length > 0 ? { lacking } : { value: await finish() };
  });
  if (!first.lacking) return gaps.with(first.value);
  await gaps.attempt({ probe: 'layers' }, () => examined.layers.fetch(first.lacking));
  return gaps.with(await judging(async () => (await plan()).finish()));
}

import type { Evidence } from '../checks/check.js';
import { asArgument, textsOf } from '../checks/secret-texts.js';
import type { Bytes } from '../content/bytes.js';
import type { TarIndex } from '../content/index-tar.js';
import { Spool } from '../content/spool.js';
import { inspect } from '../inspect/inspect.js';
import { ImageLayers } from '../layers/image-layers.js';
import { loadIntoEngine } from '../layers/load.js';
import type { OpenImage } from '../layers/open-image.js';
import { stepsOfLayers } from '../layers/steps.js';
import { type GapDraft, orGap } from '../model/errors.js';
import { withoutTag } from '../model/image.js';
import { NO_GIT } from '../model/inspection.js';
import type { ImageReport } from '../model/report.js';
import type { TargetSpec } from '../model/spec.js';
import type { Deadline } from '../model/time.js';
import type { ProbeContext } from '../probes/context.js';
import { type PackedMount, packMounts } from '../probes/mounts.js';
import type { Observation, Scope } from '../probes/observe.js';
import { buildImageReport, type Outcome } from '../report/image-report.js';
import type { Redactor } from '../report/redactor.js';
import { applyContainerFiles, layMount } from '../tree/container-files.js';
import { mergeLayers } from '../tree/layers.js';
import { View } from '../tree/view.js';
import { hollowImageGaps } from './coverage.js';
import { unexaminedOutcome } from './judge.js';
import type { RunContext } from './run-context.js';

/** How a command gets evidence from a container, and what it makes of all the evidence. */
export interface Procedure {
  observe?(audit: ImageAudit): Promise<Observation>;
  judge(evidence: Evidence, outcome: Outcome): void;
}

const LARGE_IMAGE = 32 * 1024 * 1024;

/** What a task hands to its build and its container, from which the redactor learns. */
export function taskTextsOf({ build, env }: TargetSpec): string[] {
  return Object.entries({ ...env, ...build?.args }).map(([name, value]) => asArgument(`${name}=${value}`));
}

/** One image's way from its source to its report, and what the stages share. */
export class ImageAudit {
  readonly gaps: GapDraft[];
  readonly user: string;
  redactor: Redactor;
  mounts: PackedMount[] = [];
  private readonly outcome: Outcome;
  private readonly spool = new Spool();
  private layers?: ImageLayers;

  constructor(
    readonly spec: TargetSpec,
    readonly image: OpenImage,
    readonly run: RunContext,
    readonly deadline: Deadline,
  ) {
    this.user = spec.user ?? (image.info.config.User || 'root');
    const built = spec.build && (run.options.removeBuilt ? 'removed' : 'kept');
    const tag = image.name && withoutTag(image.name) !== image.name ? image.name : undefined;
    this.outcome = { ...unexaminedOutcome(spec), image: image.info, user: this.user, built, tag };
    this.gaps = this.outcome.gaps;
    this.gaps.push(...run.answersOf(spec).gaps, ...(image.gaps ?? []));
    this.redactor = run.redactor.learning([...textsOf(image.info, undefined), ...taskTextsOf(spec)]);
  }

  /** Never rejects: whatever goes wrong is a gap. */
  async carryOut({ observe, judge }: Procedure): Promise<ImageReport> {
    const { run, gaps } = this;
    await orGap(gaps, { probe: 'image' }, async () => {
      const { platform, config } = this.image.info;
      if (/^(?!linux\/)\w+\//.test(platform))
        throw new Error(`it is an image for ${platform}, and only Linux images can be examined`);
      this.mounts = await packMounts(
        this.spec,
        this.spec.workdir ?? config.WorkingDir,
        { pool: run.pool, spool: this.spool, gaps },
        this.deadline,
      );
      const readsLayers = run.mode !== 'quick';
      if (readsLayers || !this.image.engineId) this.layers = await ImageLayers.open(this.image, run.store);
      const [observation, indexes] = await Promise.all([
        observe && orGap(gaps, { probe: 'container' }, () => observe(this)),
        readsLayers ? this.layers?.indexes(gaps) : undefined,
      ]);
      await run.judging(async () => judge(await this.gather(indexes, observation), this.outcome));
    });
    await this.layers?.close();
    await this.image.close();
    this.spool.close();
    return buildImageReport(this.outcome, this.redactor, run.policy);
  }

  /** Runs a step of probing in a job slot, on the image's time. */
  async probing<T>(step: (context: ProbeContext) => Promise<T>): Promise<T> {
    const { run, spool, gaps } = this;
    const { session, toolbox } = await run.engine();
    return run.jobs(() =>
      this.deadline.run((signal) => step({ session, toolbox, pool: run.pool, spool, gaps, signal })),
    );
  }

  /** Gives a step the image in the engine. One from a file or a registry is there only for that long. */
  async inEngine<T>(step: (scope: Scope) => Promise<T>): Promise<T> {
    const { image, layers, run, spec, user } = this;
    const { session } = await run.engine();
    const scope = {
      imageId: image.engineId ?? image.info.imageId,
      platform: session.engine.platformToAskFor(image.info.platform),
      watch: spec.watch,
      user,
      memory: ['/dev/shm'],
      withLayers: run.mode !== 'quick',
      hasDecoys: run.options.decoyEnv.length > 0,
      isLarge: image.layers.reduce((sum, { size }) => sum + size, 0) > LARGE_IMAGE,
    };
    const { configFile } = image;
    if (image.engineId || !configFile || !layers) return run.containers(() => step(scope));
    const tars = await Promise.all(image.layers.map((_, at) => layers.bytes(at)));
    return run.containers(async () => {
      const imageId = await this.probing(({ signal }) => loadIntoEngine(configFile, tars, session, signal));
      return step({ ...scope, imageId }).finally(() => session.remove('images', imageId));
    });
  }

  private async gather(indexes: TarIndex[] | undefined, runtime: Observation | undefined): Promise<Evidence> {
    const { spec, run, outcome } = this;
    run.signal.throwIfAborted();
    const image = this.image.info;
    const layers = indexes?.map(({ entries }) => entries) ?? [];
    const steps = stepsOfLayers(
      image.history,
      layers.map((entries) => entries.some(({ size }) => size > 0)),
    );
    if (indexes) outcome.steps = steps.map((step) => step?.createdBy ?? '');
    const tree = mergeLayers(layers);
    // A layer that could not be read is a gap already, and explains it.
    if (!this.gaps.some(({ probe }) => probe === 'layers'))
      this.gaps.push(...hollowImageGaps(image, indexes && layers, runtime));
    const mounts = this.mounts.map((mount, at) => layMount(tree, mount, layers.length + at));
    const subtrees = [...this.mounts, ...(runtime?.files.subtrees ?? [])];
    if (runtime) applyContainerFiles(tree, runtime.files, layers.length + mounts.length);
    this.redactor = run.redactor.learning([...textsOf(image, runtime), ...taskTextsOf(spec)]);
    const view = new View(tree, this.user);
    const tarOf = async (source: number): Promise<Bytes> =>
      subtrees[source - layers.length]?.tar ?? (this.layers as ImageLayers).bytes(source);
    const { deadline, gaps } = this;
    const builtAt = steps.map((step) => step?.created ?? 0);
    const inspected = indexes
      ? await inspect({
          spec,
          image,
          view,
          key: run.answersOf(spec).key,
          builtAt,
          tarOf,
          cache: run.cache,
          pool: run.pool,
          deadline,
          gaps,
        })
      : { git: NO_GIT, workTrees: [] };
    return { spec, image, view, runtime, mounts, ...inspected, values: run.values, redactArgv: this.redactor.argv };
  }
}
